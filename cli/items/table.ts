import { MAX_SWARM_ITEMS } from '../../shared/domain/swarm.ts';
import { findHeader } from './header.ts';
import { oddRows } from './odd-rows.ts';
import { ItemsError, listed, matchFields, type ParsedItem } from './parse.ts';
import { MAX_COLUMNS, parseRows, type Row } from './rows.ts';

/** The rows under the header, as records. */
export function* tableItems(
  text: string,
  delimiters: string[],
  fields: string[],
  warn: (message: string) => void,
): Generator<ParsedItem> {
  const header = findHeader(text, delimiters, fields);
  if (!header) return;
  const matches = matchFields(header.cells, fields, `Line ${header.line}`);
  const lastNamed = matches.findLastIndex((names) => names.length > 0);
  if (lastNamed < 0) {
    warn(
      `Line ${header.line} is taken as the header (${listed(header.cells)}). If there is none, give --format lines.`,
    );
  }
  const columns = columnNames(header.cells, matches);
  const isHeader = ({ cells }: Row) => columns.length > 1 && header.cells.every((name, at) => name === cells[at]);
  // Files that were joined repeat their header, at worst before every row.
  const rows = parseRows(text, header.delimiter, header.line, 2 * (MAX_SWARM_ITEMS + 1)).slice(1);
  const data = rows.filter((row) => !isHeader(row));
  for (const row of data) {
    if (row.cells.length > MAX_COLUMNS)
      throw new ItemsError(`Line ${row.line} has more than ${MAX_COLUMNS} cells. Remove columns.`);
    checkWidth(row, header, lastNamed);
    const cells = columns.flatMap((names, at) =>
      header.cells[at] || row.cells[at] ? names.map((name) => [name, row.cells[at] ?? '']) : [],
    );
    yield { item: Object.fromEntries(cells), location: `Line ${row.line}` };
  }
  if (rows.length > 2 * MAX_SWARM_ITEMS) throw new ItemsError('Most rows repeat the header. Remove them.');
  for (const warning of oddRows(data)) warn(warning);
}

/** The template's spelling where it has one. A column with no name of its own is called by its number. */
function columnNames(names: string[], matches: string[][]): string[][] {
  const taken = new Set(['', ...matches.flat()]);
  return names.map((name, at) => {
    if (matches[at]?.length) return matches[at];
    const unique = taken.has(name) ? `column ${at + 1}` : name;
    taken.add(unique);
    return [unique];
  });
}

/** Empty cells at the end of a row may be left out, or be too many. A lone cell is more likely a note than an item. */
function checkWidth({ cells, line }: Row, header: Row, lastNamed: number): void {
  const width = header.cells.findLastIndex(Boolean) + 1;
  const mismatch = `Line ${line} has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but the header on line ${header.line} has ${width}.`;
  if (cells.slice(width).some(Boolean)) {
    throw new ItemsError(`${mismatch} Put quotes around a cell that holds the delimiter, or name every column.`);
  }
  if (cells.length <= lastNamed || (cells.length === 1 && width > 1)) {
    throw new ItemsError(`${mismatch} Add the missing cells, or remove the line if it is no item.`);
  }
}
