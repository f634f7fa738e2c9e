// What `merge` prints, with or without a queue.
import { branchName } from '../../shared/domain/merge-queue.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { MergeResult } from '../../shared/domain/workspace.ts';
import { queueTally } from '../../shared/view/merge-queue.ts';
import { statusLabel } from '../../shared/view/status.ts';
import { dim, toned } from '../../shared/view/text.ts';
import { exitCodeOfAgent } from '../exit-codes.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';

export function printMerge(result: MergeResult, json: boolean | undefined, advice: (id: string) => string): void {
  const { files, conflicts, rejected, kept, saved, skipped, warnings } = result;
  if (json) printJson(result);
  else printLines(files);
  for (const { id, files, reason } of conflicts) {
    for (const file of files) inform([toned('bad', 'conflict: '), `${file} (${id})`]);
    if (reason) inform(dim(`  ${reason}`));
  }
  for (const { id, reason, output } of rejected) {
    inform([toned('bad', 'rejected: '), `${id}. ${reason}`]);
    if (output) inform(dim(`  Its output is in ${output}`));
  }
  for (const path of kept) warn(`${path} is a repository of its own, which cannot be merged, so its worktree is kept.`);
  for (const warning of warnings) warn(warning);
  for (const folder of saved) inform(`Files that git ignores are not merged. They are in ${folder}.`);
  for (const { id, status } of skipped.filter(({ status }) => status !== 'queued'))
    warn(`${id} did not complete (${status}), so it was left out. ${advice(id)}`);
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
