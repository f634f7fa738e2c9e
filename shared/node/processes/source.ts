import { MARK_PREFIX } from '../../domain/process-scope.ts';

/** Times are in ticks, which are hundredths of a second. */
export interface ProcessEntry {
  pid: number;
  /** The letter that `ps` shows, such as T for a stopped process. */
  state: string;
  parent: number;
  group: number;
  session: number;
  startTick: number;
  residentBytes: number;
  cpuTicks: number;
  /** As `NAME=value`. Null for a process that was not looked into: another user's, or one older than was asked for. */
  marks: string[] | null;
}

export type ProcessTable = ReadonlyMap<number, ProcessEntry>;

/** Where the table of processes comes from. A zombie counts as gone. */
export interface ProcessSource {
  name: string;
  /** Whether `cpuTicks` takes in the children that a process has waited for. */
  countsChildren: boolean;
  currentTick(): number;
  /** Empty if the processes cannot be listed. One scan runs at a time. */
  scan(since: number): Promise<ProcessTable>;
  /** For looking at a few processes, with their marks, where that is cheaper than a scan. */
  read?(pid: number): ProcessEntry | undefined;
  identity(pid: number): string | null;
  /** Far cheaper than a scan. False once it takes a scan to tell. */
  seemsAlive(entry: Pick<ProcessEntry, 'pid' | 'startTick'>): boolean;
  /** Its memory, with each shared page divided among those that share it, as far as that is known. */
  ownBytes(entry: ProcessEntry): Promise<number>;
}

/** Gives a function that finds the marks in an environment whose entries are divided by `separator`. */
export function markFinder(separator: '\0' | ' '): (environment: string) => string[] {
  const pattern = new RegExp(`(?<=^|${separator})${MARK_PREFIX}[^${separator}]*`, 'g');
  // Copied, since a slice of a string would keep the whole environment in memory.
  return (environment) => (environment.match(pattern) ?? []).map((mark) => Buffer.from(mark).toString());
}
