import { AgentdError } from '../../shared/domain/errors.ts';
import type { SkillInfo } from '../../shared/protocol/extensions.ts';
import { loadSkills, pluginsOf, sourcesOf } from '../config/sources.ts';
import { listWorkflows } from '../config/workflows.ts';
import type { Mcp } from '../features/mcp/mcp.ts';
import type { Staged } from '../features/plugins/install.ts';
import type { Services } from '../runtime/turn.ts';
import type { Client, Methods } from './client.ts';

const installer = () => import('../features/plugins/install.ts');

const infoOf = ({ name, description, source, origin, offered, warnings }: SkillInfo): SkillInfo => ({
  name,
  description,
  source,
  origin,
  offered,
  warnings,
});

/** The methods on skills, saved workflows and plugins. */
export function extensionMethods(
  services: Services,
): Pick<Methods, 'skills' | 'workflows' | 'plugins' | 'stagePlugin' | 'addPlugin' | 'removePlugin'> {
  const { home } = services;
  const staged = new WeakMap<Client, Staged>();

  return {
    async skills({ caller: { cwd, env } }) {
      const { list, problems } = await loadSkills({ cwd, home, userHome: env.HOME }, await pluginsOf(home));
      return { skills: list.map(infoOf), problems };
    },

    workflows: async ({ caller: { cwd, env } }) => listWorkflows(await sourcesOf(home, cwd, env.HOME)),

    plugins: async () => (await installer()).listPlugins(services),

    async stagePlugin(request, client) {
      staged.delete(client);
      const stage = await (await installer()).stagePlugin(services, request, client.gone);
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

/** The methods on the MCP servers that agents use. */
export function mcpMethods(mcp: Mcp): Pick<Methods, 'mcpServers' | 'mcpLogin' | 'mcpLoggedIn' | 'mcpLogout'> {
  const load = () => import('../features/mcp/manage.ts');
  return {
    mcpServers: async ({ caller }) => (await load()).listServers(await mcp.pool(), caller),
    mcpLogin: async ({ caller, name }, { gone }) => (await load()).beginLogin(await mcp.pool(), caller, name, gone),
    mcpLoggedIn: async (_, { gone }) => (await load()).finishLogin(gone),
    mcpLogout: async ({ caller, name }) => (await load()).logOut(await mcp.pool(), caller, name),
  };
}
