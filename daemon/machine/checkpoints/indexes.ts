// The index of each workspace: in memory while it is in use, and on the disk for the next daemon.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { serializer } from '../../../shared/domain/async.ts';
import { checkpointsPath } from '../../../shared/node/home.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { type Index, type Node, newIndex } from './scan.ts';

/** Most worktrees of a swarm are merged before that. A crash meanwhile costs only a second reading of their files. */
const SAVE_AFTER_MS = 30_000;
const FORGET_AFTER_MS = 10 * 60_000;

interface Loaded {
  index: Index;
  /** The tree of the copy on the disk. */
  saved: string;
  inOrder: ReturnType<typeof serializer>;
  timer?: NodeJS.Timeout;
}

export const indexNameOf = (root: string): string => sha256(root).slice(0, 32);

const toSave = (node: Node): Node => ({ ...node, children: node.children?.map(toSave), native: undefined });

export class Indexes {
  readonly folder: string;
  readonly #loaded = new Map<string, Loaded>();

  constructor(home: string) {
    this.folder = checkpointsPath(home, 'indexes');
  }

  /** One user at a time. */
  use<T>(name: string, action: (index: Index) => T | Promise<T>): Promise<T> {
    const loaded = this.#loaded.get(name) ?? this.#load(name);
    return loaded.inOrder(async () => {
      clearTimeout(loaded.timer);
      try {
        return await action(loaded.index);
      } finally {
        loaded.timer = setTimeout(() => this.#rest(name, loaded), SAVE_AFTER_MS).unref();
      }
    });
  }

  get names(): string[] {
    return [...this.#loaded.keys()];
  }

  drop(name: string): void {
    clearTimeout(this.#loaded.get(name)?.timer);
    this.#loaded.delete(name);
    rmSync(`${this.folder}/${name}`, { force: true });
  }

  saveAll(): void {
    for (const [name, loaded] of this.#loaded) this.#save(name, loaded);
  }

  #load(name: string): Loaded {
    let index = newIndex();
    try {
      index = JSON.parse(readFileSync(`${this.folder}/${name}`, 'utf8'));
    } catch {
      // Without it, every file is read once more.
    }
    const loaded = { index, saved: index.top.id, inOrder: serializer() };
    this.#loaded.set(name, loaded);
    return loaded;
  }

  #rest(name: string, loaded: Loaded): void {
    this.#save(name, loaded);
    loaded.timer = setTimeout(() => this.#loaded.delete(name), FORGET_AFTER_MS).unref();
  }

  #save(name: string, loaded: Loaded): void {
    const [path, tree] = [`${this.folder}/${name}`, loaded.index.top.id];
    if (tree && tree === loaded.saved) return;
    try {
      // An older one would name content that nothing keeps any more.
      rmSync(path, { force: true });
      if (!tree) return;
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeFileSync(`${path}.draft`, JSON.stringify({ ...loaded.index, top: toSave(loaded.index.top) }), {
        mode: 0o600,
      });
      renameSync(`${path}.draft`, path);
      loaded.saved = tree;
    } catch {
      rmSync(`${path}.draft`, { force: true });
    }
  }
}
