import { randomUUID } from 'node:crypto';
import { chmodSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { look } from '../../config/git-files.ts';
import { SET_ASIDE, type Suspect } from './suspects.ts';

export const asideSuffix = (): string => `${SET_ASIDE}${randomUUID().slice(0, 8)}`;

/** From its top down to itself. */
function pathsTo({ top, path }: Suspect): string[] {
  const names = relative(top, path).split(sep).filter(Boolean);
  return [top, ...names.map((_, last) => join(top, ...names.slice(0, last + 1)))];
}

/** When it, or a folder on the way to it, was last written or moved. No command can set this time. */
export const changeTimesOf = (suspect: Suspect): number[] =>
  [...pathsTo(suspect).map((path) => look(path)), look(suspect.path, statSync)].flatMap(
    (stats) => stats?.ctimeMs ?? [],
  );

/** Renames it, and deletes nothing. Gives what to tell of that, unless it has gone meanwhile. */
export function setAside(suspect: Suspect, marks: string[]): string[] {
  // What lies behind a link may be anybody's, so the link goes instead.
  const path = pathsTo(suspect).find((each) => look(each)?.isSymbolicLink()) ?? suspect.path;
  const folder = dirname(path);
  if (!look(suspect.path) || resolved(folder) !== folder) return [];
  const rest = look(path)?.isSymbolicLink() ? undefined : suspect.without?.(marks);
  const aside = path + asideSuffix();
  const what = `${oneLine(path, 300)} was written while a sandboxed command ran, and could have run a program outside the sandbox.`;
  try {
    const { mode } = statSync(folder);
    if (!(mode & 0o200)) chmodSync(folder, mode | 0o200);
    renameSync(path, aside);
    if (rest !== undefined) writeFileSync(path, rest, { flag: 'wx' });
  } catch (error) {
    return [`${what} It could not be set aside (${messageOf(error)}), so look at it before you work there.`];
  }
  const kept = rest === undefined ? '' : ', and a copy without the new lines that could do so took its place';
  return [`${what} It was set aside as ${oneLine(relative(folder, aside), 300)}${kept}.`];
}
