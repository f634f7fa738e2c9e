import { CsvError, type Options, parse } from 'csv-parse/sync';
import { ItemsError } from './parse.ts';

/** As many as a spreadsheet has. What lies beyond them stays in one cell. */
export const MAX_COLUMNS = 16_384;

export interface Row {
  cells: string[];
  /** Where it begins, from 1. */
  line: number;
}

/** The first `limit` rows that are not blank, from `firstLine` on. */
export function parseRows(
  text: string,
  delimiter: string,
  firstLine: number,
  limit: number,
  more: Options = {},
): Row[] {
  const rows: Row[] = [];
  let next = firstLine;
  let blankLines = 0;
  try {
    parse(withoutBlankEnd(fromLine(text, firstLine), delimiter), {
      delimiter,
      record_delimiter: '\n',
      trim: true,
      relax_column_count: true,
      skip_empty_lines: true,
      ignore_last_delimiters: MAX_COLUMNS + 1,
      on_record(cells, { lines, empty_lines }) {
        const line = next + empty_lines - blankLines;
        if (cells.some((cell) => cell.trim())) rows.push({ cells, line });
        if (rows.length === limit) throw ENOUGH;
        next = firstLine + lines;
        blankLines = empty_lines;
        return null;
      },
      ...more,
    });
  } catch (error) {
    if (error === ENOUGH) return rows;
    if (!(error instanceof CsvError)) throw error;
    // A quote inside a cell, as in 5" disk, is text. Allowing it from the start would hide quotes that never close.
    if (error.code === 'INVALID_OPENING_QUOTE')
      return parseRows(text, delimiter, firstLine, limit, { relax_quotes: true });
    throw new ItemsError(
      `Line ${next + Number(error.empty_lines) - blankLines} has a cell that begins with a quote and does not end with one. ` +
        'Put quotes around the whole cell, and double those inside it.',
    );
  }
  return rows;
}

/** Stops the parser, whose own limit would count blank rows too. */
const ENOUGH = new Error();

function fromLine(text: string, line: number): string {
  let start = 0;
  for (let passed = 1; passed < line; passed++) start = text.indexOf('\n', start) + 1;
  return text.slice(start);
}

/** A spreadsheet may save a million empty rows below the last, which would take seconds to parse. */
function withoutBlankEnd(text: string, delimiter: string): string {
  let last = text.length - 1;
  while (text[last] === delimiter || text[last] === '\n') last--;
  const end = text.indexOf('\n', last + 1);
  return end < 0 ? text : text.slice(0, end);
}
