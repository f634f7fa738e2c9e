// What processes cost, read from /proc.
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readProcFile, readStat } from '../../shared/node/processes/proc.ts';

const TICKS_PER_SECOND = 100;
const SAMPLE_EVERY_MS = 100;

/** Aborted by Ctrl-C, so that a measurement fails and cleans up. */
export const interrupted = new AbortController();

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
export const median = (values: number[]): number => percentile(values, 0.5);
export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export async function repeat<T>(count: number, action: (round: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (const round of upTo(count)) results.push(await action(round));
  return results;
}

export async function timed(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export async function until(condition: () => unknown, seconds = 120): Promise<void> {
  for (const end = Date.now() + seconds * 1000; !(await condition()); await sleep(10)) {
    interrupted.signal.throwIfAborted();
    if (Date.now() > end) throw new Error(`Waited in vain for ${condition.toString()}`);
  }
}

/** Its own, or that of all its descendants that have ended and been waited for. */
export function cpuSeconds(pid: number, whose: 'own' | 'children'): number {
  const fields = (readProcFile(`${pid}/stat`) ?? '').split(') ').at(-1)?.split(' ') ?? [];
  const first = whose === 'own' ? 11 : 13;
  return sum(fields.slice(first, first + 2).map(Number)) / TICKS_PER_SECOND;
}

const mebibytes = (file: string, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(readProcFile(file) ?? '')?.[1] ?? 0) / 1024;

export const pss = (pid: number): number => mebibytes(`${pid}/smaps_rollup`, 'Pss');
export const rss = (pid: number): number => mebibytes(`${pid}/status`, 'VmRSS');
export const peakRss = (pid: number): number => mebibytes(`${pid}/status`, 'VmHWM');
export const descriptors = (pid: number): number => readdirSync(`/proc/${pid}/fd`).length;

export function descendants(root: number): number[] {
  const all = readdirSync('/proc').flatMap((name) => (Number(name) && readStat(Number(name))) || []);
  const family = [root];
  for (const pid of family) family.push(...all.filter(({ parent }) => parent === pid).map((child) => child.pid));
  return family.slice(1);
}

/** Orphans too, which `descendants` cannot see. */
export const processesWith = (variable: string): number[] =>
  readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid && readProcFile(`${pid}/environ`)?.split('\0').includes(variable));

/** The highest reading while `work` runs. */
export async function peakOf(read: () => number, work: Promise<unknown>): Promise<number> {
  let peak = read();
  const timer = setInterval(() => (peak = Math.max(peak, read())), SAMPLE_EVERY_MS);
  await work.finally(() => clearInterval(timer));
  return peak;
}
