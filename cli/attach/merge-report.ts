// What `merge` prints, with or without a queue.
import { branchName } from '../../shared/domain/merge-queue.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { MergeResult } from '../../shared/domain/workspace.ts';
import { queueTally } from '../../shared/view/merge-queue.ts';
import { statusLabel } from '../../shared/view/status.ts';
import { dim, type Line, toned } from '../../shared/view/text.ts';
import { exitCodeOfAgent } from '../exit-codes.ts';
import { inform, printJson, printLines } from '../terminal/output.ts';

export function printMerge(result: MergeResult, json: boolean | undefined, advice: (id: string) => string): void {
  if (json) printJson(result);
  else printLines(result.files);
  for (const line of mergeRemarks(result, advice)) inform(line);
}

/** What was left out of a merge, and why. */
export function mergeRemarks(result: MergeResult, advice: (id: string) => string): Line[] {
  const { conflicts, rejected, kept, saved, skipped, warnings } = result;
  const warning = (text: string): Line => [toned('warn', 'warning: '), text];
  return [
    ...conflicts.flatMap(({ id, files, reason }) => [
      ...files.map((file) => [toned('bad', 'conflict: '), `${file} (${id})`]),
      ...(reason ? [dim(`  ${reason}`)] : []),
    ]),
    ...rejected.flatMap(({ id, reason, output }) => [
      [toned('bad', 'rejected: '), `${id}. ${reason}`],
      ...(output ? [dim(`  Its output is in ${output}`)] : []),
    ]),
    ...kept.map((path) =>
      warning(`${path} is a repository of its own, which cannot be merged, so its worktree is kept.`),
    ),
    ...warnings.map(warning),
    ...saved.map((folder) => `Files that git ignores are not merged. They are in ${folder}.`),
    ...skipped
      .filter(({ status }) => status !== 'queued')
      .map(({ id, status }) => warning(`${id} did not complete (${status}), so it was left out. ${advice(id)}`)),
  ];
}

/** Gives the exit code. */
export function reportQueue(record: AgentRecord, result: MergeResult, json?: boolean): number {
  const { id, queue, status, reason, error } = record;
  const outcome = { id, status, reason, error, branch: branchName(queue?.target ?? ''), checks: queue?.checks };
  printMerge({ ...result, ...outcome }, json, (member) => `To go on with it: agentd resume ${member}`);
  for (const note of record.notes) inform([dim('note: '), note]);
  if (status !== 'completed' && reason !== 'members') inform([`${id} `, statusLabel(record), `: ${error}`]);
  const isEmpty = status === 'completed' && result.merged.length === 0;
  inform(isEmpty ? 'There is nothing left to merge.' : `${queueTally(record)}.`);

  if (result.commits.length > 0) inform(dim(`To take it back: agentd undo ${id}`));
  const setbacks = [...result.conflicts, ...result.rejected];
  if (queue?.waiting) inform(dim(`To go on: agentd resume ${id}`));
  else if (setbacks.length > 0) inform(dim('What is left keeps its worktree.'));
  if (!queue?.repair && setbacks.some(({ isRepairable }) => isRepairable))
    inform(dim('To have the agents put it right, run the same command with --repair 1.'));
  return exitCodeOfAgent(record);
}
