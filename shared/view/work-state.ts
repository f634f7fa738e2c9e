// Where a node's work belongs, when it was done, and what is still open about it.
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isKept } from '../domain/workspace.ts';

const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');

/** The user's own folder, also for work in a worktree. */
export function folderOf({ cwd, worktree }: AgentRecord): string {
  if (!worktree) return cwd;
  const { root, origin } = worktree;
  return `${cwd}/`.startsWith(`${root}/`) ? origin + cwd.slice(root.length) : cwd;
}

/** When it last worked, which is now if it runs. */
export const lastActive = (record: AgentRecord, now: number): number =>
  isRunning(record) ? now : Date.parse(record.endedAt ?? record.startedAt ?? record.createdAt);

/** In local time, and as short as it can be: 14:05, Mar 9 or 2026-03-09. */
export function formatDate(time: number, now: number): string {
  const [date, today] = [new Date(time), new Date(now)];
  const two = (number: number) => `${number}`.padStart(2, '0');
  if (date.toDateString() === today.toDateString()) return `${two(date.getHours())}:${two(date.getMinutes())}`;
  if (date.getFullYear() === today.getFullYear()) return `${MONTHS[date.getMonth()]} ${date.getDate()}`;
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

export const isUnmerged = (record: AgentRecord): boolean =>
  !isRunning(record) && !record.queue && isKept(record.worktree);

/** Its check has not passed, or it waits for a merge and has had no check. */
export const isUnverified = (record: AgentRecord): boolean =>
  record.verified ? !isRunning(record) && !record.verified.passed : isUnmerged(record);

export const marksOf = (record: AgentRecord): string[] => [
  ...(isUnmerged(record) ? ['unmerged'] : []),
  ...(isUnverified(record) ? ['unverified'] : []),
];
