// Makes commits of a folder's files, as the user would, in a git folder of agentd's own.
import { appendFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { quote } from '../../config/git-files.ts';
import { type FileChange, importCommits, type People } from './fast-import.ts';
import { handOver } from './hand-over.ts';
import { createPrivateFolder } from './private-folder.ts';
import { LIST_PROGRAMS, repositoryFiltersIn, settingsIn } from './programs.ts';
import { entriesOf, type Git, run, terminatedBy } from './run.ts';

/** Git's own order: the first that is set counts. */
const identitySources = (role: string, field: string) => ({
  variable: `GIT_${role}_${field}`.toUpperCase(),
  keys: [`${role}.${field}`, `user.${field}`],
});

async function peopleOf(git: Git, from: Checkout): Promise<People> {
  const asked = ['config', '-z', '--show-scope', '--get-regexp', String.raw`^(user|author|committer)\.(name|email)$`];
  const found = settingsIn(await run(git, from, asked, { alsoFine: 1 }));
  // Those of the command are agentd's own, which stand in for what is not set.
  const settings = new Map(found.flatMap(({ scope, key, value }) => (scope === 'command' ? [] : [[key, value]])));
  async function personOf(role: string): Promise<string> {
    const env: Git['env'] = {};
    for (const { variable, keys } of ['name', 'email'].map((field) => identitySources(role, field)))
      env[variable] = [git.env[variable], ...keys.map((key) => settings.get(key))].find(Boolean);
    return (await run(git, from, ['var', `GIT_${role.toUpperCase()}_IDENT`], { env })).replace(/ \d+ \S+$/, '');
  }
  const [author, committer] = await Promise.all([personOf('author'), personOf('committer')]);
  return { author, committer };
}

/** Paths are byte strings. */
const listing = (paths: string[]) => Buffer.from(terminatedBy('\0', paths), 'latin1');

/** Where `core.fileMode` is off, git takes a file for executable only if it is told to. */
export type Files = Record<'written' | 'removed' | 'executable', string[]>;

export interface Proposal {
  files: Files;
  message: string;
}

/** Some file systems take two such paths for one. */
export const caseless = (path: string): string => path.toLowerCase();

export class Committer {
  /** No command can write to its git folder. */
  readonly at: Required<Checkout>;
  readonly #git: Git;
  readonly #from: Checkout;
  #people: People = { author: '', committer: '' };
  /** Those that only the repository configures, which agentd does not run. */
  #unrunFilters = new Set<string>();
  signsCommits = false;

  /** It commits the files in `root`, on top of commits of `from`. */
  constructor(git: Git, from: Checkout, root: string, gitDir: string) {
    this.#git = git;
    this.#from = from;
    this.at = { root, gitDir, commonDir: gitDir, lender: from.lender ?? from.commonDir };
  }

  async create(head: string): Promise<void> {
    const [git, from, at] = [this.#git, this.#from, this.at];
    const [storage, programs, people, signs] = await Promise.all([
      this.#lfsStorage(),
      run(git, from, LIST_PROGRAMS, { alsoFine: 1 }),
      peopleOf(git, from),
      run(git, from, ['config', '--bool', 'commit.gpgSign'], { alsoFine: 1 }),
    ]);
    [this.#unrunFilters, this.#people, this.signsCommits] = [repositoryFiltersIn(programs), people, signs === 'true'];
    await createPrivateFolder(git, from, at, head);
    // Git LFS keeps content where the user's does. What is not there stays a pointer, since nothing may be fetched.
    const lfs = `[lfs]\n\tstorage = ${quote(storage)}\n\turl = file:///dev/null\n\tskipdownloaderrors = true\n`;
    await appendFile(join(at.gitDir, 'config'), lfs);
  }

  /**
   * Gives the folder's files the content of the commit that it starts from, but for the `spared` paths and those that cannot be converted
   * here. Resolves to the paths that differed.
   */
  async checkOut(spared: Set<string>): Promise<string[]> {
    const [git, at] = [this.#git, this.at];
    await run(git, at, ['update-index', '-q', '--ignore-submodules', '--refresh'], { alsoFine: 1 });
    const changed = await this.#list(['diff-files', '-z', '--name-only', '--ignore-submodules']);
    const unconverted = await this.unconvertible(changed);
    const restored = changed.filter((path) => !spared.has(path) && !unconverted.has(path));
    if (restored.length > 0)
      await run(git, at, ['checkout-index', '-f', '-z', '--stdin'], { input: listing(restored) });
    return restored;
  }

  /** Deletes the files that this commit lacks, unless git ignores them or one of the patterns does. */
  async clean(patterns: string[]): Promise<string[]> {
    const spared = patterns.map((pattern) => `--exclude=${pattern}`);
    const added = await this.#list(['ls-files', '-z', '--others', '--exclude-standard', ...spared]);
    if (added.length > 0) await run(this.#git, this.at, ['clean', '-d', '--force', '--force', '--quiet', ...spared]);
    return added;
  }

  /** For a commit that `from` has gained. One of the user's repository can be read as it is. */
  async fetch(commit: string): Promise<void> {
    if (this.#from.lender) await handOver(this.#git, this.#from, this.at, commit);
  }

  /** The next commit has the files of this one, but for those that it names. */
  async startFrom(commit: string): Promise<void> {
    await run(this.#git, this.at, ['read-tree', '--reset', commit]);
  }

  /** By path, the filter of each that would be committed in the wrong form, such as a secret in plain text. */
  async unconvertible(paths: string[]): Promise<Map<string, string>> {
    if (this.#unrunFilters.size === 0 || paths.length === 0) return new Map();
    const args = ['check-attr', '-z', '--stdin', 'filter'];
    const answers = await run(this.#git, this.at, args, { input: listing(paths), encoding: 'latin1' });
    const rows = [...answers.matchAll(/([^\0]+)\0[^\0]+\0([^\0]*)\0/g)];
    return new Map(rows.flatMap(([, path = '', name = '']) => (this.#unrunFilters.has(name) ? [[path, name]] : [])));
  }

  /** Takes these files into the next commits, as they are in the folder now. */
  async stage(all: Files[]): Promise<void> {
    const update = async (kind: keyof Files, ...flags: string[]) => {
      const paths = all.flatMap((files) => files[kind]);
      if (paths.length > 0)
        await run(this.#git, this.at, ['update-index', ...flags, '-z', '--stdin'], { input: listing(paths) });
    };
    await update('removed', '--force-remove');
    await update('written', '--add', '--replace');
    await update('executable', '--chmod=+x');
  }

  /**
   * Makes a commit of each, whose files are staged and are no other's. `parent` is where it started from, or its last
   * commit. One that changes nothing gets the commit before it.
   */
  async commit(parent: string, proposals: Proposal[]): Promise<string[]> {
    const commits = proposals.map(({ message }) => ({ message, changes: [] as FileChange[] }));
    const owners = new Map(
      proposals.flatMap(({ files }, place) =>
        [...files.removed, ...files.written].map((path) => [caseless(path), commits[place]] as const),
      ),
    );
    const args = ['diff-index', '--cached', '--raw', '-z', '--no-renames', '--ignore-submodules=none', parent, '--'];
    const staged = await run(this.#git, this.at, args, { encoding: 'latin1' });
    // What nobody has named was in the way of a new file, and goes with that.
    for (const [, mode = '', id = '', path = ''] of staged.matchAll(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g))
      owners.get(caseless(path))?.changes.push({ path, mode, id });
    const changing = commits.filter(({ changes }) => changes.length > 0);
    const ids = await importCommits(this.#git, this.at, this.#people, parent, changing);
    let last = parent;
    return commits.map(({ changes }) => (last = (changes.length > 0 && ids.shift()) || last));
  }

  async #list(args: string[]): Promise<string[]> {
    return entriesOf(await run(this.#git, this.at, args, { encoding: 'latin1' }));
  }

  async #lfsStorage(): Promise<string> {
    const set = await run(this.#git, this.#from, ['config', '--path', 'lfs.storage'], { alsoFine: 1 });
    return resolve(this.at.lender, set || 'lfs');
  }
}
