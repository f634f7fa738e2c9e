// A merge's result, as the model that asked for it reads it.
import { unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import type { MergeResult } from '../../../shared/domain/workspace.ts';
import { queueTally } from '../../../shared/view/merge-queue.ts';
import { listFiles } from '../../runtime/tasks.ts';

export const listConflicts = ({ conflicts }: MergeResult, maxChars: number): string =>
  cutMiddle(
    conflicts.map(({ id, files, reason }) => `${id}: ${listFiles(files)}${reason ? `. ${reason}` : ''}`).join('\n'),
    maxChars,
  );

/** `queue` is the record of the merge queue, if there was one. */
export function reportOnMerge(result: MergeResult, maxChars: number, queue?: AgentRecord): string {
  const { merged, files, rejected, kept, saved, skipped, warnings } = result;
  const conflicts = listConflicts(result, maxChars / 3);
  const rejections = rejected.map(({ id, reason, output }) => `${id}: ${reason}${output ? ` See ${output}` : ''}`);
  const changed = `Changed files: ${listFiles(files) || 'none'}.`;
  const lines = [
    queue
      ? `${queueTally(queue)}. ${changed}`
      : merged.length > 0
        ? `Merged. ${changed}`
        : 'There is nothing left to merge.',
    queue?.reason !== 'members' && queue?.error,
    conflicts && `${queue ? 'Left in their worktrees, with conflicts' : 'Resolve the conflicts in'}:\n${conflicts}`,
    rejected.length > 0 && `Left in their worktrees:\n${cutMiddle(rejections.join('\n'), maxChars / 3)}`,
    queue?.queue?.repair === 0 &&
      [...result.conflicts, ...rejected].some(({ isRepairable }) => isRepairable) &&
      'To send them back to their agents, call it again with repair=1.',
    skipped.length > 0 &&
      `Not merged, since they did not complete: ${listFiles(skipped.map((each) => `${each.id} (${each.status})`))}. Resume them, or merge one by its own id.`,
    saved.length > 0 && `Files that git ignores were not merged, and are in: ${listFiles(saved)}.`,
    kept.length > 0 && `Not merged, since they are repositories of their own: ${listFiles(kept)}.`,
    cutMiddle([...warnings, ...(queue?.notes ?? [])].join('\n'), maxChars / 4),
  ];
  return unframed(lines.filter(Boolean).join('\n'));
}
