import { AgentdError } from '../../shared/domain/errors.ts';
import { patchPath } from '../../shared/node/home.ts';
import { userHomeIn } from '../../shared/node/paths.ts';
import { redo, undo } from '../features/checkpoints/undo.ts';
import { readyForPerson } from '../features/dependencies/copy.ts';
import { mergeWorktrees } from '../features/merge/merge.ts';
import { resultOf } from '../features/merge/queue/result.ts';
import { diffOf } from '../features/worktrees/patches.ts';
import { readPatch } from '../features/worktrees/read-patch.ts';
import { relistWorktrees } from '../features/worktrees/relist.ts';
import { Secrets } from '../machine/secrets/secrets.ts';
import type { Services } from '../runtime/turn.ts';
import { gitOfDaemon } from '../runtime/workspace.ts';
import type { Methods } from './client.ts';

/** The methods that show what agents changed, merge it and take it back. */
export function changeMethods(
  services: Services,
): Pick<Methods, 'diff' | 'patch' | 'worktree' | 'merge' | 'mergeResult' | 'undo' | 'redo'> {
  const { index } = services.registry;
  return {
    diff: async ({ id, caller, ...selection }) =>
      diffOf(services, gitOfDaemon(services, caller.env), await index.complete(id), selection),
    async patch({ id, cursor }) {
      const path = patchPath(index.dirOf(await index.complete(id)));
      return readPatch(path, cursor).catch(() => {
        throw new AgentdError('unknown', `${id} has no patch. Call "diff" first, and use the ids that it gives.`);
      });
    },
    worktree: ({ id, caller }) => readyForPerson(services, caller.env, id),
    async merge({ id, caller: { env }, markers }) {
      const secrets = new Secrets(env, env, userHomeIn(env));
      return mergeWorktrees(services, gitOfDaemon(services, env), await index.complete(id), { markers, secrets });
    },
    mergeResult: ({ id }) => services.registry.useByPrefix(id, resultOf),
    async undo({ id, caller, ...options }) {
      const git = gitOfDaemon(services, caller.env);
      return relistWorktrees(services, git, await undo(services, git, await index.complete(id), options));
    },
    async redo({ id, caller, ...options }) {
      const git = gitOfDaemon(services, caller.env);
      return relistWorktrees(services, git, await redo(services, git, await index.complete(id), options));
    },
  };
}
