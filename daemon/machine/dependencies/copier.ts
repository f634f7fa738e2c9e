// Reads dependencies and writes them elsewhere. Calls that wait cost several times as much, so most of these block.
// A command may swap any part of the source for a link, so each folder is held open, and no link is followed.
import * as fs from 'node:fs';
import { posix } from 'node:path';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { mayBeSince } from '../../../shared/node/file-version.ts';
import { pathOfOpen } from '../../../shared/tools/files/real-path.ts';
import { native } from '../checkpoints/edits.ts';
import { mayLeadToPlaces, mayNamePlaces, type Relocation } from './relocate.ts';
import { isUvRecord, uvRecordFor } from './uv.ts';

/** Up to here a copy costs about as much as a mount. A larger file among the launchers is a program. */
const SMALL = { entries: 200, bytes: 1024 * 1024 };
/** It has gone or been swapped, or the user cannot read it in the original either. */
const PASSED_OVER = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'EACCES', 'ENXIO'];
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, COPYFILE_EXCL, COPYFILE_FICLONE } = fs.constants;
const AS_NEW_CLONE = COPYFILE_EXCL | COPYFILE_FICLONE;

/** All paths here are byte strings. */
export interface Item {
  /** Where it can be opened. Only the last name of this can be a link. */
  at: string;
  /** Below the checkout's root. */
  path: string;
  type: Pick<fs.Stats, 'isDirectory' | 'isFile' | 'isSymbolicLink'>;
}

const MAX_DEAD_ENDS = 20_000;
/** The folders in which nothing may need changing, as most packages are. A new name in one gives it a new ctime. */
const deadEnds = newCache<string>(MAX_DEAD_ENDS);

const stampOf = (stats?: fs.Stats): string => `${stats?.dev} ${stats?.ino} ${stats?.ctimeMs}`;

function noteDeadEnd({ path }: Item, stats: fs.Stats): void {
  deadEnds.set(path, stampOf(stats));
}

const isDeadEnd = ({ at, path }: Item): boolean =>
  deadEnds.has(path) && deadEnds.get(path) === stampOf(unlessPassedOver(() => fs.lstatSync(native(at))));

export class Copier {
  readonly #relocation: Relocation;
  readonly #breathe: () => Promise<void>;

  constructor(relocation: Relocation, breathe: () => Promise<void>) {
    this.#relocation = relocation;
    this.#breathe = breathe;
  }

  async isSmall(top: Item): Promise<boolean> {
    let [entries, bytes] = [1, 0];
    const fits = () => entries <= SMALL.entries && bytes <= SMALL.bytes;
    const count = (item: Item): Promise<void> =>
      this.#withOpen(item, async (_, stats, items) => {
        entries += items.length;
        if (stats.isFile()) bytes += stats.size;
        for (const inner of items) if (fits()) await count(inner);
      });
    await count(top);
    return fits();
  }

  /** Makes `to`, by reflinks where the file system has them. `isLeftOut` is asked of each folder's items. */
  async copy(item: Item, to: string, isLeftOut: (item: Item) => boolean): Promise<void> {
    const target = targetOf(item);
    if (target) return fs.symlinkSync(native(this.#relocation.link(item.path, target)), native(to));
    await this.#withOpen(item, async (held, stats, items) => {
      const text = this.#relocated(item, held, stats);
      if (text) return fs.writeFileSync(native(to), text, { mode: stats.mode & 0o777, flag: 'wx' });
      if (stats.isDirectory()) fs.mkdirSync(native(to), (stats.mode & 0o777) | 0o700);
      else if (stats.size > SMALL.bytes) await fs.promises.copyFile(native(held), native(to), AS_NEW_CLONE);
      else fs.copyFileSync(native(held), native(to), AS_NEW_CLONE);
      for (const inner of items) if (!isLeftOut(inner)) await this.copy(inner, below(to, inner), isLeftOut);
      // Python's compiled files, and npm's record of what is installed, hold only while the times do.
      fs.utimesSync(native(to), stats.atimeMs / 1000, stats.mtimeMs / 1000);
    });
  }

  /** Writes to `to` only what a copy would change, for an overlay to lay over the rest. */
  async copyChanged(item: Item, to: string): Promise<void> {
    await this.#breathe();
    if (isDeadEnd(item)) return;
    const made = () => {
      fs.mkdirSync(native(posix.dirname(to)), { recursive: true });
      return native(to);
    };
    const [target, began] = [targetOf(item), Date.now()];
    const moved = target && this.#relocation.link(item.path, target);
    if (moved && moved !== target) return fs.symlinkSync(native(moved), made());
    await this.#withOpen(item, async (held, stats, items) => {
      const text = this.#relocated(item, held, stats);
      if (text) fs.writeFileSync(made(), text, { mode: stats.mode & 0o777, flag: 'wx' });
      const leads = items.filter(
        ({ type, path }) => type.isSymbolicLink() || (type.isDirectory() ? mayLeadToPlaces(path) : mayNamePlaces(path)),
      );
      if (items.length > 0 && leads.length === 0 && !mayBeSince(stats.ctimeMs, began)) noteDeadEnd(item, stats);
      for (const inner of leads) await this.copyChanged(inner, below(to, inner));
    });
  }

  /** Does nothing unless it is a folder or a regular file. */
  async #withOpen({ at, path, type }: Item, use: (held: string, stats: fs.Stats, items: Item[]) => Promise<void>) {
    await this.#breathe();
    if (!type.isDirectory() && !type.isFile()) return;
    const fd = unlessPassedOver(() => fs.openSync(native(at), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    if (fd === undefined) return;
    try {
      const [held, stats] = [pathOfOpen(fd, at), fs.fstatSync(fd)];
      if (stats.isDirectory()) await use(held, stats, itemsIn(held, path));
      else if (stats.isFile()) await use(held, stats, []);
    } finally {
      fs.closeSync(fd);
    }
  }

  /** Undefined if the file can stay as it is. */
  #relocated({ at, path }: Item, held: string, stats: fs.Stats): Buffer | undefined {
    if (!stats.isFile() || stats.size > SMALL.bytes || !mayNamePlaces(path)) return undefined;
    const text = fs.readFileSync(native(held), 'latin1');
    const moved = isUvRecord(path) ? uvRecordFor(this.#relocation, at, text) : this.#relocation.text(path, text);
    return moved === text ? undefined : Buffer.from(moved, 'latin1');
  }
}

function unlessPassedOver<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!PASSED_OVER.includes(errnoOf(error) ?? '')) throw error;
    return undefined;
  }
}

function itemsIn(held: string, path: string): Item[] {
  const entries = unlessPassedOver(() => fs.readdirSync(native(held), { encoding: 'latin1', withFileTypes: true }));
  return (entries ?? []).map((type) => ({ at: `${held}/${type.name}`, path: `${path}/${type.name}`, type }));
}

const targetOf = ({ at, type }: Item): string | undefined =>
  type.isSymbolicLink() ? unlessPassedOver(() => fs.readlinkSync(native(at), 'latin1')) : undefined;

const below = (folder: string, { path }: Item): string => `${folder}/${posix.basename(path)}`;
