import { counted } from '../../shared/view/numbers.ts';
import { ask } from '../daemon.ts';
import { inform, printLines } from '../terminal/output.ts';

export default async function rm(ids: string[], { force }: { force?: boolean }): Promise<void> {
  const { removed } = await ask('remove', { ids, force });
  printLines(removed);
  inform(`Removed ${counted(removed.length, 'agent')}.`);
}
