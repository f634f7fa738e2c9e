// All that reads or writes the store. It blocks, so the daemon runs it in a thread: see store.ts.
import { closeSync, fsyncSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { CLOCK_LAG_MS } from '../../../shared/node/file-version.ts';
import { planOf } from '../dependency-plan.ts';
import { type Refs, readRefs } from '../git/refs.ts';
import { look, namesIn, omitted, statOf } from './disk.ts';
import { type Delta, type Edit, type Entry, hasContent, native, toBytes } from './edits.ts';
import { fingerprintOf } from './fingerprint.ts';
import { Indexes, indexNameOf } from './indexes.ts';
import type { Labels } from './labels.ts';
import { type Author, countBlocks, hasMarker, hideMarkers, showMarkers } from './markers.ts';
import { Objects } from './objects.ts';
import type { Listing } from './open-folders.ts';
import { type Snapshot, takeSnapshot } from './snapshot.ts';
import { type Cancelled, type Index, newNode, type Scanned, type ScanOptions, scan } from './scan.ts';
import { absorb, type Baseline, type Moment, supply } from './supply.ts';
import { stampIndex } from './stamp-index.ts';
import { sweep } from './sweep.ts';
import type { Performer } from './thread.ts';
import { findMissing, objectsBetween } from './travel.ts';
import { compareTrees, mayHold, putGitTree } from './trees.ts';
import { discardTemporaries, findMovedOn, writeEdits } from './write.ts';
import { fileWriter } from './write-files.ts';
import { treeWriter } from './write-tree.ts';

export interface Checkpoint extends Scanned {
  refs: Refs | null;
}

/** Each `root` is a real path, as text. Paths below it are byte strings. */
export function operationsOn(home: string) {
  const objects = new Objects(home);
  const indexes = new Indexes(home);
  const writeTree = treeWriter(home, objects);
  const bytesOf = (root: string) => toBytes(root).replace(/\/$/, '');
  const statsOf = (root: string, paths: string[]) => paths.map((path) => statOf(native(`${bytesOf(root)}/${path}`)));
  const scanOf = (root: string, index: Index, options: ScanOptions) =>
    scan(objects, bytesOf(root), index, {
      ...options,
      skipped: [...options.skipped, ...planOf(root).paths.map((path) => `${root}/${path}`)].map(toBytes),
    });

  return {
    /** Null if the folder is too large. */
    checkpoint: (root: string, options: ScanOptions): Promise<Checkpoint | null> =>
      indexes.use(indexNameOf(root), async (index) => {
        const scanned = await scanOf(root, index, options);
        return scanned && { ...scanned, refs: await readRefs(options.git, root) };
      }),
    /** Takes a checkpoint of a worktree, with no limits. One that shares the user's git folder has no fingerprint. */
    fingerprint: (worktree: Checkout, options: ScanOptions) =>
      indexes.use(indexNameOf(worktree.root), async (index) => ({
        checkpoint: ((await scanOf(worktree.root, index, options)) as Scanned).tree,
        fingerprint: worktree.lender ? fingerprintOf(index.top, worktree, options.git.env) : null,
      })),
    compare: (from: string | null, to: string | null) => compareTrees(objects, from, to),
    mayHold: (tree: string, names: string[]) => mayHold(objects, tree, names),
    snapshot: (root: string, checkpoint: string, listing: Listing, since: string | null) =>
      takeSnapshot(objects, toBytes(root), checkpoint, listing, since),
    supply: (root: string, snapshot: Pick<Snapshot, 'tree' | 'whole'>, included: string[]) =>
      supply(objects, toBytes(root), snapshot, included),
    absorb: (baseline: Baseline, before: Moment, after: Moment) => absorb(objects, baseline, before, after),
    /** The paths directly in each of these folders. */
    list: (root: string, folders: string[]) =>
      folders.map((folder) => (namesIn(`${bytesOf(root)}/${folder}`) ?? []).map((name) => `${folder}/${name}`)),
    look: (root: string, paths: string[]) => look(objects, toBytes(root), paths),
    /** What each would be known by if it were omitted. */
    stamp: (root: string, paths: string[]) => statsOf(root, paths).map((stats) => stats && omitted(stats).id),
    changedAt: (root: string, paths: string[]) => statsOf(root, paths).map((stats) => stats?.ctimeMs),

    putDelta: (delta: Delta) => objects.putJson(delta),
    getDeltas: (ids: string[]) => ids.map((id) => objects.getJson(id) as Delta),
    putGitTree: (files: [string, Entry][]) => putGitTree(objects, files),

    countBlocks: (id: string) => countBlocks(objects, id),
    hideMarkers: (id: string) => hideMarkers(objects, id),
    showMarkers: (id: string, labels: Labels, authors: Author[]) => showMarkers(objects, id, labels, authors),
    /** The paths that these edits leave with a conflict marker that bears `label`. */
    findMarked: (edits: Pick<Edit, 'path' | 'after'>[], label: string) =>
      edits
        .filter(({ after }) => after?.kind === 'file' && hasMarker(objects, after.id, label))
        .map(({ path }) => path),

    /** Before files are replaced, both sides must be able to outlast a power cut. */
    flush(delta: string): void {
      const { edits } = objects.getJson(delta) as Delta;
      const entries = edits.flatMap(({ before, after }) => [before, after]).filter(hasContent);
      for (const id of new Set([delta, ...entries.map((entry) => entry.id)])) {
        const fd = openSync(objects.pathOf(id), 'r');
        fsyncSync(fd);
        closeSync(fd);
      }
    },
    discardTemporaries: (root: string, paths: string[]) => discardTemporaries(toBytes(root), paths),
    findMovedOn: (root: string, edits: Edit[]) => findMovedOn(objects, toBytes(root), edits),
    writeEdits: (root: string, edits: Edit[], tag: string) => writeEdits(objects, toBytes(root), edits, tag),

    /** Fills a new folder. Gives `gitIndex`, the content of git's index for it, back with the times of all but `unstamped` files. */
    writeTree: (root: string, tree: string, cancelled: Cancelled, gitIndex?: Uint8Array) =>
      indexes.use(indexNameOf(root), async (index) => {
        const { nodes, written } = await writeTree(bytesOf(root), tree, cancelled);
        index.top = { ...newNode(''), kind: 'folder', children: nodes };
        // Any later change then gives a file another time.
        const waiting = sleep(CLOCK_LAG_MS + 1);
        const unstamped = gitIndex ? stampIndex(gitIndex, written) : Infinity;
        await waiting;
        return { gitIndex, unstamped };
      }),
    ...fileWriter(objects),

    /** Writes one stored file to a new path, private to the user. */
    async copyOut(id: string, path: string): Promise<void> {
      const fd = openSync(path, 'w', 0o600);
      await objects.copyTo(id, fd).finally(() => closeSync(fd));
    },

    objectsBetween: (base: string | null, tree: string) => objectsBetween(objects, base, tree),
    findMissing: (ids: string[]) => findMissing(objects, ids),

    forgetFolder: (root: string) => indexes.drop(indexNameOf(root)),
    saveIndexes: () => indexes.saveAll(),
    sweep: () => sweep(home, objects, indexes),
  };
}

export type Operations = ReturnType<typeof operationsOn>;

/** The operations, wherever they run. */
export type Perform = Performer<Operations>;

export const performerOf =
  (operations: Operations): Perform =>
  async (name, ...args) =>
    (operations[name] as (...args: unknown[]) => never)(...args);
