import { counted } from '../../shared/view/numbers.ts';
import { ask } from '../daemon.ts';
import { inform, printLines } from '../terminal/output.ts';

interface Flags {
  olderThan?: number;
  dryRun?: boolean;
  force?: boolean;
}

export default async function prune({ olderThan, dryRun, force }: Flags): Promise<void> {
  const { removed, unmerged } = await ask('prune', { olderThanMs: olderThan, dryRun, force });
  printLines(removed);
  inform(`${dryRun ? 'Would remove' : 'Removed'} ${counted(removed.length, 'agent')}.`);
  for (const id of unmerged)
    inform(`Kept the run of ${id}, which has unmerged work: "agentd merge ${id}", or --force.`);
}
