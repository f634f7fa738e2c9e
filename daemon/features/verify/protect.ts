// Finds the protected files that differ from the start, whatever changed them.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { ProtectedStart } from '../../../shared/domain/check.ts';
import { foldersFromRepositoryRoot, literalPath, resolved } from '../../../shared/node/paths.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { type Edit, foldersAbove, gitFolderOf, isFolder, toText } from '../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS } from '../../machine/checkpoints/limits.ts';
import { isAnchored } from '../../policy/rules.ts';
import type { Turn } from '../../runtime/turn.ts';
import { copiesOf, workspaceOf } from '../../runtime/workspace.ts';
import { type Files, filesNow, ownWorktreeOf } from './files.ts';

const MOST_NOTES = 10;

/** One turn's protected files. */
export class Protection {
  readonly #turn: Turn;
  readonly #start: ProtectedStart;
  readonly #matchers: { glob: string; matches: (path: string) => boolean }[];
  /** By path, the content of the files that the check itself has added. */
  readonly #byProducts = new Map<string, string | undefined>();

  /** Call it before the agent does anything. */
  static async begin(turn: Turn, globs: string[]): Promise<Protection> {
    const protection = new Protection(turn, globs, await startOf(turn));
    // The members of a swarm begin with the same files.
    if (!turn.agent.record.index) await protection.#noteIdleGlobs();
    return protection;
  }

  private constructor(turn: Turn, globs: string[], start: ProtectedStart) {
    this.#turn = turn;
    this.#start = start;
    this.#matchers = globs.map((glob) => ({ glob, matches: matcherOf(turn, start.root, glob.replace(/^!/, '')) }));
  }

  /** Each as a path from the agent's folder, and what has happened to it. */
  async differences(signal?: AbortSignal): Promise<string[]> {
    const { files, edits } = await this.#compare(signal);
    const isInner = ({ path, before }: Edit) => !before && files.inner.includes(toText(path));
    const isByProduct = ({ path, before, after }: Edit) => !before && this.#byProducts.get(path) === after?.id;
    const found = files.unreadable
      .filter((path) => this.#covers(path))
      .map((path) => `${this.#shown(path)} (unreadable)`);
    for await (const edit of yielding(edits)) {
      const path = toText(edit.path);
      if (!(isOfFile(edit) || isInner(edit)) || isByProduct(edit) || !this.#covers(path)) continue;
      found.push(`${this.#shown(path)} (${!edit.before ? 'added' : edit.after ? 'changed' : 'deleted'})`);
    }
    return [...found, ...(await this.#newlyIgnored(files, edits))];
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
      return { files, edits: await store.perform('compare', this.#start.tree, files.tree) };
    });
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

    const covered: string[] = [];
    for await (const path of yielding(paths)) if (this.#covers(toText(path))) covered.push(path);
    return (await newAmong(root, covered)).flatMap((path) => {
      const rule = rules.find((each) => [...foldersAbove(path), '.'].includes(posix.dirname(each)));
      const hider = rule ? this.#shown(toText(rule)) : hasNewExclude && '.git/info/exclude';
      return hider ? `${this.#shown(toText(path))} (ignored, while ${hider} differs from the start)` : [];
    });
  }

  async #noteIdleGlobs(): Promise<void> {
    const { services, top } = this.#turn;
    const all = await services.store.use(() => services.store.perform('compare', null, this.#start.tree));
    let idle = this.#matchers;
    for await (const edit of yielding(all)) {
      if (idle.length === 0) return;
      if (isOfFile(edit)) idle = idle.filter(({ matches }) => !matches(toText(edit.path)));
    }
    for (const { glob } of idle) {
      const note = `The protected pattern ${glob} matches no file. A pattern with a slash starts from the agent's folder, and what git ignores does not count.`;
      top.notes.add(note, { topic: 'protect', most: MOST_NOTES });
    }
  }

  /** As in `.gitignore`, the last pattern that matches decides. */
  #covers(path: string): boolean {
    return this.#matchers.findLast(({ matches }) => matches(path))?.glob.startsWith('!') === false;
  }

  #shown(path: string): string {
    return posix.relative(resolved(this.#turn.agent.record.cwd), posix.join(this.#start.root, path));
  }
}

/** A worktree's start, or else what an earlier turn left unsettled, or else the files as they are now. */
async function startOf(turn: Turn): Promise<ProtectedStart> {
  const { services, agent } = turn;
  const worktree = ownWorktreeOf(turn);
  if (worktree?.start) return { root: worktree.root, tree: worktree.start, isRepository: true, at: worktree.createdAt };

  const { forkOf, cwd } = agent.record;
  const original = forkOf && agent.history.turn.number === 1 ? forkOf : agent.id;
  return services.store.use(async () => {
    const earlier = await services.registry.use(original, ({ history }) => history.protectedStart).catch(() => {});
    const root = resolved(workspaceOf(turn));
    const place = { root, isRepository: foldersFromRepositoryRoot(root)?.[0] === root };
    const start =
      earlier && `${resolved(cwd)}/`.startsWith(`${earlier.root}/`)
        ? earlier
        : { ...place, tree: (await filesNow(turn, place)).tree, at: new Date().toISOString() };
    services.store.keep(agent.id, 'tree', start.tree);
    agent.write({ type: 'protect.set', start });
    return start;
  });
}

/**
 * Tests paths from `root`. As in a rule, a name with no slash is found at any depth, and a folder covers its contents.
 * Links are not followed, or one that replaced a folder would take the pattern elsewhere.
 */
function matcherOf(turn: Turn, root: string, glob: string): (path: string) => boolean {
  const folder = literalPath(posix.relative(root, resolved(turn.agent.record.cwd)));
  const checkout = [copiesOf(turn).origin, root].find((each) => glob.startsWith(`${each}/`));
  const whole = checkout
    ? glob.slice(checkout.length + 1)
    : posix.join(isAnchored(glob) || glob === '.' ? folder : '**', glob);
  // Brackets are common in the names of folders, and picomatch would read them as a group.
  const pattern = whole.replace(/\/$/, '').replace(/(?<!\\)[()]/g, '\\$&');
  return picomatch(pattern === '.' || pattern === '' ? '**' : [pattern, `${pattern}/**`], { dot: true });
}

/** A file beyond the limits of a checkpoint counts too, by its size and time. */
const isOfFile = ({ path, before, after }: Edit): boolean =>
  [before, after].some((entry) => entry && !isFolder(entry)) &&
  !gitFolderOf(path) &&
  !DEPENDENCY_FOLDERS.includes(posix.basename(path));
