// A sandbox is laid out once, and a program runs for long. When someone saves a covered file by renaming another over it, as
// editors and git do, Linux drops the mount that covered it.
import { lstatSync } from 'node:fs';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import type { External } from '../../config/external/load.ts';
import { coveredBy } from '../../machine/sandbox/mounts.ts';
import { maskerOf } from '../../runtime/secrets.ts';
import type { Turn } from '../../runtime/turn.ts';
import { copiesOf, workspaceOf } from '../../runtime/workspace.ts';
import type { Accounts } from './accounts.ts';

function statsOf(path: string) {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function identityOf(path: string): string | undefined {
  const stats = statsOf(path);
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}

/**
 * Call it before the sandbox starts. Gives a function that names a file which the sandbox should cover, and no longer does.
 * A login that the user's own program has refreshed counts too, since the one that is mounted is then spent.
 */
export function watchExposure(turn: Turn, sandbox: string[], { state, login }: External, accounts: Accounts) {
  const own = state.map(resolved);
  const paths = [
    ...coveredBy(sandbox).filter((path) => !own.some((folder) => isInside(folder, path))),
    ...login.map(resolved),
  ];
  const covered = paths.map((path) => ({ path, identity: identityOf(path) }));
  const known = new Set(turn.run.secrets.files);
  const checkouts = [workspaceOf(turn), copiesOf(turn).origin];

  return async (): Promise<string | undefined> => {
    const replaced = covered.find(({ path, identity }) => (identityOf(path) ?? identity) !== identity);
    if (replaced) return replaced.path;
    await maskerOf(turn);
    // A test may make such a file and remove it again, so no command is cut short for one.
    if (!accounts.isIdle) return undefined;
    // One that it has written itself tells it nothing.
    const isNew = (path: string) => !known.has(path) && !accounts.hasEdited(path) && statsOf(path) !== undefined;
    return [...turn.run.secrets.files].find((path) => checkouts.some((root) => isInside(root, path)) && isNew(path));
  };
}
