import { basename } from 'node:path';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { hooksInToml } from '../../config/hook-files.ts';
import { pluginHooks } from '../../config/plugin-files.ts';
import type { Config } from '../../config/schema.ts';
import type { Sources } from '../../config/sources.ts';
import type { Setting } from '../../runtime/services.ts';
import type { Hook } from './hook.ts';
import { TurnHooks } from './plugin.ts';

/** A file that cannot be read stops the run, since it may hold a guard. */
export async function gatherHooks(config: Config, { plugins, project }: Sources): Promise<Setting['hooks']> {
  const file = project.files.find(({ path }) => path.endsWith('hooks.toml'));
  const isTrusted = project.state === 'trusted';
  const hooks: Hook[] = [
    ...config.hooks.map((hook) => ({ ...hook, source: config.file })),
    ...(file && isTrusted ? await hooksInToml(file.path, file.content) : []),
    ...(await Promise.all(plugins.map(hooksOfInstalled))).flat(),
  ];
  const why = project.state === 'changed' ? 'has changed since you trusted it' : 'is not trusted';
  const passedOver =
    file && !isTrusted ? `The hooks in ${file.path} did not run: the project ${why}. See \`agentd trust\`.` : undefined;
  return hooks.length > 0 || passedOver ? (turn) => new TurnHooks(turn, hooks, passedOver) : undefined;
}

const hooksOfInstalled = (plugin: string): Promise<Hook[]> =>
  pluginHooks(plugin, []).catch((error) => {
    throw new AgentdError('config', `${messageOf(error)}\nCorrect it, or run: agentd plugin rm ${basename(plugin)}`);
  });
