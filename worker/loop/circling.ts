// Detects a model that keeps repeating the same calls and getting the same results.
const LONGEST_CYCLE = 5;
/** A call that takes this long is waiting for something, so it is no repeat. */
const POLLING_MS = 5000;
/** In steps rather than calls, since a step is what costs money. */
const WARN_AFTER = 4;
const STOP_AFTER = 4;

export interface FinishedCall {
  name: string;
  arguments: string;
  result: string;
  ms: number;
}

interface Circling {
  /** Fingerprints of the last steps, newest first. Null is a step that waited, and so repeats no other. */
  recent: (string | null)[];
  /** For each cycle length from 1, how many steps in a row have equalled the one that far back. */
  streaks: number[];
  warned: boolean;
  verdict: 'go' | 'warn' | 'stop';
}

export const NOT_CIRCLING: Circling = { recent: [], streaks: [], warned: false, verdict: 'go' };

export function observeStep(before: Circling, calls: FinishedCall[]): Circling {
  const step = calls.some((call) => call.ms >= POLLING_MS) ? null : calls.map(fingerprint).toSorted().join('\0');
  const streaks = before.recent.map((past, back) =>
    step !== null && past === step ? (before.streaks[back] ?? 0) + 1 : 0,
  );
  // Steps count as repeats only once the whole cycle has run twice.
  const repeats = Math.max(0, ...streaks.map((streak, back) => streak - back));
  const recent = [step, ...before.recent].slice(0, LONGEST_CYCLE);
  if (!before.warned && repeats >= WARN_AFTER) return { recent, streaks, warned: true, verdict: 'warn' };
  return { recent, streaks, warned: before.warned, verdict: repeats >= WARN_AFTER + STOP_AFTER ? 'stop' : 'go' };
}

/** Overlong output is saved under a new name each time, which must not pass for a changed result. */
const SAVED_OUTPUT = /\/output\/\d+-\d+\.txt/g;

const fingerprint = (call: FinishedCall): string =>
  `${call.name}\0${canonical(call.arguments)}\0${call.result.replace(SAVED_OUTPUT, '')}`;

/** Calls that differ only in spacing, key order or `description` are the same call. */
function canonical(json: string): string {
  try {
    const { description, ...args } = JSON.parse(json);
    return JSON.stringify(Object.entries(args).toSorted(([a], [b]) => (a < b ? -1 : 1)));
  } catch {
    return json;
  }
}
