// Work that a crash would leave half done is noted in a file first. The janitor, or else the next daemon, finishes it.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Moment } from '../../../shared/domain/changes.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import type { NewEvent } from '../../../shared/domain/events.ts';
import { checkpointsPath } from '../../../shared/node/home.ts';
import { makeMoves } from '../git/move-refs.ts';
import { type Git, settingsOf, uninterruptible } from '../git/run.ts';
import { lockHome } from '../lock.ts';
import { deltaBetween } from './delta.ts';
import { type Delta, type Edit, type Entry, editsBetween, hasContent, reversed, toText } from './edits.ts';
import type { Checkpoint, Perform } from './operations.ts';
import type { ScanOptions } from './scan.ts';

const LOCK_POLL_MS = 50;

export interface Author {
  id: string;
  moments: Record<string, Moment>;
}

/** A merge, an undo or a redo. */
export interface Rewrite {
  kind: 'merge' | 'undo' | 'redo';
  id: string;
  order: number;
  parts: { root: string; delta: string }[];
  /** What to write, and to whose journal, once it is done. */
  events: [id: string, event: NewEvent][];
}

export type Unfinished =
  | { kind: 'commands'; root: string; authors: Author[]; from: Checkpoint; options: Omit<ScanOptions, 'git'> }
  | { kind: 'files'; root: string; authors: Author[]; paths: string[]; before: (Entry | null)[] }
  | Rewrite;

/** A rewrite that has a `failure` has been taken back. */
export interface Outcome {
  delta?: Delta;
  failure?: string;
  /** What someone else changed in the middle of a rewrite. */
  movedOn?: string[];
}

interface Note {
  work: Unfinished;
  env: Git['env'];
  outcome?: Outcome;
}

const folderOf = (home: string): string => checkpointsPath(home, 'unfinished');

/** Gives the function to call once the work is in the journal. */
export function noteUnfinished(home: string, git: Git, work: Unfinished): () => void {
  const file = `${folderOf(home)}/${git.mark.variable}-${randomUUID()}.json`;
  const forget = () => rmSync(file, { force: true });
  const note: Note = { work, env: settingsOf(git.env) };
  try {
    mkdirSync(folderOf(home), { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify(note), { mode: 0o600, flush: 'parts' in work });
  } catch (error) {
    forget();
    throw error;
  }
  return forget;
}

/** The notes of one daemon, by its mark, or of all. */
export function findUnfinished(home: string, markVariable = ''): string[] {
  const names = existsSync(folderOf(home)) ? readdirSync(folderOf(home)) : [];
  return names
    .filter((name) => name.startsWith(markVariable) && name.endsWith('.json'))
    .map((name) => `${folderOf(home)}/${name}`);
}

/** The janitor of a dead daemon and the next daemon must not both work on a note. The lock goes with its process. */
export const lockUnfinished = (home: string): boolean => {
  const lock = lockHome(folderOf(home));
  lock?.forgetPredecessors();
  return lock !== null;
};

export async function waitToLockUnfinished(home: string): Promise<void> {
  while (!lockUnfinished(home)) await sleep(LOCK_POLL_MS);
}

/** Rewrites come last, or their changes would be taken for those of a command that was running. */
export function readNotes(files: string[]): [file: string, note: Note][] {
  const notes = files.flatMap((file): [string, Note][] => {
    try {
      return [[file, JSON.parse(readFileSync(file, 'utf8'))]];
    } catch {
      // The crash came while it was being written, and so before its work began.
      rmSync(file, { force: true });
      return [];
    }
  });
  return notes.sort(([, a], [, b]) => Number('parts' in a.work) - Number('parts' in b.work));
}

/** Does nothing twice. */
export async function finish(perform: Perform, mark: Git['mark'], file: string, note: Note): Promise<Outcome> {
  if (note.outcome) return note.outcome;
  const outcome = await outcomeOf(perform, { env: { PATH: process.env.PATH, ...note.env }, mark }, note.work);
  writeFileSync(`${file}.draft`, JSON.stringify({ ...note, outcome }), { mode: 0o600 });
  renameSync(`${file}.draft`, file);
  return outcome;
}

async function outcomeOf(perform: Perform, git: Git, work: Unfinished): Promise<Outcome> {
  if (work.kind === 'files') {
    await perform('discardTemporaries', work.root, work.paths);
    const edits = editsBetween(work.paths, work.before, await perform('look', work.root, work.paths));
    return { delta: { edits, moves: [] } };
  }
  if (work.kind !== 'commands') return carryOut(perform, git, work, { isAfterCrash: true });
  const now = await perform('checkpoint', work.root, { ...work.options, git, isPartial: true });
  return { delta: await deltaBetween(perform, work.root, work.from, now as Checkpoint) };
}

/** All of it or none. Only after a crash does a file that someone else has changed not stop it, since part is done. */
export async function carryOut(
  perform: Perform,
  git: Git,
  rewrite: Rewrite,
  { isAfterCrash = false } = {},
): Promise<Outcome> {
  const deltas = await perform(
    'getDeltas',
    rewrite.parts.map(({ delta }) => delta),
  );
  const parts = rewrite.parts.map(({ root }, place) => ({ root, ...(deltas[place] as Delta) }));
  const write = (root: string, edits: Edit[]) => perform('writeEdits', root, edits, rewrite.order.toString(36));
  const movedOn: string[] = [];
  try {
    for (const { root, edits } of parts)
      movedOn.push(...(await write(root, edits)).map((path) => `${root}/${toText(path)}`));
    if (movedOn[0] && !isAfterCrash) throw new Error(`${movedOn[0]} was changed by someone else just then`);
    for (const { root, edits, moves } of parts) {
      const files = edits.map(({ path, before }) => ({ path, was: hasContent(before) ? before.id : null }));
      const [left] = await makeMoves(uninterruptible(git), root, moves, rewrite.kind === 'undo' ? files : []);
      if (left && rewrite.kind === 'merge') throw new Error(`${left.name} was moved by someone else just then`);
    }
    return { movedOn };
  } catch (error) {
    for (const { root, edits, moves } of parts) {
      await write(root, edits.map(reversed));
      if (moves.length > 0) await makeMoves(uninterruptible(git), root, moves.map(reversed), []).catch(() => {});
    }
    return { failure: messageOf(error) };
  }
}
