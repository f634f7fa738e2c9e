// Processes, as /proc shows them. A process can end at any moment, so every read may come back empty.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { markFinder, type ProcessEntry, type ProcessSource, type ProcessTable } from './source.ts';

/** How long a scan keeps the event loop before it lets others run. */
const SLICE_MS = 10;
/** By this age a forked process has called exec, so its marks are final and can be cached. */
const STABLE_AFTER_TICKS = 300;
const MAX_PASSES = 8;
const EXITING_OR_KERNEL_FLAGS = 0x4 | 0x20_0000;

interface ProcessStat extends Omit<ProcessEntry, 'marks'> {
  /** False only where there is certainly no environment to read. */
  mayHaveEnvironment: boolean;
}

const marksIn = markFinder('\0');
let cachedMarks = new Map<string, string[]>();
let pageBytes: number | undefined;

export const procSource: ProcessSource = {
  name: '/proc',
  countsChildren: true,
  currentTick,
  scan,

  read(pid) {
    const stat = readStat(pid);
    return stat ? { ...stat, marks: readMarks(pid) ?? [] } : undefined;
  },

  identity(pid) {
    const stat = readStat(pid);
    return stat && `${readProcFile('sys/kernel/random/boot_id')?.trim()}:${pid}:${stat.startTick}`;
  },

  seemsAlive: ({ pid, startTick }) => readStat(pid)?.startTick === startTick,

  async ownBytes({ pid, residentBytes }) {
    const rollup = await readFile(`/proc/${pid}/smaps_rollup`, 'utf8').catch(() => '');
    const kibibytes = /^Pss:\s+(\d+)/m.exec(rollup)?.[1];
    if (kibibytes) return Number(kibibytes) * 1024;
    return readStat(pid) ? residentBytes : 0;
  },
};

let ownStartTick: number | undefined;

function currentTick(): number {
  // Some sandboxes give every process a start tick of 0.
  if (!(ownStartTick ??= readStat(process.pid)?.startTick)) return 0;
  const seconds = Number.parseFloat(readProcFile('uptime') ?? '0');
  return Math.max(0, Math.floor(seconds * 100) - 1);
}

/** Lists /proc again if a process ended meanwhile, as it may have forked first, or if one was inside an exec. */
async function scan(since: number): Promise<ProcessTable> {
  const table = new Map<number, ProcessEntry>();
  const finished = new Set<number>();
  const [cached, oldBefore] = [cachedMarks, currentTick() - STABLE_AFTER_TICKS];
  cachedMarks = new Map();
  let sliceEnd = performance.now() + SLICE_MS;
  for (let pass = 0, isComplete = false; !isComplete && pass < MAX_PASSES; pass++) {
    if (pass > 1) await sleep(1);
    isComplete = true;
    for (const pid of readdirSync('/proc').map(Number)) {
      if (!pid || finished.has(pid)) continue;
      const stat = readStat(pid);
      const identity = `${pid}:${stat?.startTick}`;
      const isWanted = stat !== null && (cached.has(identity) || (stat.startTick >= since && isThisUsers(pid)));
      const marks = cached.get(identity) ?? (isWanted && stat.mayHaveEnvironment ? readMarks(pid) : []);
      if (isWanted && marks && stat.startTick < oldBefore) cachedMarks.set(identity, marks);
      if (stat) table.set(pid, { ...stat, marks: isWanted ? (marks ?? []) : null });
      else table.delete(pid);
      if (marks) finished.add(pid);
      if (!stat || !marks) isComplete = false;
      if (performance.now() < sliceEnd) continue;
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return table;
}

/** Null for a process that is gone. A zombie counts as gone, unless some of its threads still run. */
export function readStat(pid: number): ProcessStat | null {
  const text = readProcFile(`${pid}/stat`);
  if (!text) return null;
  // The name comes before the last bracket and may hold anything. Fields are numbered as in proc(5).
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const field = (position: number): number => Number(fields[position - 3]);
  const state = fields[0] ?? 'X';
  if (state === 'X' || (state === 'Z' && field(20) <= 1)) return null;
  const isEnvironmentEmpty = field(51) !== 0 && field(50) === field(51);
  pageBytes ??= measurePage();
  return {
    pid,
    state,
    parent: field(4),
    group: field(5),
    session: field(6),
    startTick: field(22),
    residentBytes: field(24) * pageBytes,
    cpuTicks: field(14) + field(15) + field(16) + field(17),
    mayHaveEnvironment: !isEnvironmentEmpty && (field(9) & EXITING_OR_KERNEL_FLAGS) === 0,
  };
}

/** Node does not tell the page size, but gives its own resident size in bytes. */
function measurePage(): number {
  const pages = Number(readProcFile('self/statm')?.split(' ')[1]);
  return 2 ** Math.round(Math.log2(process.memoryUsage.rss() / pages)) || 4096;
}

/** Null when the environment reads as empty, as it does in the middle of an exec. */
function readMarks(pid: number): string[] | null {
  const environment = readProcFile(`${pid}/environ`);
  return environment === '' ? null : marksIn(environment ?? '');
}

function isThisUsers(pid: number): boolean {
  try {
    return statSync(`/proc/${pid}`).uid === process.getuid?.();
  } catch {
    return false;
  }
}

export function readProcFile(path: string): string | null {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return null;
  }
}
