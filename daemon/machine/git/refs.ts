// Where HEAD, the branches and the stash stand. This is asked around every command, so it reads git's own files.
import { closeSync, constants, openSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { entriesIn, gitFolderAt, look, pointedTo } from '../../config/git-files.ts';
import { type Git, run } from './run.ts';

/**
 * `HEAD` is `ref: refs/heads/NAME` or a commit. `refs/heads/NAME` is a commit or ELSEWHERE.
 * `stash/COMMIT` is `TIME RANK MESSAGE`, where the rank orders the entries of one second.
 */
export type Refs = Record<string, string>;

export interface RefMove {
  name: string;
  before: string | null;
  after: string | null;
}

export interface Stashed {
  id: string;
  time: number;
  message: string;
}

/** Stands for a branch that another worktree has checked out. Leaving it out would look like its deletion. */
export const ELSEWHERE = 'elsewhere';
export const BRANCHES = 'refs/heads/';
export const STASH = 'stash/';

const ID = '[0-9a-f]{40}(?:[0-9a-f]{24})?';
const BRANCH = String.raw`refs/heads/[^\0- ~^:?*[\\\uFFFD]+`;
const BRANCH_LINE = new RegExp(`^(${ID}) (${BRANCH})$`, 'gm');
const HEAD = new RegExp(`^(${ID}|ref: ${BRANCH})$`);
const STASH_LINE = new RegExp(String.raw`^\w+ (${ID}) [^\t\n]*> (\d+) \S+\t?([^\n]*)`, 'gm');
const MAX_FILE_BYTES = 200_000_000;
const MAX_CACHED = 10_000;
const GIT_TIMEOUT_MS = 10_000;

const texts = newCache<{ stamp: string; text: string }>(MAX_CACHED);
const tables = newCache<{ stamp: string; listing: Listing }>(MAX_CACHED);

interface Listing {
  head: string;
  /** Lines as in packed-refs. The last for a name counts. */
  branches: string;
  elsewhere: string[];
  stash: Stashed[];
}

/** Null if `root` is not the top of a checkout that can be read. */
export async function readRefs(git: Git, root: string): Promise<Refs | null> {
  const listing = await list(git, root).catch(() => undefined);
  if (!listing || !HEAD.test(listing.head)) return null;
  const refs: Refs = { HEAD: listing.head };
  for (const [, id = '', name = ''] of listing.branches.matchAll(BRANCH_LINE)) refs[name] = id;
  for (const name of listing.elsewhere) if (refs[name] && listing.head !== `ref: ${name}`) refs[name] = ELSEWHERE;
  let rank = 0;
  for (const [place, { id, time, message }] of listing.stash.entries()) {
    rank = listing.stash[place - 1]?.time === time ? rank + 1 : 0;
    refs[STASH + id] ??= `${time} ${rank} ${message}`;
  }
  return refs;
}

/** Oldest first, with any entry that is there twice. */
export const readStash = async (git: Git, root: string): Promise<Stashed[]> => (await list(git, root))?.stash ?? [];

/** Undefined for a HEAD that is on no branch. */
export const branchOf = (head?: string | null): string | undefined => head?.match(/^ref: (.*)/)?.[1];

/** The ref that a commit would move: the branch that is checked out, or else `HEAD`. */
export const refOfHead = ({ HEAD }: Refs): string => branchOf(HEAD) ?? 'HEAD';

export function movesBetween(before: Refs, after: Refs): RefMove[] {
  return Object.keys({ ...before, ...after })
    .map((name) => ({ name, before: before[name] ?? null, after: after[name] ?? null }))
    .filter((move) => move.before !== move.after && move.before !== ELSEWHERE && move.after !== ELSEWHERE)
    .filter((move) => !(move.name.startsWith(STASH) && move.before && move.after));
}

async function list(git: Git, root: string): Promise<Listing | undefined> {
  const gitDir = gitFolderAt(root);
  if (!gitDir) return undefined;
  const commonDir = pointedTo(`${gitDir}/commondir`) ?? gitDir;
  // As in `findCheckout`: a command may have planted a `commondir`.
  if (![gitDir, dirname(dirname(gitDir))].includes(commonDir)) return undefined;
  const linked = entriesIn(`${commonDir}/worktrees`).map(({ name }) => `${commonDir}/worktrees/${name}`);
  if (look(`${commonDir}/reftable`)) return listTables(git, { root, gitDir, commonDir }, [commonDir, ...linked]);
  // Loose ones first, since git packs a branch before it removes its file.
  const loose = looseIn(commonDir, BRANCHES);
  const checkedOut = (folder: string) =>
    branchOf(textOf(`${folder}/HEAD`)) ??
    (textOf(`${folder}/rebase-merge/head-name`) || textOf(`${folder}/rebase-apply/head-name`));
  const isBare = gitDir !== commonDir && /^\s*bare\s*=\s*true/m.test(textOf(`${commonDir}/config`));
  return {
    head: textOf(`${gitDir}/HEAD`),
    branches: [textOf(`${commonDir}/packed-refs`, branchesOnly), ...loose].join('\n'),
    elsewhere: (isBare ? linked : [commonDir, ...linked]).filter((folder) => folder !== gitDir).map(checkedOut),
    stash: stashIn(textOf(`${commonDir}/logs/refs/stash`), STASH_LINE),
  };
}

const branchesOnly = (text: string): string => text.match(BRANCH_LINE)?.join('\n') ?? '';

const stashIn = (text: string, line: RegExp): Stashed[] =>
  [...text.matchAll(line)].map(([, id = '', time, message = '']) => ({ id, time: Number(time), message }));

const looseIn = (commonDir: string, folder: string): string[] =>
  entriesIn(`${commonDir}/${folder}`).flatMap((entry) => {
    const name = folder + entry.name;
    if (/^\.|\.lock$|\n/.test(entry.name)) return [];
    return entry.isDirectory() ? looseIn(commonDir, `${name}/`) : `${textOf(`${commonDir}/${name}`)} ${name}`;
  });

/** Empty for what is not a regular file. */
function textOf(file: string, keep = (text: string) => text.trimEnd()): string {
  const stats = look(file);
  if (!stats?.isFile()) return '';
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const known = texts.get(file);
  if (known?.stamp === stamp) return known.text;
  if (stats.size > MAX_FILE_BYTES) throw new Error(`${file} is too large to read.`);
  const fd = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const text = keep(readFileSync(fd, 'utf8'));
    // A change within the same tick of the file system's clock would leave the stamp as it is.
    if (Date.now() - stats.ctimeMs > 2000) texts.set(file, { stamp, text });
    return text;
  } finally {
    closeSync(fd);
  }
}

/** Only git reads the reftable format. Each change there adds a new name to a `tables.list`. */
async function listTables(git: Git, checkout: Checkout, folders: string[]): Promise<Listing> {
  const stamp = folders.map((folder) => textOf(`${folder}/reftable/tables.list`)).join('\0');
  const known = tables.get(checkout.gitDir);
  if (known?.stamp === stamp) return known.listing;
  const ask = (...args: string[]) =>
    run({ ...git, signal: AbortSignal.timeout(GIT_TIMEOUT_MS) }, checkout, args, { alsoFine: 1 });
  const [branch, branches, inUse, stash] = await Promise.all([
    ask('symbolic-ref', '--quiet', 'HEAD'),
    ask('for-each-ref', '--format=%(symref)%(objectname) %(refname)', BRANCHES),
    ask('for-each-ref', '--format=%(if)%(worktreepath)%(then)%(refname)%(end)', BRANCHES),
    ask(
      'log',
      '-g',
      '--no-show-signature',
      '--date=unix',
      '--format=%H %gd %gs',
      '--ignore-missing',
      'refs/stash',
      '--',
    ),
  ]);
  const listing = {
    head: branch ? `ref: ${branch}` : await ask('rev-parse', 'HEAD'),
    branches,
    elsewhere: inUse.split('\n'),
    stash: stashIn(stash, /^(\w+) \S*stash@\{(\d+)\} ([^\n]*)/gm).reverse(),
  };
  tables.set(checkout.gitDir, { stamp, listing });
  return listing;
}
