// The files that hold secrets, kept up to date by their times, which costs one system call for each file or folder.
import { closeSync, constants, openSync, readdirSync, readSync, type Stats, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { secretsInFile } from './parse.ts';
import type { Secret } from './recognize.ts';

const MAX_FILE_BYTES = 256 * 1024;
const MAX_FOLDERS = 20_000;
const MAX_FILES = 500;
const CHECKOUTS_KEPT = 32;
/** These are looked at around every call. The others are looked at in between, with nobody waiting. */
const FOLDERS_AT_ONCE = 50;
/** So that looking takes at most a twentieth of the daemon's time. */
const REST_PER_SWEEP = 20;
/** A second change within one tick of the file system's clock would leave the time as it is. */
const SETTLED_AFTER_MS = 20;

const PROJECT_SETTINGS =
  /^(?:\.npmrc|\.yarnrc(?:\.yml)?|\.?bunfig\.toml|\.pypirc|\.netrc|pip\.conf|uv\.toml|gradle\.properties|settings\.xml|nuget\.config|auth\.json|credentials\.toml)$/i;
/** What tools have made or downloaded. */
const SKIPPED = /^(?:\.git|node_modules|__pycache__|site-packages|\.cache)$/;
const SIGN_OF_A_CACHE = /^(?:CACHEDIR\.TAG|pyvenv\.cfg)$/;

export const mayHoldSecrets = (path: string): boolean => isEnvFile(path) || PROJECT_SETTINGS.test(basename(path));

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
    const text = startOf(path, Math.min(stats.size, MAX_FILE_BYTES));
    const file = { path, text, stamp, secrets: secretsInFile(path, text) };
    this.#read.set(path, file);
    return file;
  }
}

function startOf(path: string, length: number): string {
  let fd: number | undefined;
  try {
    // Without blocking, in case a pipe has just taken its place.
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const bytes = Buffer.allocUnsafe(length);
    return bytes.toString('utf8', 0, readSync(fd, bytes)).replace(/^\uFEFF/, '');
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Knows where in one checkout the `.env` files and the registry settings are. */
export class Checkout {
  /** Resolves once every folder has been looked at. */
  readonly ready: Promise<void>;
  /** Each folder's stamp when it was listed. Those nearest the root come first. */
  readonly #folders = new Map<string, number>();
  readonly #files = new Set<string>();
  readonly #root: string;
  #nextSweepAt = Infinity;

  constructor(root: string) {
    this.#root = root;
    this.#folders.set(root, NaN);
    this.ready = this.#sweep();
  }

  /** Some may be gone by now. */
  files(): string[] {
    let count = 0;
    for (const folder of this.#folders.keys()) {
      if (++count > FOLDERS_AT_ONCE) break;
      this.#list(folder);
    }
    if (count > FOLDERS_AT_ONCE && performance.now() > this.#nextSweepAt) void this.#sweep();
    return [...this.#files];
  }

  async #sweep(): Promise<void> {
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
    if (!stats && folder !== this.#root) this.#folders.delete(folder);
    if (!stats) return;
    const stamp = stampOf(stats);
    if (this.#folders.get(folder) === stamp) return;
    this.#folders.set(folder, stamp);
    const entries = entriesOf(folder);
    const isCache = entries.some(({ name }) => SIGN_OF_A_CACHE.test(name));
    for (const entry of entries) {
      const { name } = entry;
      if (!entry.isDirectory()) {
        if (mayHoldSecrets(name) && this.#files.size < MAX_FILES) this.#files.add(join(folder, name));
      } else if (!isCache && !SKIPPED.test(name) && this.#folders.size < MAX_FOLDERS) {
        const path = join(folder, name);
        if (!this.#folders.has(path)) this.#folders.set(path, NaN);
      }
    }
  }
}

const checkouts = new Map<string, Checkout>();

/** Agents and runs in one checkout share what is known of it. */
export function checkoutAt(root: string): Checkout {
  const checkout = checkouts.get(root) ?? new Checkout(root);
  checkouts.delete(root);
  checkouts.set(root, checkout);
  const [oldest = ''] = checkouts.keys();
  if (checkouts.size > CHECKOUTS_KEPT) checkouts.delete(oldest);
  return checkout;
}

function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
