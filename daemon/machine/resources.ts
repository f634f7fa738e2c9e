import { setTimeout as sleep } from 'node:timers/promises';
import type { ProcessScope } from '../../shared/domain/process-scope.ts';
import { membersWith } from '../../shared/node/processes/members.ts';
import type { ProcessEntry, ProcessTable } from '../../shared/node/processes/source.ts';
import { currentTick, scanProcesses, source } from '../../shared/node/processes/table.ts';
import { yielding } from '../../shared/node/yielding.ts';
import type { Resources, ResourceUse } from '../../shared/protocol/api.ts';
import type { Lease } from './hosts/lease.ts';
import { workerPids } from './local-processes.ts';
import type { Processes } from './processes.ts';

const SHARED_FOR_MS = 500;
/** An older sample says little about now. */
const STALE_MS = 5000;
const FIRST_INTERVAL_MS = 250;
const MS_PER_TICK = 10;

interface Sample {
  at: number;
  table: ProcessTable;
  processesOf: Map<string, ProcessEntry[]>;
  ownCpuMs: number;
}

export interface Measured {
  scope: ProcessScope;
  lease?: Lease;
}

/** Gives a function that measures the running turns, each on its own machine. Between its calls nothing runs. */
export function createResourceMeter(
  turns: ReadonlyMap<string, Measured & { processes: Processes }>,
): () => Promise<Resources> {
  const measureHere = createLocalMeter(turns);
  return async () => {
    const asked = [...turns].map(async ([id, { processes }]) => [id, await processes.remote?.measure()] as const);
    const [{ agents, daemon }, answers] = await Promise.all([measureHere(), Promise.all(asked)]);
    const remote = Object.fromEntries(answers.flatMap(([id, use]) => (use ? [[id, use]] : [])));
    return { agents: { ...agents, ...remote }, daemon };
  };
}

export function createLocalMeter(turns: ReadonlyMap<string, Measured>): () => Promise<Resources> {
  let last: Sample | undefined;
  let shared: Promise<Resources> | undefined;

  async function measure(): Promise<Resources> {
    if (!last || performance.now() - last.at > STALE_MS) {
      last = await sample([...turns]);
      await sleep(FIRST_INTERVAL_MS);
    }
    const before = last;
    last = await sample([...turns]);
    return compare(before, last);
  }

  return () => (shared ??= measure().finally(() => void setTimeout(() => (shared = undefined), SHARED_FOR_MS).unref()));
}

async function sample(turns: [id: string, turn: Measured][]): Promise<Sample> {
  const since = turns.reduce((oldest, [, { scope }]) => Math.min(oldest, scope.since), currentTick());
  const table = await scanProcesses(since);
  const { user, system } = process.cpuUsage();
  const taken: Sample = { at: performance.now(), table, processesOf: new Map(), ownCpuMs: (user + system) / 1000 };
  for await (const [id, turn] of yielding(turns)) {
    const processes = membersWith(turn.scope, workerPids(turn.lease), table);
    if (processes.length) taken.processesOf.set(id, processes);
  }
  return taken;
}

function compare(before: Sample, now: Sample): Resources {
  const useOf = (processes: ProcessEntry[], cpuMs: number): ResourceUse => ({
    cpuPercent: Math.round((100 * cpuMs) / (now.at - before.at)),
    memoryBytes: processes.reduce((sum, entry) => sum + entry.residentBytes, 0),
    processes: processes.length,
  });
  const agents = [...now.processesOf].map(([id, processes]) => [
    id,
    useOf(processes, cpuMsSince(before.table, before.processesOf.get(id) ?? [], processes)),
  ]);
  const own = now.table.get(process.pid);
  return { agents: Object.fromEntries(agents), daemon: own ? useOf([own], now.ownCpuMs - before.ownCpuMs) : null };
}

/**
 * The CPU time that a set of processes has used since `earlier` was scanned, when the set was `former`.
 * Where a child that ends hands its whole time to its parent, what it had used by then is taken off again.
 */
export function cpuMsSince(earlier: ProcessTable, former: ProcessEntry[], current: ProcessEntry[]): number {
  const survivors = current.flatMap(({ pid, startTick }) => {
    const then = earlier.get(pid);
    return then?.startTick === startTick ? [then] : [];
  });
  const living = new Set(survivors);
  const formerByPid = new Map(former.map((entry) => [entry.pid, entry]));
  // An orphan's time goes to a process outside the set.
  const hasLivingAncestor = ({ parent }: ProcessEntry): boolean => {
    const above = formerByPid.get(parent);
    return above !== undefined && (living.has(above) || hasLivingAncestor(above));
  };
  const inherited = former.filter((entry) => source.countsChildren && !living.has(entry) && hasLivingAncestor(entry));
  return Math.max(0, ticksOf(current) - ticksOf(survivors) - ticksOf(inherited)) * MS_PER_TICK;
}

const ticksOf = (entries: ProcessEntry[]): number => entries.reduce((sum, { cpuTicks }) => sum + cpuTicks, 0);
