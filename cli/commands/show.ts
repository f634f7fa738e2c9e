import { detailRows } from '../../shared/view/details.ts';
import { dim } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { printJson, printLines, printTable } from '../terminal/output.ts';

export default async function show(id: string, { json }: { json?: boolean }): Promise<void> {
  const record = await ask('show', { id });
  if (json) return printJson(record);
  await printTable(detailRows(record, Date.now()));
  if (record.result) printLines(['', dim(record.partial ? 'Partial result' : 'Result'), record.result.trimEnd()]);
}
