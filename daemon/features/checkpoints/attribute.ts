// Shares out what has changed between two checkpoints among the calls that ran in between, and records it.
import { join } from 'node:path';
import { CLOCK_LAG_MS } from '../../../shared/node/file-version.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { type Delta, type Edit, fileEdits, toText } from '../../machine/checkpoints/edits.ts';
import type { Services } from '../../runtime/turn.ts';
import { type Activity, type Blame, blameAmong } from './blame.ts';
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

  const shares = new Map<string, { suspects: Activity[]; delta: Delta; isUnsure?: true }>();
  function shareOf({ suspects }: Blame, isDoubtful = false): Delta {
    const isUnsure = isDoubtful || isOverdue || suspects.some(({ isBackground }) => isBackground) || undefined;
    const key = [isUnsure, ...suspects.map(({ id }) => id)].join();
    const share = shares.get(key) ?? { suspects, delta: { edits: [], moves: [] }, isUnsure };
    shares.set(key, share);
    return share.delta;
  }
  for (const edit of edits) shareOf(blame(toText(edit.path)), doubtful.has(edit)).edits.push(edit);
  if (moves.length > 0) shareOf(blame(null)).moves = moves;
  for (const { suspects, delta, isUnsure } of shares.values())
    await recordChanges(services, suspects, root, delta, { isUnsure });

  for (const edit of fileEdits(edits)) {
    const blamed = blame(toText(edit.path));
    const overlap = findOverlap(edit, blamed);
    if (overlap) await tellOfOverlap(root, overlap);
    if (activities.length > 1) witness(activities, edit.path, blamed.writers);
  }
}

/** Those in another agent's workspace, and files that were saved just before, after or between the calls. */
async function findDoubtful({ store }: Services, interval: Interval, edits: Edit[]): Promise<Set<Edit>> {
  const { root, activities, foreign, slowScanAt } = interval;
  const doubtful = new Set(
    edits.filter(({ path }) => foreign.some((place) => isInside(place, join(root, toText(path))))),
  );
  if (slowScanAt === undefined && !activities.some(({ program }) => program)) return doubtful;
  const firstStart = Math.min(...activities.map(({ startedAt = 0 }) => startedAt));
  const lastEnd = Math.max(...activities.map(({ endedAt = Infinity }) => endedAt));
  const files = fileEdits(edits);
  const paths = files.map(({ path }) => path);
  const times = await store.perform('changedAt', root, paths);
  for (const [place, edit] of files.entries()) {
    const time = Math.floor(times[place] ?? 0);
    const isBetween = time > 0 && activities.every(({ program }) => program && !program.wasAtWork(time));
    const isAround =
      slowScanAt !== undefined && (time > lastEnd || (time >= slowScanAt && time < firstStart - CLOCK_LAG_MS));
    if (isBetween || isAround) doubtful.add(edit);
  }
  return doubtful;
}
