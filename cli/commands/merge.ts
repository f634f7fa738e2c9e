import { currentCaller } from '../../shared/client/caller.ts';
import { counted } from '../../shared/view/numbers.ts';
import { toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';

export default async function merge(
  id: string,
  { markers, json }: { markers?: boolean; json?: boolean },
): Promise<number> {
  const result = await ask('merge', { id, markers, caller: currentCaller() });
  const { merged, files, conflicts, kept } = result;
  if (json) printJson(result);
  else printLines(files);
  for (const conflict of conflicts) {
    for (const file of conflict.files) inform([toned('bad', 'conflict: '), `${file} (${conflict.id})`]);
  }
  for (const path of kept) warn(`${path} is a repository of its own, which cannot be merged, so its worktree is kept.`);

  if (merged.length > 0)
    inform(`Merged ${counted(files.length, 'file')} from ${counted(merged.length, 'agent')}, uncommitted.`);
  else if (conflicts.length === 0) inform('There is nothing left to merge.');
  else inform(`Nothing was merged. To merge and then resolve the conflicts yourself: agentd merge --markers ${id}`);
  return conflicts.length > 0 ? EXIT.failed : EXIT.ok;
}
