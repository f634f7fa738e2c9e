const LONGEST_CYCLE = 5;
/** A call that takes this long is waiting for something, so it is no repeat. */
const POLLING_MS = 5000;
/** Repeats are counted in steps, each of which is paid for. */
const WARN_AFTER = 4;
const STOP_AFTER = 4;

export interface FinishedCall {
  name: string;
  arguments: string;
  result: string;
  ms: number;
}

export interface Circling {
  /** The last steps, newest first. Null stands for one that equals no other. */
  recent: (string | null)[];
  /** For each cycle length from 1, how many steps in a row have equalled the one that far back. */
  streaks: number[];
  warned: boolean;
  verdict: 'go' | 'warn' | 'stop';
}

export const NOT_CIRCLING: Circling = { recent: [], streaks: [], warned: false, verdict: 'go' };

/** Notices one step, or a cycle of a few, that comes round again with unchanged results. */
export function observeStep(before: Circling, calls: FinishedCall[]): Circling {
  const step = calls.some((call) => call.ms >= POLLING_MS) ? null : calls.map(fingerprint).toSorted().join('\0');
  const streaks = before.recent.map((past, back) =>
    step !== null && past === step ? (before.streaks[back] ?? 0) + 1 : 0,
  );
  // A cycle must have come round whole before its further steps count.
  const repeats = Math.max(0, ...streaks.map((streak, back) => streak - back));
  const recent = [step, ...before.recent].slice(0, LONGEST_CYCLE);
  if (!before.warned && repeats >= WARN_AFTER) return { recent, streaks, warned: true, verdict: 'warn' };
  return { recent, streaks, warned: before.warned, verdict: repeats >= WARN_AFTER + STOP_AFTER ? 'stop' : 'go' };
}

/** Overlong output is saved under a new name each time, which must not pass for a changed result. */
const SAVED_OUTPUT = /\/output\/\d+-\d+\.txt/g;

const fingerprint = (call: FinishedCall): string =>
  `${call.name}\0${canonical(call.arguments)}\0${call.result.replace(SAVED_OUTPUT, '')}`;

/** Spacing, the order of the parameters and a new label for the user make no new call. */
function canonical(json: string): string {
  try {
    const { description, ...args } = JSON.parse(json);
    return JSON.stringify(Object.entries(args).toSorted(([a], [b]) => (a < b ? -1 : 1)));
  } catch {
    return json;
  }
}
