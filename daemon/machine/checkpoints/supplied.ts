// Tells which of a worktree's files are still as they were supplied, and so are nobody's work.
import { look, namesIn } from './disk.ts';
import { type Entry, foldersAbove, gitFolderOf, hasContent, isFolder, isSame } from './edits.ts';
import type { Objects } from './objects.ts';
import { pathsOf } from './trees.ts';

/** What is in the folder now. */
type Present = Map<string, Entry | null>;

export class Supplied {
  readonly #objects: Objects;
  readonly #root: string;
  readonly #entries: Map<string, Entry>;
  readonly #submodules: Set<string>;

  constructor(objects: Objects, root: string, { supplied, submodules }: { supplied?: string; submodules: string[] }) {
    this.#objects = objects;
    this.#root = root;
    this.#entries = pathsOf(objects, supplied ?? null);
    this.#submodules = new Set(submodules);
  }

  get paths(): string[] {
    return [...this.#entries.keys(), ...this.#submodules];
  }

  /** The innermost that holds the path. */
  submoduleOf(path: string): string | undefined {
    return this.#submodules.size > 0 ? foldersAbove(path).find((folder) => this.#submodules.has(folder)) : undefined;
  }

  isOuterFile(path: string): boolean {
    return hasContent(this.#entries.get(path)) && !this.submoduleOf(path);
  }

  /** Adds the supplied files that are beyond the limits of a checkpoint. */
  async lookAt(present: Present): Promise<void> {
    const isUnknown = (path: string) => (present.get(path)?.kind ?? 'omitted') === 'omitted';
    const paths = [...this.#entries]
      .filter(([path, entry]) => hasContent(entry) && isUnknown(path))
      .map(([path]) => path);
    const found = await look(this.#objects, this.#root, paths);
    for (const [place, path] of paths.entries()) present.set(path, found[place] ?? null);
  }

  /** Whether this is what was supplied at the path. For a folder beyond the limits, only the names in it count. */
  has(path: string, entry: Entry): boolean {
    const supplied = this.#entries.get(path) ?? null;
    return isSame(supplied, entry) || (entry.kind === 'omitted' && isFolder(supplied) && this.#hasAllNamesIn(path));
  }

  #hasAllNamesIn(folder: string): boolean {
    const isKnown = (path: string) =>
      this.#entries.has(path) && (!isFolder(this.#entries.get(path)) || this.#hasAllNamesIn(path));
    return namesIn(`${this.#root}/${folder}`)?.every((name) => isKnown(`${folder}/${name}`)) ?? false;
  }

  /** Whether a folder was supplied with just the files that it has now, as a repository that the set-up cloned is. */
  hasFolder(folder: string, present: Present): boolean {
    if (!isFolder(this.#entries.get(folder))) return false;
    const paths = [...present.keys(), ...this.#entries.keys()].filter((path) => path.startsWith(`${folder}/`));
    const isAsSupplied = (path: string, entry = present.get(path)) => entry && this.has(path, entry);
    return paths.length > 0 && paths.every((path) => gitFolderOf(path) || isAsSupplied(path));
  }

  /** `seen` is what git sees. A submodule that has been removed as a whole holds no work. */
  editedSubmodules(seen: Map<string, Entry>, present: Present): string[] {
    if (this.#submodules.size === 0) return [];
    const changed = [...seen].filter(([path, entry]) => hasContent(entry) && !this.has(path, entry));
    const deleted = [...this.#entries].filter(([path, entry]) => hasContent(entry) && !hasContent(present.get(path)));
    const edited = new Set([...changed, ...deleted].flatMap(([path]) => this.submoduleOf(path) ?? []));
    return [...edited].filter((path) => namesIn(`${this.#root}/${path}`)?.length);
  }
}
