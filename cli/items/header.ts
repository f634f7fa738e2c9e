// Finds a table's header, and with it the delimiter.
import { FIELD_ADVICE, folded, ItemsError, lacks, listed } from './parse.ts';
import { parseRows, type Row } from './rows.ts';

const MAX_HEADER_ROW = 100;
const SAMPLE_CHARS = 1_000_000;

/** Occurs in no text. In a table of one column, commas and semicolons belong to the cells. */
const NO_DELIMITER = '\0';

interface Header extends Row {
  delimiter: string;
}

/** The first row that holds every field. `item` need not be a column, since it also means the whole row. */
export function findHeader(text: string, delimiters: string[], fields: string[]): Header | undefined {
  const samples = [...delimiters, NO_DELIMITER].map((delimiter) => sampleOf(text, delimiter));
  const required = fields.filter((field) => field !== 'item');
  const header = headerWith(samples, fields) ?? headerWith(samples, required);
  if (header) return header;

  const held = (row: Row) => required.filter((field) => holds(row, field)).length;
  const likeliest = headerWith(samples, []);
  const nearest = likeliest && samples.flat().reduce((best, row) => (held(row) > held(best) ? row : best), likeliest);
  if (!nearest) return undefined;
  const missing = required.find((field) => !holds(nearest, field)) ?? '';
  throw new ItemsError(
    `The header ${lacks(missing)}. Line ${nearest.line} has ${listed(nearest.cells)}. ${FIELD_ADVICE}`,
  );
}

/** With the wrong delimiter quotes make no sense, so faults are left for the real reading to report. */
function sampleOf(text: string, delimiter: string): Header[] {
  const lenient = { relax_quotes: true, skip_records_with_error: true, trim: false, ltrim: true };
  const rows = parseRows(text.slice(0, SAMPLE_CHARS), delimiter, 1, MAX_HEADER_ROW, lenient);
  return rows.map((row) => ({ ...row, cells: row.cells.map((cell) => cell.trim()), delimiter }));
}

/** Where several delimiters give a header, the right one gives the most rows of its width. */
function headerWith(samples: Header[][], fields: string[]): Header | undefined {
  const holdsAll = (row: Row) => fields.every((field) => holds(row, field));
  const candidates = samples.flatMap((rows) => {
    const header =
      rows.find((row) => holdsAll(row) && row.cells.filter(Boolean).length > 1) ??
      rows.find((row) => holdsAll(row) && row.cells.length > 1);
    return header ? [{ header, fit: rows.filter(({ cells }) => cells.length === header.cells.length).length }] : [];
  });
  return candidates.toSorted((a, b) => b.fit - a.fit)[0]?.header ?? samples.at(-1)?.find(holdsAll);
}

function holds({ cells }: Row, field: string): boolean {
  const wanted = folded(field);
  return cells.some((cell) => folded(cell) === wanted);
}
