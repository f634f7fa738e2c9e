// Shares out what has changed between two checkpoints among the calls that ran in between, and records it.
import { dirname, join } from 'node:path';
import { CLOCK_LAG_MS } from '../../../shared/node/file-version.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { type Delta, type Edit, fileEdits, toText } from '../../machine/checkpoints/edits.ts';
import type { Author } from '../../machine/checkpoints/unfinished.ts';
import type { Services } from '../../runtime/turn.ts';
import { type Activity, blameAmong } from './blame.ts';
import { findOverlap, tellOfOverlap, witness } from './overlaps.ts';
import { isEmpty, recordChanges } from './record.ts';

export interface Interval {
  root: string;
  activities: Activity[];
  /** Absolute paths at which agents of other workspaces have worked. */
  foreign: string[];
  /** A checkpoint has failed, so it may have gone on long after the calls. */
  isOverdue: boolean;
  /** When the earlier scan began, if scans are slow enough for a person to save a file during one. */
  slowScanAt?: number;
}

export async function attribute(services: Services, interval: Interval, { edits, moves }: Delta): Promise<void> {
  if (isEmpty({ edits, moves })) return;
  const { root, activities, isOverdue } = interval;
  const blame = await blameAmong(activities, root);
  const doubtful = await findDoubtful(services, interval, edits);

  const times = activities.some(({ program }) => program) ? await timesOf(services, root, edits) : undefined;

  const shares = new Map<string, { authors: Author[]; delta: Delta; isUnsure?: true }>();
  function shareOf(edit?: Edit): Delta {
    const path = edit ? toText(edit.path) : null;
    const all = blame(path).suspects.map((suspect) =>
      accountOf(suspect, path && join(root, path), edit && times?.get(edit)),
    );
    const suspects = all.some(({ isOwn }) => isOwn) ? all.filter(({ isOwn }) => isOwn) : all;
    const isDoubtful =
      (edit && doubtful.has(edit)) || suspects.some(({ isOwn, isBackground }) => !isOwn || isBackground);
    const isUnsure = isDoubtful || isOverdue || undefined;
    const key = [isUnsure, ...suspects.flatMap(({ id, step }) => [id, step])].join();
    const share = shares.get(key) ?? { authors: suspects, delta: { edits: [], moves: [] }, isUnsure };
    shares.set(key, share);
    return share.delta;
  }
  for (const edit of edits) shareOf(edit).edits.push(edit);
  if (moves.length > 0) shareOf().moves = moves;
  for (const { authors, delta, isUnsure } of shares.values())
    await recordChanges(services, authors, root, delta, { isUnsure });

  for (const edit of fileEdits(edits)) {
    const blamed = blame(toText(edit.path));
    const overlap = findOverlap(edit, blamed);
    if (overlap) await tellOfOverlap(root, overlap);
    if (activities.length > 1) witness(activities, edit.path, blamed.writers);
  }
}

/** An external agent's program runs through many steps, and between them. */
function accountOf({ id, moments, program, isBackground }: Activity, path: string | null, time: number | undefined) {
  const { step, isOwn } = program?.account(path ?? undefined, time) ?? { isOwn: true };
  const own = step === undefined ? {} : { [id]: { turn: moments[id]?.turn ?? 0, step } };
  return { id, moments: { ...moments, ...own }, step, isOwn, isBackground };
}

/** When each was changed. For what is gone, that is when the nearest folder above it was. */
async function timesOf({ store }: Services, root: string, edits: Edit[]): Promise<Map<Edit, number | undefined>> {
  const upFrom = (path: string): string[] => (path === dirname(path) ? [path] : [path, ...upFrom(dirname(path))]);
  const paths = [...new Set(edits.flatMap(({ path }) => upFrom(path)))];
  const times = new Map((await store.perform('changedAt', root, paths)).map((time, place) => [paths[place], time]));
  return new Map(
    edits.map((edit) => [
      edit,
      upFrom(edit.path)
        .map((path) => times.get(path))
        .find(Boolean),
    ]),
  );
}

/** Those in another agent's workspace, and files that were saved just before or after the calls. */
async function findDoubtful({ store }: Services, interval: Interval, edits: Edit[]): Promise<Set<Edit>> {
  const { root, activities, foreign, slowScanAt } = interval;
  const doubtful = new Set(
    edits.filter(({ path }) => foreign.some((place) => isInside(place, join(root, toText(path))))),
  );
  if (slowScanAt === undefined) return doubtful;
  const firstStart = Math.min(...activities.map(({ startedAt = 0 }) => startedAt));
  const lastEnd = Math.max(...activities.map(({ endedAt = Infinity }) => endedAt));
  const files = fileEdits(edits);
  const paths = files.map(({ path }) => path);
  const times = await store.perform('changedAt', root, paths);
  for (const [place, edit] of files.entries()) {
    const time = Math.floor(times[place] ?? 0);
    if (time > lastEnd || (time >= slowScanAt && time < firstStart - CLOCK_LAG_MS)) doubtful.add(edit);
  }
  return doubtful;
}
