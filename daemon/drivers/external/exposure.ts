// A sandbox is laid out once, and a program runs for long. When someone saves a covered file by renaming another over it, as
// editors and git do, Linux drops the mount that covered it.
import { isInside, resolved } from '../../../shared/node/paths.ts';
import type { External } from '../../config/external/load.ts';
import { look } from '../../config/git-files.ts';
import { coveredBy } from '../../machine/sandbox/mounts.ts';
import { findSecretFiles } from '../../runtime/secrets.ts';
import type { Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import type { Accounts } from './accounts.ts';
import { needsCover } from './secret-files.ts';

function identityOf(path: string): string | undefined {
  const stats = look(path);
  return stats && `${stats.ino} ${stats.birthtimeMs}`;
}

/**
 * Call it before the sandbox starts. Gives a function that names a file which the sandbox should cover, and does not.
 * A login that the user's own program has refreshed counts too, since the one that is mounted is then spent.
 */
export function watchExposure(
  turn: Turn,
  sandbox: string[],
  hidden: string[],
  { state, login }: External,
  accounts: Accounts,
) {
  const own = state.map(resolved);
  const paths = [
    ...coveredBy(sandbox).filter((path) => !own.some((folder) => isInside(folder, path))),
    ...login.map(resolved),
  ];
  const covered = paths.map((path) => ({ path, identity: identityOf(path) }));
  const workspace = workspaceOf(turn);
  /** Of the files with secrets that lie open, when each had last changed as it was found harmless. */
  const harmless = new Map<string, number | undefined>();

  async function isExposed(path: string): Promise<boolean> {
    const time = look(path)?.ctimeMs;
    if (harmless.get(path) === time || hidden.includes(path)) return false;
    // A test may make such a file and remove it again, so no command is cut short for one.
    if (isInside(workspace, path) && !accounts.isIdle) return false;
    if (!accounts.hasEdited(path, time) && (await needsCover(turn, path))) return true;
    harmless.set(path, time);
    return false;
  }

  return async (): Promise<string | undefined> => {
    const replaced = covered.find(({ path, identity }) => (identityOf(path) ?? identity) !== identity);
    if (replaced) return replaced.path;
    for (const path of (await findSecretFiles(turn)).map(resolved)) if (await isExposed(path)) return path;
    return undefined;
  };
}
