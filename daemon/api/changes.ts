import type { Services } from '../supervisor/services.ts';
import { bringHome } from '../workspace/bring-home.ts';
import { patchesOf } from '../workspace/patches.ts';
import { gitOfDaemon } from '../workspace/worktrees.ts';
import type { Methods } from './methods.ts';

/** The methods that show what agents changed, and bring it home. */
export function changeMethods(services: Services): Pick<Methods, 'diff' | 'merge'> {
  const { catalog } = services.registry;
  return {
    diff: async ({ id, caller }) => ({
      patches: await patchesOf(services, gitOfDaemon(services, caller.env), await catalog.complete(id)),
    }),
    merge: async ({ id, caller, markers }) =>
      bringHome(services, gitOfDaemon(services, caller.env), await catalog.complete(id), markers),
  };
}
