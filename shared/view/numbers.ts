import type { Usage } from '../domain/usage.ts';

const SCALES = [
  ['G', 1e9],
  ['M', 1e6],
  ['k', 1e3],
] as const;

/** Three digits at most: 950, 41.2k, 3M. Not `Intl`, which takes longer to load than the rest of a command. */
export function formatCount(count: number): string {
  const rounded = Number(count.toPrecision(3));
  const scale = SCALES.find(([, size]) => rounded >= size);
  return scale ? `${Number((rounded / scale[1]).toPrecision(3))}${scale[0]}` : String(rounded);
}

export const formatCost = (cost: number): string => `$${cost.toFixed(cost < 1 ? 4 : 2)}`;

export const formatPercent = (part: number, whole: number): string => `${Math.round((100 * part) / (whole || 1))}%`;

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${formatCount(count)} ${count === 1 ? noun : plural}`;

const AGES = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** `time` is in ISO 8601. */
export function ago(time: string, now: number): string {
  const ms = now - Date.parse(time);
  const age = AGES.find(([, size]) => ms >= size);
  return age ? `${counted(Math.floor(ms / age[1]), age[0])} ago` : 'just now';
}

export function formatUsage({ input, output, cached }: Usage, cost: number | null): string {
  const tokens = `${formatCount(input)} in (${formatPercent(cached, input)} cached), ${formatCount(output)} out`;
  return cost === null ? tokens : `${tokens}, cost ${formatCost(cost)}`;
}

/** Five characters at most, in powers of 1,024: 42M, 1.25G. */
export function formatBytes(bytes: number): string {
  const mebibytes = Math.round(bytes / 2 ** 20);
  return mebibytes < 1000 ? `${mebibytes}M` : `${Number((mebibytes / 1024).toPrecision(3))}G`;
}
