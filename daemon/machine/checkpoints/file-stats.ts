// The stats of many files as one array of numbers, which passes quickly between threads.
import type { BigIntStats } from 'node:fs';

/** The places of one file's numbers. An entry of git's index begins with the same, in this order. */
export const STAT = { ctime: 0, mtime: 2, device: 4, inode: 5, mode: 6, user: 7, group: 8, size: 9, count: 10 };
export const EXACT = { bigint: true } as const;
const BILLION = 1_000_000_000n;

export type FileStats = Float64Array;

export const newStats = (files: number): FileStats => new Float64Array(files * STAT.count);

/** A time takes two numbers: seconds and nanoseconds. */
export function putStats(all: FileStats, file: number, stats: BigIntStats): FileStats {
  const at = file * STAT.count;
  all[at + STAT.ctime] = Number(stats.ctimeNs / BILLION);
  all[at + STAT.ctime + 1] = Number(stats.ctimeNs % BILLION);
  all[at + STAT.mtime] = Number(stats.mtimeNs / BILLION);
  all[at + STAT.mtime + 1] = Number(stats.mtimeNs % BILLION);
  all[at + STAT.device] = Number(stats.dev);
  all[at + STAT.inode] = Number(stats.ino);
  all[at + STAT.mode] = Number(stats.mode);
  all[at + STAT.user] = Number(stats.uid);
  all[at + STAT.group] = Number(stats.gid);
  all[at + STAT.size] = Number(stats.size);
  return all;
}

export const statAt = (all: FileStats, file: number, place: number): number => all[file * STAT.count + place] as number;

/** Rounded just as in the plain stats that a scan compares it with. */
export const millisecondsAt = (all: FileStats, file: number, place: number): number =>
  statAt(all, file, place) * 1000 + statAt(all, file, place + 1) / 1e6;
