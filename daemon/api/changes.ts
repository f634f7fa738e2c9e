import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { AgentdError } from '../../shared/domain/errors.ts';
import { patchPath } from '../../shared/node/home.ts';
import { mergeWorktrees } from '../features/worktrees/merge.ts';
import { patchesOf } from '../features/worktrees/patches.ts';
import type { Services } from '../runtime/turn.ts';
import { gitOfDaemon } from '../runtime/workspace.ts';
import type { Methods } from './client.ts';

const PATCH_BYTES = 1024 * 1024;

/** The methods that show what agents changed, and merge it. */
export function changeMethods(services: Services): Pick<Methods, 'diff' | 'patch' | 'merge'> {
  const { index } = services.registry;
  return {
    diff: async ({ id, caller }) => ({
      patches: await patchesOf(services, gitOfDaemon(services, caller.env), await index.complete(id)),
    }),
    async patch({ id }) {
      const path = patchPath(index.dirOf(await index.complete(id)));
      const bytes = await buffer(createReadStream(path, { end: PATCH_BYTES })).catch(() => {
        throw new AgentdError('unknown', `${id} has no patch. Call "diff" first, and use the ids that it gives.`);
      });
      return { text: bytes.toString('utf8', 0, PATCH_BYTES), isCut: bytes.length > PATCH_BYTES };
    },
    merge: async ({ id, caller, markers }) =>
      mergeWorktrees(services, gitOfDaemon(services, caller.env), await index.complete(id), markers),
  };
}
