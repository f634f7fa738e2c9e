import { alignColumns, clip, measureFor } from '../../shared/view/columns.ts';
import type { Line } from '../../shared/view/text.ts';
import { printLines } from './output.ts';

/** Prints aligned columns. With `fit`, rows are cut to the width of the terminal, if there is one. */
export async function printTable(rows: Line[][], { fit = false } = {}): Promise<void> {
  const measure = await measureFor(rows.flat());
  const lines = alignColumns(rows, measure);
  const { columns } = process.stdout;
  printLines(fit && columns ? lines.map((line) => clip(line, columns, measure)) : lines);
}
