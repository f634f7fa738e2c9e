// The files that hold secrets, kept up to date by their times, which costs one system call for each file or folder.
import { closeSync, constants, openSync, readdirSync, readSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { newCache } from '../../../shared/node/cache.ts';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { secretsInFile } from './parse.ts';
import type { Secret } from './recognize.ts';

const MAX_FILE_BYTES = 256 * 1024;
const MAX_FOLDERS = 20_000;
/** A folder of this size has some ten thousand entries, and listing it would hold up the daemon. */
const MAX_FOLDER_BYTES = 256 * 1024;
const MAX_FILES = 500;
const CHECKOUTS_KEPT = 32;
/** These are looked at around every call. The others are looked at in between, with nobody waiting. */
const FOLDERS_AT_ONCE = 50;
/** So that looking takes at most a twentieth of the daemon's time. */
const REST_PER_SWEEP = 20;
/** A second change within one tick of the file system's clock would leave the time as it is. */
const SETTLED_AFTER_MS = 20;

/** PowerShell saves text so. */
const UTF16_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

const PROJECT_SETTINGS =
  /(?:^|\/)(?:\.npmrc|\.yarnrc(?:\.yml)?|\.?bunfig\.toml|\.pypirc|\.netrc|pip\.conf|uv\.toml|gradle\.properties|settings\.xml|nuget\.config|auth\.json|credentials\.toml)\/*$/i;
/** What tools have made or downloaded. */
const SKIPPED = /^(?:\.git|node_modules|__pycache__|site-packages|\.cache)$/;
const SIGN_OF_A_CACHE = /^(?:CACHEDIR\.TAG|pyvenv\.cfg)$/;

export const mayHoldSecrets = (path: string): boolean => isEnvFile(path) || PROJECT_SETTINGS.test(path);

function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** NaN equals nothing, so what has only just changed is read again. */
const stampOf = ({ ctimeMs, ino }: Stats): number =>
  Math.abs(Date.now() - ctimeMs) < SETTLED_AFTER_MS ? NaN : ctimeMs + ino;

export interface SecretFile {
  path: string;
  text: string;
  secrets: Secret[];
}

/** Reads a file again only when it has changed. */
export class FileReader {
  readonly #read = new Map<string, SecretFile & { stamp: number }>();

  read(path: string): SecretFile | undefined {
    const stats = statsOf(path);
    if (!stats?.isFile()) return undefined;
    const [known, stamp] = [this.#read.get(path), stampOf(stats)];
    if (known?.stamp === stamp) return known;
    const bytes = startOf(path, Math.min(stats.size, MAX_FILE_BYTES));
    const utf16 = UTF16_MARKS[bytes.toString('hex', 0, 2)];
    const text = new TextDecoder(utf16).decode(bytes);
    const secrets = secretsInFile(path, text);
    const file = { path, text, stamp, secrets: utf16 ? [...secrets, ...secrets.map(asPrintedFromUtf16)] : secrets };
    this.#read.set(path, file);
    return file;
  }
}

const withNuls = (text: string): string => text.split('').join('\0');

const asPrintedFromUtf16 = ({ value, behind }: Secret): Secret => ({
  value: withNuls(value),
  behind: behind && `${withNuls(behind)}\0`,
});

function startOf(path: string, length: number): Buffer {
  let fd: number | undefined;
  try {
    // Without blocking, in case a pipe has just taken its place.
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(fd, bytes));
  } catch {
    return Buffer.alloc(0);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Knows where in one checkout the `.env` files and the registry settings are. */
export class Checkout {
  readonly #root: string;
  /** Each folder's stamp when it was listed. Those nearest the root come first. */
  readonly #folders = new Map<string, number>();
  /** By folder. */
  readonly #files = new Map<string, string[]>();
  #sweeping = Promise.resolve();
  #nextSweepAt = 0;

  constructor(root: string) {
    this.#root = root;
    this.#folders.set(root, NaN);
  }

  /** Resolves once every folder has been looked at lately. */
  sweep(): Promise<void> {
    return performance.now() < this.#nextSweepAt ? this.#sweeping : (this.#sweeping = this.#listAll());
  }

  files(): string[] {
    let count = 0;
    for (const folder of this.#folders.keys()) {
      if (++count > FOLDERS_AT_ONCE) break;
      this.#list(folder);
    }
    if (count > FOLDERS_AT_ONCE) void this.sweep();
    return [...this.#files.values()].flat().slice(0, MAX_FILES);
  }

  async #listAll(): Promise<void> {
    this.#nextSweepAt = Infinity;
    let [count, busyMs] = [0, 0];
    for (const folder of this.#folders.keys()) {
      if (count++ % FOLDERS_AT_ONCE === 0) await setImmediate();
      const start = performance.now();
      this.#list(folder);
      busyMs += performance.now() - start;
    }
    this.#nextSweepAt = performance.now() + busyMs * REST_PER_SWEEP;
  }

  #list(folder: string): void {
    const stats = statsOf(folder);
    const stamp = stats ? stampOf(stats) : NaN;
    if (this.#folders.get(folder) === stamp) return;
    if (stats || folder === this.#root) this.#folders.set(folder, stamp);
    else this.#folders.delete(folder);

    const { files, folders } =
      stats && stats.size > MAX_FOLDER_BYTES ? { files: ['.env'], folders: [] } : namesIn(folder);
    const found = files.filter(mayHoldSecrets).map((name) => join(folder, name));
    if (found.length > 0) this.#files.set(folder, found);
    else this.#files.delete(folder);
    if (files.some((name) => SIGN_OF_A_CACHE.test(name))) return;
    for (const path of folders.filter((name) => !SKIPPED.test(name)).map((name) => join(folder, name)))
      if (!this.#folders.has(path) && this.#folders.size < MAX_FOLDERS) this.#folders.set(path, NaN);
  }
}

const checkouts = newCache<Checkout>(CHECKOUTS_KEPT);

/** Agents and runs in one checkout share what is known of it. */
export function checkoutAt(root: string): Checkout {
  const checkout = checkouts.get(root) ?? new Checkout(root);
  checkouts.set(root, checkout);
  return checkout;
}

/** A link counts as a file, so that no folder is reached twice. */
function namesIn(folder: string): { files: string[]; folders: string[] } {
  const names = { files: [] as string[], folders: [] as string[] };
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true }))
      names[entry.isDirectory() ? 'folders' : 'files'].push(entry.name);
  } catch {
    // It is gone, or closed to agents too.
  }
  return names;
}
