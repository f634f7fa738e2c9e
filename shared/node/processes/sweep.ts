import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessScope } from '../../domain/process-scope.ts';
import { keyOf, membersOf } from './members.ts';
import { HAS_PROC } from './proc.ts';
import { sendSignal } from './signal.ts';
import { scanProcesses } from './table.ts';

/** How long a process may ignore SIGKILL or SIGSTOP, as one that waits for a dead network disk does. */
const GIVE_UP_MS = 5000;
const FIRST_POLL_MS = 2;
const LONGEST_POLL_MS = 50;

interface Target {
  /** Negative for a group. */
  pid: number;
  key: string;
  canRun: boolean;
}

/** Ends a scope's processes: SIGTERM, then SIGKILL after the grace or once `force` aborts. Resolves when none is left. */
export async function sweep(
  scope: ProcessScope,
  { graceMs, force }: { graceMs: number; force?: AbortSignal },
): Promise<void> {
  const known = new Set<string>();
  const graceEnd = performance.now() + graceMs;
  const graceLeft = (): number => (force?.aborted ? 0 : graceEnd - performance.now());

  for (let pollMs = FIRST_POLL_MS; graceLeft() > 0; pollMs = slower(pollMs)) {
    const targets = await findTargets(scope, known);
    if (targets.length === 0) return;
    for (const { pid, key } of targets) {
      if (known.has(key)) continue;
      known.add(key);
      sendSignal(pid, 'SIGTERM');
      // A stopped process acts on SIGTERM only once it runs again.
      sendSignal(pid, 'SIGCONT');
    }
    await sleep(Math.max(0, Math.min(pollMs, graceLeft())));
  }
  await signalUntilSettled(scope, known, 'SIGKILL', () => true);
}

/** Stops a scope's processes, also those forked meanwhile. */
export async function freeze(scope: ProcessScope): Promise<void> {
  const known = new Set<string>();
  await signalUntilSettled(scope, known, 'SIGSTOP', (target) => target.canRun || !known.has(target.key));
}

export async function thaw(scope: ProcessScope): Promise<void> {
  // Children first: a shell that wakes to find its job stopped gives up waiting for it.
  for (const { pid } of (await findTargets(scope)).reverse()) sendSignal(pid, 'SIGCONT');
}

async function signalUntilSettled(
  scope: ProcessScope,
  known: Set<string>,
  signal: NodeJS.Signals,
  needsSignal: (target: Target) => boolean,
): Promise<void> {
  const giveUpAt = performance.now() + GIVE_UP_MS;
  for (let pollMs = FIRST_POLL_MS; performance.now() < giveUpAt; pollMs = slower(pollMs)) {
    const targets = (await findTargets(scope, known)).filter(needsSignal);
    if (targets.length === 0) return;
    // Signalling a group is atomic, so it catches even a process that forks faster than a scan.
    for (const group of scope.groups) sendSignal(-group, signal);
    for (const { pid, key } of targets) {
      known.add(key);
      sendSignal(pid, signal);
    }
    await sleep(pollMs);
  }
}

/** Without /proc, only the groups can be found. */
async function findTargets(scope: ProcessScope, known?: ReadonlySet<string>): Promise<Target[]> {
  const members = membersOf(scope, await scanProcesses(scope.since), known);
  if (!HAS_PROC) return [...scope.groups].map((group) => ({ pid: -group, key: `${group}`, canRun: false }));
  return members.map((entry) => ({ pid: entry.pid, key: keyOf(entry), canRun: 'RS'.includes(entry.state) }));
}

const slower = (pollMs: number): number => Math.min(pollMs * 1.5, LONGEST_POLL_MS);
