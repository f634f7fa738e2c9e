import type { ProcessEntry, ProcessTable } from './table.ts';

/** /proc counts in hundredths of a second, whatever the kernel's own tick is. */
const MS_PER_TICK = 10;

/**
 * The CPU time that a set of processes has used since `earlier` was scanned, when the set was `former`.
 * A child that ends hands its whole time to its parent, so what it had used by then is taken off again.
 */
export function cpuMsSince(earlier: ProcessTable, former: ProcessEntry[], current: ProcessEntry[]): number {
  const sameThen = current.flatMap(({ pid, startTick }) => {
    const then = earlier.get(pid);
    return then?.startTick === startTick ? [then] : [];
  });
  const living = new Set(sameThen);
  const formerByPid = new Map(former.map((entry) => [entry.pid, entry]));
  // An orphan's time goes to a stranger.
  const hasHeir = ({ parent }: ProcessEntry): boolean => {
    const heir = formerByPid.get(parent);
    return heir !== undefined && (living.has(heir) || hasHeir(heir));
  };
  const inherited = former.filter((entry) => !living.has(entry) && hasHeir(entry));
  return Math.max(0, ticksOf(current) - ticksOf(sameThen) - ticksOf(inherited)) * MS_PER_TICK;
}

const ticksOf = (entries: ProcessEntry[]): number => entries.reduce((sum, { cpuTicks }) => sum + cpuTicks, 0);
