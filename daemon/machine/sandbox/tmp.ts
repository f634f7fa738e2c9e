// A sandboxed command's /tmp is a folder of its session.
import { join, relative } from 'node:path';
import { followLinks } from '../../../shared/node/follow-links.ts';
import { isInside } from '../../config/paths.ts';
import type { Turn } from '../../runtime/turn.ts';

export const TMP = '/tmp';

export const sessionFolderOf = ({ services, agent }: Turn): string =>
  join(services.home, 'sessions', agent.record.sessionId);

/** A session shares one, which goes when the session is removed. What only reads must not touch it, so has its own. */
export const tmpFolderOf = (turn: Turn, isReadOnly: boolean): string =>
  join(sessionFolderOf(turn), 'tmp', isReadOnly ? turn.agent.id : 'shared');

export const tmpFoldersOf = (turn: Turn): string[] => [tmpFolderOf(turn, false), tmpFolderOf(turn, true)];

/** What commands call this path, if it is in the session's /tmp or in the agent's own. */
export function nameInTmp(turn: Turn, path: string): string | undefined {
  // Spares nearly every call the look at the disk.
  if (!path.includes(`/${turn.agent.record.sessionId}/tmp/`)) return undefined;
  const folders = tmpFoldersOf(turn).flatMap((folder) => [folder, followLinks(folder)]);
  const folder = folders.find((folder) => isInside(folder, path));
  return folder && join(TMP, relative(folder, path));
}
