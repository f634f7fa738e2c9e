// Three-way merges of files that both sides have changed. Git does them, in the store, with the folder's attributes.
import { PassThrough } from 'node:stream';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { entriesOf, type Git, run, terminatedBy } from '../git/run.ts';
import { type Entry, hasContent, toBytes, toText } from './edits.ts';
import { LABELS, type Labels, withLabels } from './labels.ts';
import type { Author } from './markers.ts';
import type { Store } from './store.ts';

const SIDES = ['base', 'ours', 'theirs'] as const;

/** A path, and the file or link that each side has there. */
export type Sides = { path: string } & Partial<Record<(typeof SIDES)[number], Entry | null>>;

export interface MergedContents {
  /** With conflict markers where there can be any. A path that is missing has been deleted. */
  contents: Map<string, Entry>;
  conflicts: string[];
  /** By its new path, the old path of each file that a side has renamed. */
  renames: Map<string, string>;
}

/** For markers that someone will read. */
export interface Marking {
  labels: Labels;
  /** By path. */
  authors: Map<string, Author[]>;
}

export async function mergeContents(
  store: Store,
  git: Git,
  root: string,
  all: Sides[],
  marking?: Marking,
): Promise<MergedContents> {
  const contents = new Map<string, Entry>();
  for (const sides of await withConversions(store, git, root, all)) {
    const merged = await mergeConverted(store, git, root, sides);
    if (merged) contents.set(sides.path, merged);
  }
  const rest = all.filter(({ path }) => !contents.has(path));
  const plain = await mergeTrees(store, git, root, rest);
  const merged = marking ? await withFlatMarkers(store, git, root, rest, plain, marking) : plain;
  return { ...merged, contents: new Map([...merged.contents, ...contents]) };
}

/**
 * Merges again, with each block of markers as one line, what has conflicted or may have slipped into a side of a block.
 * Blocks that the base has too may be the file's own text, as in a test of merging, so a clean merge in those stands.
 */
async function withFlatMarkers(
  store: Store,
  git: Git,
  root: string,
  all: Sides[],
  plain: MergedContents,
  { labels, authors }: Marking,
): Promise<MergedContents> {
  const blocksIn = async (entry?: Entry | null) =>
    entry?.kind === 'file' ? store.perform('countBlocks', entry.id) : 0;
  const again = new Set(plain.conflicts);
  for (const { path, base } of all) {
    const blocks = again.has(path) ? 0 : await blocksIn(plain.contents.get(path));
    if (blocks > 0 && blocks > (await blocksIn(base))) again.add(path);
  }
  if (again.size === 0) return plain;

  const hidden = all.map((sides) => ({ ...sides }));
  for (const sides of hidden) {
    for (const side of SIDES) {
      const entry = sides[side];
      if (entry?.kind === 'file') sides[side] = { ...entry, id: await store.perform('hideMarkers', entry.id) };
    }
  }
  const merged = await mergeTrees(store, git, root, hidden);
  // Hiding changes how alike two files are, and so can change what git takes for a rename. Its first answer then stands.
  const isAlike = (path: string) => merged.renames.get(path) === plain.renames.get(path);
  const contents = new Map(plain.contents);
  for (const path of again) {
    const entry = merged.contents.get(path);
    if (entry?.kind !== 'file' || !contents.has(path) || !isAlike(path)) continue;
    contents.set(path, { ...entry, id: await store.perform('showMarkers', entry.id, labels, authors.get(path) ?? []) });
  }
  const conflicts = new Set([...plain.conflicts, ...merged.conflicts.filter((path) => again.has(path))]);
  return { ...plain, contents, conflicts: [...conflicts] };
}

async function mergeTrees(store: Store, git: Git, root: string, all: Sides[]): Promise<MergedContents> {
  const at = store.asCheckout(root);
  // merge-tree takes commits, and finds the base from their parents.
  async function commit(side: (typeof SIDES)[number], ...parent: string[]): Promise<string> {
    const files = all.flatMap(({ path, [side]: entry }): [string, Entry][] =>
      hasContent(entry) ? [[path, entry]] : [],
    );
    const tree = await store.perform('putGitTree', files);
    return run(git, at, ['commit-tree', '--no-gpg-sign', '-m', side, ...parent, tree]);
  }
  const base = await commit('base');
  const commits = await Promise.all([commit('ours', '-p', base), commit('theirs', '-p', base)]);
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', LABELS.ours, LABELS.theirs];
  const output = await withLabels(at, commits, (labelled) =>
    run(git, labelled, args, { alsoFine: 1, encoding: 'latin1' }),
  ).catch((error: unknown) => {
    if (!messageOf(error).includes('usage: git merge-tree')) throw error;
    throw new AgentdError('unavailable', 'Merging a file that both sides have changed needs git 2.38. Upgrade git.');
  });
  const [tree = '', ...conflicting] = entriesOf(output);
  const contents = new Map<string, Entry>();
  for (const row of entriesOf(await run(git, at, ['ls-tree', '-r', '-z', tree], { encoding: 'latin1' }))) {
    const [, mode = '', id = '', path = ''] = /^(\d+) blob (\w+)\t(.*)/s.exec(row) ?? [];
    const kind = mode === '120000' ? 'link' : 'file';
    contents.set(path, { kind, id, mode: kind === 'link' ? 0o777 : Number.parseInt(mode, 8) & 0o777 });
  }
  // Where two kinds of thing meet at one path, git renames them after their labels. Ours then stays.
  const conflicts = new Set<string>();
  for (const name of conflicting) {
    const path = name.replace(/~(?:CHECKOUT|AGENT)$/, '');
    conflicts.add(path);
    const ours = path !== name && all.find((sides) => sides.path === path)?.ours;
    if (ours) contents.set(path, ours);
  }
  const renames = new Map<string, string>();
  for (const side of all.some((sides) => !sides.base) ? commits : []) {
    const find = ['diff-tree', '-r', '-z', '--name-status', '--find-renames', '--diff-filter=R', base, side];
    const found = await run(git, at, find, { encoding: 'latin1' });
    for (const [, from = '', to = ''] of found.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)) renames.set(to, from);
  }
  return { contents, conflicts: [...conflicts], renames };
}

/** The files that git stores in another form, such as UTF-16 text or an archive that a filter unpacks. */
async function withConversions(store: Store, git: Git, root: string, all: Sides[]): Promise<Sides[]> {
  // A name that is not UTF-8 cannot be given to git as an argument.
  const files = all.filter(
    (sides) => SIDES.every((side) => sides[side]?.kind === 'file') && toBytes(toText(sides.path)) === sides.path,
  );
  if (files.length === 0) return [];
  const input = terminatedBy(
    '\0',
    files.map(({ path }) => toText(path)),
  );
  const args = ['check-attr', '-z', '--stdin', 'filter', 'working-tree-encoding'];
  const answers = await run(git, store.asCheckout(root), args, { input, encoding: 'latin1' });
  const converted = new Set<string>();
  // The stored form of Git LFS is a pointer, which never merges, and reading one back would call its server.
  for (const [, path = '', value = ''] of answers.matchAll(/([^\0]+)\0[^\0]+\0([^\0]*)\0/g))
    if (!['unspecified', 'unset', 'lfs'].includes(value)) converted.add(path);
  return files.filter(({ path }) => converted.has(path));
}

/** Merges the stored forms, as git would. Null if they conflict, or if converting loses a byte of any side. */
async function mergeConverted(store: Store, git: Git, root: string, sides: Sides): Promise<Entry | null> {
  const path = `--path=${toText(sides.path)}`;
  const convert = async (entry: Entry, read: string[], write: string): Promise<Entry> => {
    const at = store.asCheckout(root);
    return { ...entry, id: await pipeBlob(git, [at, ...read, entry.id], [at, write]) };
  };
  const clean = (entry: Entry) => convert(entry, ['blob'], path);
  const smudge = (entry: Entry) => convert(entry, ['--filters', path], '--no-filters');

  try {
    const stored: Sides = { path: sides.path };
    for (const side of SIDES) {
      const entry = sides[side] as Entry;
      stored[side] = await clean(entry);
      if ((await smudge(stored[side])).id !== entry.id) return null;
    }
    const { contents, conflicts } = await mergeTrees(store, git, root, [stored]);
    const merged = conflicts.length === 0 && contents.get(sides.path);
    return merged ? await smudge(merged) : null;
  } catch {
    // A filter that fails leaves the bytes themselves to be merged.
    git.signal?.throwIfAborted();
    return null;
  }
}

/** Stores a blob of another repository in the form that a checkout there would give it, and gives the new id. */
export const storeFileOf = (store: Store, git: Git, from: Checkout, id: string, path: string): Promise<string> =>
  pipeBlob(git, [from, '--filters', `--path=${toText(path)}`, id], [store.asCheckout(), '--no-filters']);

type End = [at: Checkout, ...args: string[]];

async function pipeBlob(git: Git, [from, ...read]: End, [to, ...write]: End): Promise<string> {
  const content = new PassThrough();
  const [, id] = await Promise.all([
    run(git, from, ['cat-file', ...read], { to: content }).finally(() => content.end()),
    run(git, to, ['hash-object', '-w', '--stdin', ...write], { input: content }).finally(() => content.destroy()),
  ]);
  return id;
}
