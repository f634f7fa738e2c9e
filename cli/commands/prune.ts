import { counted } from '../../shared/view/numbers.ts';
import { ask } from '../daemon.ts';
import { inform, printLines } from '../terminal/output.ts';

export default async function prune({ olderThan, dryRun }: { olderThan?: number; dryRun?: boolean }): Promise<void> {
  const { removed } = await ask('prune', { olderThanMs: olderThan, dryRun });
  printLines(removed);
  inform(`${dryRun ? 'Would remove' : 'Removed'} ${counted(removed.length, 'agent')}.`);
}
