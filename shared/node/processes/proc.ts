// Reads single processes from /proc. A process can end at any moment, so every read may come back empty.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { MARK_PREFIX } from '../../domain/process-scope.ts';

export const HAS_PROC = existsSync('/proc/self/stat');

const EXITING_OR_KERNEL_FLAGS = 0x4 | 0x20_0000;
const MARK_ENTRY = new RegExp(`(?<=^|\0)${MARK_PREFIX}[^\0]*`, 'g');

export interface ProcessStat {
  pid: number;
  state: string;
  parent: number;
  group: number;
  session: number;
  startTick: number;
  residentPages: number;
  /** Its own, and those of the children that it has waited for. */
  cpuTicks: number;
  /** False only where there is certainly no environment to read. */
  mayHaveEnvironment: boolean;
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
  return {
    pid,
    state,
    parent: field(4),
    group: field(5),
    session: field(6),
    startTick: field(22),
    residentPages: field(24),
    cpuTicks: field(14) + field(15) + field(16) + field(17),
    mayHaveEnvironment: !isEnvironmentEmpty && (field(9) & EXITING_OR_KERNEL_FLAGS) === 0,
  };
}

/** The `NAME=value` marks in an environment, or null when it reads as empty, as it does in the middle of an exec. */
export function readMarks(pid: number): string[] | null {
  const environment = readProcFile(`${pid}/environ`);
  if (environment === '') return null;
  // Copied, since a slice of a string would keep the whole environment in memory.
  return (environment?.match(MARK_ENTRY) ?? []).map((entry) => Buffer.from(entry).toString());
}

export function isThisUsers(pid: number): boolean {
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
