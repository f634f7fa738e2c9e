// Finds the protected files that differ from the start, whatever changed them.
import { posix } from 'node:path';
import type { ProtectedStart } from '../../../shared/domain/check.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { type Edit, foldersAbove, gitFolderOf, isFolder, toBytes, toText } from '../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS } from '../../machine/checkpoints/limits.ts';
import type { Turn } from '../../runtime/turn.ts';
import { type Files, filesNow } from './files.ts';
import { Patterns } from './patterns.ts';
import { forgetStart, startOf } from './start.ts';

const MOST_NOTES = 10;

/** One turn's protected files. */
export class Protection {
  readonly #turn: Turn;
  readonly #start: ProtectedStart;
  readonly #patterns: Patterns;
  /** By path, the content of the files that the check itself has added. */
  readonly #byProducts = new Map<string, string | undefined>();

  /** Call it before the agent does anything. */
  static async begin(turn: Turn, globs: string[]): Promise<Protection> {
    const protection = new Protection(turn, globs, await startOf(turn));
    await protection.#refuseEditedStart();
    // The members of a swarm begin with the same files.
    if (!turn.agent.record.index) await protection.#noteIdleGlobs();
    return protection;
  }

  private constructor(turn: Turn, globs: string[], start: ProtectedStart) {
    this.#turn = turn;
    this.#start = start;
    this.#patterns = new Patterns(turn, start.root, globs);
  }

  /** Each as a path from the agent's folder, and what has happened to it. */
  async differences(signal?: AbortSignal): Promise<string[]> {
    const { files, edits } = await this.#compare(signal);
    const isInner = ({ path, before }: Edit) => !before && files.inner.includes(toText(path));
    const isByProduct = ({ path, before, after }: Edit) => !before && this.#byProducts.get(path) === after?.id;
    const states = new Map(files.unreadable.map((path) => [path, 'unreadable']));
    for (const edit of edits)
      if ((isOfFile(edit) || isInner(edit)) && !isByProduct(edit))
        states.set(toText(edit.path), !edit.before ? 'added' : edit.after ? 'changed' : 'deleted');
    const covered = await this.#patterns.covered([...states.keys()]);
    const found = [...covered].map((path) => `${this.#shown(path)} (${states.get(path)})`);
    return [...found, ...(await this.#newlyIgnored(files, edits))];
  }

  /** If nothing protected differs, the next turn starts afresh, so what a person changes meanwhile is not held against it. */
  async end(signal: AbortSignal): Promise<void> {
    if (this.#turn.agent.history.protectedStart && (await this.differences(signal)).length === 0)
      forgetStart(this.#turn);
  }

  /** Call it after a check that began with no differences. What has been added since is that check's doing. */
  async excuseAdded(): Promise<void> {
    const { edits } = await this.#compare();
    for (const { path, before, after } of edits) if (!before) this.#byProducts.set(path, after?.id);
  }

  #compare(signal?: AbortSignal): Promise<{ files: Files; edits: Edit[] }> {
    const { store } = this.#turn.services;
    return store.use(async () => {
      const files = await filesNow(this.#turn, this.#start, signal);
      const edits = await store.perform('compare', this.#start.tree, files.tree);
      return { files, edits: [...edits, ...(await this.#leftOut(files)), ...(await this.#inSubmodules(files))] };
    });
  }

  /** To git, a file that a sparse checkout leaves out is unchanged. To the tests, it is gone. */
  async #leftOut({ absent }: Files): Promise<Edit[]> {
    if (absent.length === 0) return [];
    const paths = new Set(absent);
    const all = await this.#turn.services.store.perform('compare', this.#start.tree, null);
    return all.filter(({ path }) => paths.has(path));
  }

  async #inSubmodules({ whole }: Files): Promise<Edit[]> {
    const { root, supplied, submodules = [] } = this.#start;
    if (!supplied || submodules.length === 0) return [];
    const { store } = this.#turn.services;
    const folders = submodules.map((each) => `${toBytes(posix.relative(root, each.root))}/`);
    const all = await store.perform('compare', supplied, whole);
    const edits = all.filter(({ path }) => folders.some((folder) => path.startsWith(folder)));
    // What a set-up command made there may be ignored, and then only seems to be gone.
    const times = await store.perform(
      'changedAt',
      root,
      edits.map(({ path }) => path),
    );
    return edits.filter(({ after }, place) => after || !times[place]);
  }

  /** What git ignores does not count, since tests leave such files about. But a new rule must not hide a new file. */
  async #newlyIgnored({ ignored, gitDir }: Files, edits: Edit[]): Promise<string[]> {
    const { root, at } = this.#start;
    const { store } = this.#turn.services;
    const newAmong = async (folder: string, paths: string[]) => {
      const times = paths.length > 0 ? await store.use(() => store.perform('changedAt', folder, paths)) : [];
      return paths.filter((_, place) => (times[place] ?? 0) > Date.parse(at));
    };
    const isRules = (path: string) => posix.basename(path) === '.gitignore';
    const paths = ignored.map(([path]) => path);
    const rules = [...edits.map(({ path }) => path).filter(isRules), ...(await newAmong(root, paths.filter(isRules)))];
    const hasNewExclude = gitDir !== undefined && (await newAmong(gitDir, ['info/exclude'])).length > 0;
    if (rules.length === 0 && !hasNewExclude) return [];

    const covered = await this.#patterns.covered(paths.map(toText));
    return (await newAmong(root, [...covered].map(toBytes))).flatMap((path) => {
      const rule = rules.find((each) => [...foldersAbove(path), '.'].includes(posix.dirname(each)));
      const hider = rule ? this.#shown(toText(rule)) : hasNewExclude && '.git/info/exclude';
      return hider ? `${this.#shown(toText(path))} (ignored, while ${hider} differs from the start)` : [];
    });
  }

  /** A new worktree must not turn what an earlier turn did to the tests into its start. */
  async #refuseEditedStart(): Promise<void> {
    const { agent, services } = this.#turn;
    const earlier = agent.history.protectedStart;
    if (!earlier || earlier.root === this.#start.root) return;
    const edits = await services.store.use(() => services.store.perform('compare', earlier.tree, this.#start.tree));
    const [path] = await this.#patterns.covered(edits.filter(isOfFile).map((edit) => toText(edit.path)));
    if (path === undefined) return forgetStart(this.#turn);
    throw new AgentdError(
      'refused',
      `An earlier turn left ${oneLine(path, 300)} changed in ${earlier.root}. Put that back, or accept it with --no-protect`,
    );
  }

  async #noteIdleGlobs(): Promise<void> {
    const { services, top } = this.#turn;
    const { store } = services;
    const trees = [this.#start.tree, this.#start.supplied].flatMap((tree) => tree ?? []);
    const all = await store.use(() => Promise.all(trees.map((tree) => store.perform('compare', null, tree))));
    const paths = all.flat().flatMap((edit) => (isOfFile(edit) ? toText(edit.path) : []));
    for (const glob of await this.#patterns.idle(paths)) {
      const note = `The protected pattern ${glob} matches no file. A pattern with a slash starts from the agent's folder, and what git ignores does not count.`;
      top.notes.add(note, { topic: 'protect', most: MOST_NOTES });
    }
  }

  #shown(path: string): string {
    return posix.relative(resolved(this.#turn.agent.record.cwd), posix.join(this.#start.root, path));
  }
}

/** A file beyond the limits of a checkpoint counts too, by its size and time. */
const isOfFile = ({ path, before, after }: Edit): boolean =>
  [before, after].some((entry) => entry && !isFolder(entry)) &&
  !gitFolderOf(path) &&
  !DEPENDENCY_FOLDERS.includes(posix.basename(path));
