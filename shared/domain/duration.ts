const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const PART = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;

export const DURATION_FORMS = '500ms, 90s, 5m, 1h30m, 7d or a number of seconds';

/** Milliseconds, or undefined for text that is no positive duration. */
export function parseDuration(text: string): number | undefined {
  const spelled = text
    .trim()
    .toLowerCase()
    .replace(/^[\d.]+$/, '$&s');
  if (spelled.replace(PART, '') !== '') return undefined;
  let total = 0;
  for (const [, count, unit] of spelled.matchAll(PART)) total += Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
  return total > 0 && Number.isFinite(total) ? Math.ceil(total) : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const [major, minor] =
    seconds < 3600
      ? [[Math.floor(seconds / 60), 'm'] as const, [seconds % 60, 's'] as const]
      : [[Math.floor(seconds / 3600), 'h'] as const, [Math.floor((seconds % 3600) / 60), 'm'] as const];
  return [major, minor].flatMap(([count, unit]) => (count ? [`${count}${unit}`] : [])).join('');
}
