// Each project has caches of its own in agentd's home, so what a command puts there never runs outside the sandbox.
import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { mkdir, readdir, rename, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { cachedFilesPath, cachesPath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { trustIn } from '../../../shared/node/writable-places.ts';
import { type Cache, cachesOf } from './known-caches.ts';
import { lend } from './lend.ts';
import type { Replacement } from './mounts.ts';

/** How many of a project's folders are searched for signs of the tools that it uses. */
const MAX_FOLDERS_SEARCHED = 200;
const DISCARDED = '.discarded';

interface CacheUser {
  home: string;
  userHome: string;
  env: Record<string, string>;
  workspace: string;
  cwd: string;
  /** The real paths of the workspace and of `sandbox.writable`. */
  places: string[];
}

export interface ProjectCaches {
  /** The folder that `env` points into. It has the same path outside the sandbox, so links into it work there too. */
  folder: string;
  env: Record<string, string>;
  replaced: Replacement[];
  /** The user's caches that these stand in for. */
  originals: string[];
}

interface Prepared {
  original: string;
  env: Record<string, string>;
  replacement?: Replacement;
}

/** By a run's environment, so that each run is lent what the user has installed since the last. */
const prepared = new WeakMap<object, Map<string, Promise<Prepared[]>>>();

const rootOf = (home: string, project: string): string =>
  cachesPath(
    resolved(home),
    `${basename(project)
      .replace(/[^\w-]/g, '')
      .slice(0, 40)}-${sha256(project).slice(0, 12)}`,
  );

export const cacheFolderOf = (home: string, project: string): string => cachedFilesPath(rootOf(home, project));

/** Makes them if they are missing. A cache that the user keeps in a writable place is used as it is. */
export async function openCaches(user: CacheUser, project: string): Promise<ProjectCaches> {
  const root = rootOf(user.home, project);
  const known = prepared.get(user.env) ?? new Map<string, Promise<Prepared[]>>();
  const preparing = (markUsed(root) && known.get(root)) || prepare(user, project, root);
  prepared.set(user.env, known.set(root, preparing));
  preparing.catch(() => known.delete(root));
  const chosen = user.places.filter((place) => !isInside(place, user.userHome));
  const caches = (await preparing).filter(
    ({ original }) => !chosen.some((place) => `${original}/`.startsWith(`${place}/`)),
  );
  return {
    folder: cachedFilesPath(root),
    env: Object.assign({}, ...caches.map(({ env }) => env)),
    replaced: caches.flatMap(({ replacement }) => replacement ?? []),
    originals: caches.map(({ original }) => original),
  };
}

/** Gives false if they had to be made. */
function markUsed(root: string): boolean {
  if (mkdirSync(root, { recursive: true, mode: 0o700 })) return false;
  utimesSync(root, new Date(), new Date());
  return true;
}

async function prepare(user: CacheUser, project: string, root: string): Promise<Prepared[]> {
  const { home, userHome, env } = user;
  const [names] = await Promise.all([namesIn(user), mkdir(cachedFilesPath(root), { recursive: true })]);
  const isTrusted = trustIn(home, userHome);

  async function prepareOne(cache: Cache): Promise<Prepared> {
    const { name, path, usedBy, staysInPlace, settings = [], links = [] } = cache;
    const original = resolved(path);
    const isUsed = !usedBy || names.some((file) => usedBy.test(file));
    const isCoverable = () => ![root, project, ...user.places].some((place) => isInside(original, place));
    const isInPlace = staysInPlace && isUsed && isCoverable() && isTrusted(path) && (await made(original));
    // What is mounted lies outside the cached files, where a command could swap it for a link.
    const to = isInPlace ? join(root, name) : cachedFilesPath(root, name);
    const seenAt = isInPlace ? join(root, 'originals', name) : original;
    const loan = isUsed ? { ...cache, links: [...settings, ...links] } : { links: settings };
    await mkdir(to).catch(() => {});
    if (isTrusted(path)) await lend({ from: original, seenAt, to }, loan);
    if (!isInPlace) return { original, env: cache.pointTo(to) };
    return { original, env: cache.pointTo(path), replacement: { path: original, source: to, movedTo: seenAt } };
  }

  return Promise.all(cachesOf(userHome, env).map(prepareOne));
}

const made = (folder: string): Promise<boolean> =>
  mkdir(folder, { recursive: true }).then(
    () => true,
    () => false,
  );

/** The names of the files near the top of the project. */
async function namesIn({ workspace, cwd }: CacheUser): Promise<string[]> {
  const folders = [...new Set([workspace, cwd])];
  const names: string[] = [];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (!entry.isDirectory()) names.push(entry.name);
      else if (folders.length < MAX_FOLDERS_SEARCHED && !/^(?:\.|node_modules$)/.test(entry.name))
        folders.push(join(folder, entry.name));
    }
  }
  return names;
}

/** Takes the caches that no command has used since then out of use, and gives the folder to delete, if there is one. */
export async function discardCaches(home: string, unusedSince: number): Promise<string | undefined> {
  const discarded = cachesPath(home, DISCARDED);
  for (const name of await readdir(cachesPath(home)).catch(() => [])) {
    const root = cachesPath(home, name);
    if (name === DISCARDED || (await stat(root)).mtimeMs >= unusedSince) continue;
    await mkdir(discarded, { recursive: true });
    await rename(root, join(discarded, crypto.randomUUID()));
  }
  return existsSync(discarded) ? discarded : undefined;
}
