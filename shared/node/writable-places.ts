// The places where a home's agents can write, or could. The list is a file, as what they wrote outlives the daemon.
import {
  appendFileSync,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, sep } from 'node:path';
import { errnoOf } from '../domain/errors.ts';
import { cachesPath, runnersPath, sessionsPath, worktreesPath, writablePlacesPath } from './home.ts';
import { isInside, resolved } from './paths.ts';
import { ownFolders } from './work-folders.ts';

/** As in Linux. */
const MAX_LINKS = 40;

/** Whether no agent can have changed what is at this path, or where the path leads. */
export type IsTrusted = (path: string) => boolean;

function listed(home: string): string[] {
  try {
    return readFileSync(writablePlacesPath(home), 'utf8').split('\0').filter(Boolean);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return [];
    throw error;
  }
}

/** Call it before an agent can write there. */
export function addWritablePlaces(home: string, places: string[]): void {
  const known = placesOf(home);
  const added = places
    .map(resolved)
    .filter((place) => !known.has(place) && !ownFolders(home).some((own) => isInside(own, place)));
  // The separator comes first, so that a torn entry cannot spoil the next.
  if (added.length > 0) appendFileSync(writablePlacesPath(home), `\0${added.join('\0')}`, { mode: 0o600 });
}

/** Forgets every place that holds none of these real paths. */
export function keepWritablePlaces(home: string, paths: string[]): void {
  const kept = listed(home).filter((place) => paths.some((path) => isInside(place, path)));
  const file = writablePlacesPath(home);
  writeFileSync(`${file}.new`, kept.join('\0'), { mode: 0o600 });
  renameSync(`${file}.new`, file);
}

function placesOf(home: string): Set<string> {
  const [realHome, ...outer] = ownFolders(home);
  const own = [sessionsPath, worktreesPath, cachesPath, runnersPath].map((pathIn) => pathIn(realHome));
  return new Set([...own, ...outer, ...listed(home)]);
}

export function trustIn(home: string, userHome?: string): IsTrusted {
  const places = placesOf(home);
  // A workspace that holds the user's home folder leaves out its hidden entries, such as ~/.nvm.
  const hidden = `${resolved(userHome || homedir())}/.`;
  const isHiddenEntry = (path: string) => path.startsWith(hidden) && !path.includes(sep, hidden.length);
  const isWritable = (path: string): boolean =>
    path !== sep && (places.has(path) || (!isHiddenEntry(path) && isWritable(dirname(path))));
  return (path) => {
    try {
      return isAbsolute(path) && !stopsOf(path).some(isWritable);
    } catch {
      return false;
    }
  };
}

/** Where a path ends, and each folder in which it meets a link or turns back. */
function stopsOf(path: string): string[] {
  if (lstatSync(path, { throwIfNoEntry: false }) && realpathSync.native(path) === path) return [path];
  const stops: string[] = [];
  const names = path.split(sep);
  let [at, links]: [string, number] = [sep, 0];
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(at, name);
    const isLink = lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink();
    if (isLink || name === '..') stops.push(at);
    if (!isLink) at = next;
    else if (++links > MAX_LINKS) throw new Error(`${path} has too many links`);
    else {
      const target = readlinkSync(next);
      names.unshift(...target.split(sep));
      if (isAbsolute(target)) at = sep;
    }
  }
  return [...stops, at];
}
