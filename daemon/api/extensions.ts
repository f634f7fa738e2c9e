import { AgentdError } from '../../shared/domain/errors.ts';
import { pluginsOf } from '../config/sources.ts';
import { loadSkills } from '../features/load.ts';
import type { Staged } from '../features/plugins/install.ts';
import type { Services } from '../runtime/services.ts';
import type { Client } from './client.ts';
import type { Methods } from './methods.ts';

const installer = () => import('../features/plugins/install.ts');

/** The methods on skills and plugins. */
export function extensionMethods(
  services: Services,
): Pick<Methods, 'skills' | 'plugins' | 'stagePlugin' | 'addPlugin' | 'removePlugin'> {
  const { home } = services;
  const staged = new WeakMap<Client, Staged>();

  return {
    async skills({ caller: { cwd, env } }) {
      const { list, problems } = await loadSkills({ cwd, home, userHome: env.HOME }, await pluginsOf(home));
      return { skills: list.map(({ body, folder, plugin, ...info }) => info), problems };
    },

    plugins: async () => (await installer()).listPlugins(services),

    async stagePlugin(wish, client) {
      staged.delete(client);
      const stage = await (await installer()).stagePlugin(services, wish, client.gone);
      staged.set(client, stage);
      return stage.plugin;
    },

    async addPlugin(_params, client) {
      const stage = staged.get(client);
      if (!stage) throw new AgentdError('usage', 'No plugin is staged. Call stagePlugin on this connection first.');
      staged.delete(client);
      await stage.install();
      return stage.plugin;
    },

    async removePlugin({ name }) {
      await (await installer()).removePlugin(services, name);
      return null;
    },
  };
}
