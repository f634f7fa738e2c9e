// A mount protects only what exists. This sets aside the rest of what a command leaves for other programs to run.
import { dirname, join } from 'node:path';
import { isInside } from '../../../shared/node/paths.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { gitFolderAt, look, pointedTo } from '../../config/git-files.ts';
import { gitPathsOf, type Place, runsLaterIn, settingsOf } from '../../config/runs-later.ts';
import type { Exposure } from './exposure.ts';
import { holdsNothingNew } from './harmless.ts';
import { findRepositories, PACKAGES, type Repositories } from './repositories.ts';
import { changeTimesOf, setAside } from './set-aside.ts';
import { guardedPath, hooksIn, inGitFolder, pointer, type Suspect } from './suspects.ts';

/** All that another process needs to finish a watch. */
export interface WatchState {
  place: Place;
  /** The working folders of its agents, if below the workspace's root. */
  cwds?: string[];
  /** The git folders whose hooks the sandbox makes read-only. */
  mounted: string[];
  /** The workspace, and the git folders outside it that commands can write. */
  roots: string[];
  skipped: string[];
  since: number;
  /** The marks that are the user's: of guarded paths, and in repositories. The latter are null until the first search ends. */
  guarded: string[];
  known: string[] | null;
  /** The ids of the guarded files that branches held before the first command. A checkout may bring those. */
  committed: string[];
}

/** These are judged by what they hold, since every repository has them. */
const standardPathsOf = (gitFolders: string[]): string[] =>
  gitFolders.flatMap((folder) => ['config', 'config.worktree', 'hooks'].map((name) => join(folder, name)));

export class Watch {
  readonly #state: WatchState;
  readonly #exposure: Exposure;
  readonly #listener: { onSetAside(note: string): void; onChange(): void };
  readonly #known: Set<string>;
  #hasSearched: boolean;
  /** The files that file tools are changing now. If one is guarded, the user has allowed that. */
  readonly permitted = new Set<{ path: string }>();

  constructor(state: WatchState, exposure: Exposure, listener: { onSetAside(note: string): void; onChange(): void }) {
    this.#state = state;
    this.#exposure = exposure;
    this.#listener = listener;
    this.#known = new Set(state.known);
    this.#hasSearched = state.known !== null;
  }

  get state(): WatchState {
    return { ...this.#state, known: this.#hasSearched ? [...this.#known] : null };
  }

  /** The guarded paths and the workspace's own repository. It takes a few dozen system calls. */
  glance(): void {
    const { place, mounted, roots, cwds = [] } = this.#state;
    const folders = new Set([...mounted.slice(0, 1), ...this.#gitFoldersOf(place.workspace)]);
    this.#inspect(pointer(join(place.workspace, '.git'), (folder) => this.#isWatched(folder)));
    // Before the guarded paths are listed, since a new configuration could add any file to them.
    for (const folder of folders) this.#inspectGitFolder(folder);

    const standard = standardPathsOf([...folders]);
    const paths = new Set([...runsLaterIn(place), ...cwds.flatMap((cwd) => settingsOf({ ...place, cwd }))]);
    const suspects = [...paths].flatMap((path) => {
      const root = !standard.includes(path) && roots.find((each) => isInside(each, path));
      return root ? guardedPath(path, root) : [];
    });
    // What has gone is forgotten, since a command could make it again.
    const before = new Set(this.#state.guarded);
    const guarded = suspects.flatMap((suspect) =>
      this.#judge(suspect, before, true, () => holdsNothingNew(suspect.path, this.#state.committed)),
    );
    this.#state.guarded = guarded;
    if (guarded.length !== before.size || guarded.some((mark) => !before.has(mark))) this.#listener.onChange();
  }

  /** Guards the settings in that working folder too. */
  include(cwd: string): void {
    const { place, cwds = [] } = this.#state;
    if (cwd === place.workspace || cwds.includes(cwd)) return;
    this.#state.cwds = [...cwds, cwd];
    // Nothing guarded them until now, so they count as the user's.
    const watched = [undefined, ...cwds].flatMap((other) => settingsOf({ ...place, cwd: other }));
    const added = settingsOf({ ...place, cwd }).filter((path) => !watched.includes(path) && look(path));
    this.#state.guarded.push(
      ...added.flatMap((path) => guardedPath(path, place.workspace)).flatMap(({ marks }) => marks),
    );
    this.#listener.onChange();
  }

  search({ skipsPackages = false } = {}): Promise<Repositories> {
    return findRepositories({ ...this.#state, skipsPackages, isExposed: (at) => this.#exposure.includes(at) });
  }

  /** Looks into what a search has found. */
  async inspect({ checkouts, gitFolders }: Repositories): Promise<void> {
    const inner = checkouts.filter((root) => root !== this.#state.place.workspace);
    const folders = new Set(gitFolders);
    for await (const root of yielding(inner)) {
      this.#inspect(pointer(join(root, '.git'), (folder) => this.#isWatched(folder)));
      for (const folder of this.#gitFoldersOf(root)) folders.add(folder);
    }
    for await (const folder of yielding(folders)) this.#inspectGitFolder(folder);
    for await (const root of yielding(inner)) this.#inspectNamedFiles(root);
    this.glance();
    if (this.#hasSearched) return;
    this.#hasSearched = true;
    this.#listener.onChange();
  }

  /** Takes note of a permitted change to a file in an inner repository. */
  acceptChangeIn(root: string): void {
    const { place, skipped } = this.#state;
    // No search has seen what is in a skipped folder, so all of it would look new.
    const isSkipped = skipped.some((folder) => isInside(place.workspace, folder) && isInside(folder, root));
    if (root === place.workspace || isSkipped || !this.#isWatched(root)) return;
    for (const folder of this.#gitFoldersOf(root)) this.#inspectGitFolder(folder);
    this.#inspectNamedFiles(root);
  }

  #isWatched(path: string): boolean {
    return this.#state.roots.some((root) => isInside(root, path));
  }

  #gitFoldersOf(root: string): string[] {
    const own = gitFolderAt(root);
    const common = own && pointedTo(join(own, 'commondir'));
    // Any other `commondir` is set aside, and what it names may be no git folder.
    return (own ? [own, ...(common === dirname(dirname(own)) ? [common] : [])] : []).filter((at) =>
      this.#isWatched(at),
    );
  }

  #inspectGitFolder(folder: string): void {
    const { place, mounted } = this.#state;
    this.#inspect(inGitFolder(folder, place.workspace, mounted.includes(folder)));
  }

  /** The hook folders and the included files that an inner repository's configuration names. */
  #inspectNamedFiles(root: string): void {
    const standard = standardPathsOf(this.#gitFoldersOf(root));
    const named = gitPathsOf(root, this.#state.place).filter(
      (path) => isInside(root, path) && !standard.includes(path),
    );
    this.#inspect(named.flatMap((path) => hooksIn(path, root)));
  }

  #inspect(suspects: Suspect[]): void {
    const { size } = this.#known;
    for (const suspect of suspects) {
      const mayBeOld = !this.#hasSearched || suspect.top.includes(`/${PACKAGES}/`, this.#state.place.workspace.length);
      for (const mark of this.#judge(suspect, this.#known, mayBeOld)) this.#known.add(mark);
    }
    if (this.#known.size > size && this.#hasSearched) this.#listener.onChange();
  }

  /**
   * Sets it aside if it has a new mark that may be a command's doing, and gives the marks that are the user's. Something old
   * that no search has seen was moved from where none looks, unless it `mayBeOld`. What `mayStay` is judged again
   * each time, since a command that is running can still change it.
   */
  #judge(suspect: Suspect, known: Set<string>, mayBeOld: boolean, mayStay = () => false): string[] {
    const fresh = suspect.marks.filter((mark) => !known.has(mark));
    if (fresh.length === 0) return suspect.marks;
    const times = changeTimesOf(suspect);
    const isUsers =
      !times.some((at) => this.#exposure.includes(at)) && (mayBeOld || Math.max(...times) >= this.#state.since);
    if (isUsers || [...this.permitted].some(({ path }) => isInside(suspect.path, path))) return suspect.marks;
    if (!mayStay()) for (const note of setAside(suspect, fresh)) this.#listener.onSetAside(note);
    return [];
  }
}
