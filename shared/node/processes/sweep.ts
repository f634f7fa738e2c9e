import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessScope } from '../../domain/process-scope.ts';
import { membersOf } from './members.ts';
import { groupExists, sendSignal } from './signal.ts';
import type { ProcessEntry } from './source.ts';
import { scanProcesses, source } from './table.ts';

/** How long a process may ignore SIGKILL or SIGSTOP, as one that waits for a dead network disk does. */
const GIVE_UP_MS = 5000;
const FIRST_POLL_MS = 2;
const LONGEST_POLL_MS = 50;
const IDLE_POLL_MS = 250;

/** A process, or a group if `pid` is negative. */
type Target = Pick<ProcessEntry, 'pid' | 'startTick' | 'state'>;

/** The start tick, by pid, of each process that was signalled. It stays a target when its parent dies. */
type Signalled = Map<number, number>;

interface SweepOptions {
  graceMs: number;
  force?: AbortSignal;
  /** Until this settles, something outside the scope may still start a process in it. */
  starterGone?: Promise<unknown>;
}

/** Ends a scope's processes: SIGTERM, then SIGKILL after the grace or once `force` aborts. Resolves when none is left. */
export async function sweep(scope: ProcessScope, { graceMs, force, starterGone }: SweepOptions): Promise<void> {
  const signalled: Signalled = new Map();
  const graceEnd = performance.now() + graceMs;
  const graceLeft = (): number => (force?.aborted ? 0 : graceEnd - performance.now());

  let mayGrow = starterGone !== undefined;
  const settled = starterGone?.catch(() => {}).then(() => (mayGrow = false));

  while (graceLeft() > 0) {
    const isFinalScan = !mayGrow;
    const targets = await findTargets(scope, signalled);
    if (targets.length === 0 && isFinalScan) return;
    if (targets.length === 0) await settled;
    for (const { pid, startTick, state } of targets) {
      if (signalled.get(pid) !== startTick) sendSignal(pid, 'SIGTERM');
      signalled.set(pid, startTick);
      // A stopped process acts on SIGTERM only once it runs again.
      if (state === 'T') sendSignal(pid, 'SIGCONT');
    }
    await waitForExit(targets, Math.min(LONGEST_POLL_MS, graceLeft()));
  }
  const mayHaveMissed = mayGrow;
  await signalUntilSettled(scope, signalled, 'SIGKILL', () => true);
  if (mayHaveMissed) await settled?.then(() => sweep(scope, { graceMs: 0 }));
}

/** Resolves when a scope's processes have ended by themselves, or `signal` aborts. */
export async function whenGone(scope: ProcessScope, signal: AbortSignal): Promise<void> {
  let pollMs = FIRST_POLL_MS;
  for (let targets = await findTargets(scope); targets.length > 0; targets = await findTargets(scope)) {
    do {
      await sleep(pollMs, null, { ref: false });
      if (signal.aborted) return;
      pollMs = Math.min(pollMs * 1.5, IDLE_POLL_MS);
    } while (targets.some(isAlive));
  }
}

export const isGone = async (scope: ProcessScope): Promise<boolean> => (await findTargets(scope)).length === 0;

const isAlive = (target: Target): boolean => (target.pid < 0 ? groupExists(-target.pid) : source.seemsAlive(target));

/** Polls only these processes, which costs far less than a scan. */
async function waitForExit(targets: Target[], longestMs: number): Promise<void> {
  const end = performance.now() + longestMs;
  while (performance.now() < end && targets.some(isAlive)) await sleep(FIRST_POLL_MS);
}

/** Stops a scope's processes, also those forked meanwhile. */
export async function freeze(scope: ProcessScope): Promise<void> {
  const signalled: Signalled = new Map();
  const mayRun = ({ pid, startTick, state }: Target): boolean =>
    'RSI'.includes(state) || signalled.get(pid) !== startTick;
  await signalUntilSettled(scope, signalled, 'SIGSTOP', mayRun);
}

export async function thaw(scope: ProcessScope): Promise<void> {
  // Children first: a shell that wakes to find its job stopped gives up waiting for it.
  for (const { pid } of (await findTargets(scope)).reverse()) sendSignal(pid, 'SIGCONT');
}

async function signalUntilSettled(
  scope: ProcessScope,
  signalled: Signalled,
  signal: NodeJS.Signals,
  needsSignal: (target: Target) => boolean,
): Promise<void> {
  const giveUpAt = performance.now() + GIVE_UP_MS;
  for (let pollMs = FIRST_POLL_MS; performance.now() < giveUpAt; pollMs = slower(pollMs)) {
    const targets = (await findTargets(scope, signalled)).filter(needsSignal);
    if (targets.length === 0) return;
    // Signalling a group is atomic, so it catches even a process that forks faster than a scan.
    for (const group of scope.groups) sendSignal(-group, signal);
    for (const { pid, startTick } of targets) {
      signalled.set(pid, startTick);
      sendSignal(pid, signal);
    }
    await sleep(pollMs);
  }
}

async function findTargets(scope: ProcessScope, signalled?: Signalled): Promise<Target[]> {
  const table = await scanProcesses(scope.since);
  const members = membersOf(scope, table, signalled);
  // A command that forks without end leaves no room to start `ps`. Its group can still be signalled.
  return table.size > 0 ? members : [...scope.groups].map((group) => ({ pid: -group, startTick: 0, state: '?' }));
}

const slower = (pollMs: number): number => Math.min(pollMs * 1.5, LONGEST_POLL_MS);
