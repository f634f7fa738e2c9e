import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { AgentdError } from '../../shared/domain/errors.ts';
import { bringHome } from '../features/worktrees/merge.ts';
import { patchesOf } from '../features/worktrees/patches.ts';
import { gitOfDaemon } from '../features/worktrees/worktrees.ts';
import { outputPath } from '../journal/agent-files.ts';
import type { Services } from '../runtime/services.ts';
import type { Methods } from './methods.ts';

const PATCH_BYTES = 1024 * 1024;

/** The methods that show what agents changed, and bring it home. */
export function changeMethods(services: Services): Pick<Methods, 'diff' | 'patch' | 'merge'> {
  const { catalog } = services.registry;
  return {
    diff: async ({ id, caller }) => ({
      patches: await patchesOf(services, gitOfDaemon(services, caller.env), await catalog.complete(id)),
    }),
    async patch({ id }) {
      const path = outputPath(catalog.dirOf(await catalog.complete(id)), 'changes.patch');
      const bytes = await buffer(createReadStream(path, { end: PATCH_BYTES })).catch(() => {
        throw new AgentdError('unknown', `${id} has no patch. Call "diff" first, and use the ids that it gives.`);
      });
      return { text: bytes.toString('utf8', 0, PATCH_BYTES), isCut: bytes.length > PATCH_BYTES };
    },
    merge: async ({ id, caller, markers }) =>
      bringHome(services, gitOfDaemon(services, caller.env), await catalog.complete(id), markers),
  };
}
