import { existsSync, readdirSync, readlinkSync, rmSync, symlinkSync, watch } from 'node:fs';
import { errnoOf } from '../../shared/domain/errors.ts';
import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { lockNumberOf, lockPath, socketPath } from '../../shared/node/home.ts';
import { sweep } from '../../shared/node/processes/sweep.ts';
import { currentTick, processIdentity } from '../../shared/node/processes/table.ts';
import { drawMarkVariable } from '../../shared/node/secrets.ts';

const GRACE_MS = 1000;

/** One run of a daemon or a runner. */
export interface Holder {
  pid: number;
  identity: string | null;
  markVariable: string;
  since: number;
}

export interface Lock {
  holder: Holder;
  /** Dead daemons, whose processes may be left. */
  predecessors: Holder[];
  forgetPredecessors(): void;
}

/**
 * Makes this process the home's one daemon, or gives null if another is. Replacing a stale lock would be a race, so
 * locks are numbered instead: the highest counts, and only one process can create the next.
 */
export function lockHome(home: string): Lock | null {
  const numbers = () => readdirSync(home).flatMap((name) => lockNumberOf(name) ?? []);
  const older = numbers();
  const next = Math.max(0, ...older) + 1;
  const predecessors = older.flatMap((number) => readHolder(lockPath(home, number)) ?? []);
  if (predecessors.some(({ pid, identity }) => identity !== null && processIdentity(pid) === identity)) return null;

  const holder: Holder = {
    pid: process.pid,
    identity: processIdentity(process.pid),
    markVariable: drawMarkVariable(),
    since: currentTick(),
  };
  try {
    // A link gets its name and its content in one step.
    symlinkSync(JSON.stringify(holder), lockPath(home, next));
  } catch (error) {
    if (errnoOf(error) === 'EEXIST') return null;
    throw error;
  }
  if (numbers().some((number) => number > next)) {
    rmSync(lockPath(home, next), { force: true });
    return null;
  }
  return {
    holder,
    predecessors,
    forgetPredecessors: () => older.forEach((number) => rmSync(lockPath(home, number), { force: true })),
  };
}

function readHolder(path: string): Holder | undefined {
  try {
    const holder: Holder = JSON.parse(readlinkSync(path));
    return holder.markVariable.startsWith(MARK_PREFIX) ? holder : undefined;
  } catch {
    return undefined;
  }
}

/** A daemon whose socket is deleted could never be reached or stopped again. */
export function watchHome(home: string, onUnreachable: () => void): void {
  try {
    watch(home, () => existsSync(socketPath(home)) || onUnreachable()).on('error', () => {});
  } catch {
    // The system has no watches left, which is no reason not to serve.
  }
}

/** Ends every process that carries a dead daemon's mark. */
export const sweepAfter = ({ markVariable, since }: Pick<Holder, 'markVariable' | 'since'>): Promise<void> =>
  sweep({ mark: { variable: markVariable, value: '' }, groups: new Set(), since }, { graceMs: GRACE_MS });
