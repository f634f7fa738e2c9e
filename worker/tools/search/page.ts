import { type ToolResult, toolError } from '../../../shared/domain/message.ts';
import { head, oneLine } from '../../../shared/domain/truncate.ts';
import type { Reading } from '../../commands/read-records.ts';

const NOTE_CHARS = 250;
const WARNING_CHARS = 150;

export interface Page {
  rows: string[];
  /** False once a row no longer fits. */
  add(row: string): boolean;
}

/** Collects the rows of a search after the first `skip`, as far as they fit. */
export function newPage({ skip, maxRows, maxChars }: { skip: number; maxRows: number; maxChars: number }): Page {
  const rows: string[] = [];
  let toSkip = skip;
  let charsLeft = maxChars - NOTE_CHARS;
  const add = (row: string): boolean => {
    if (toSkip-- > 0) return true;
    if (rows.length >= maxRows || (rows.length > 0 && row.length > charsLeft)) return false;
    rows.push(head(row, charsLeft));
    charsLeft -= row.length + 1;
    return true;
  };
  return { rows, add };
}

/** The rows, and a note wherever they are not the whole truth. */
export function pageResult({ rows }: Page, reading: Reading, notes: { none: string; more: string }): ToolResult {
  const withNote = (note: string): string => [...rows, `[${note}]`].join('\n');
  if (reading.stopped === 'unwanted') return { content: withNote(notes.more) };
  if (reading.stopped) return toolError(withNote('The search took too long and was stopped. Give a narrower path.'));
  // ripgrep exits with 1 when it finds nothing.
  if (reading.code === 0 || reading.code === 1) return { content: rows.join('\n') || notes.none };
  const cause = reading.stderr || 'ripgrep was killed.';
  if (rows.length === 0) return toolError(`The search found nothing and failed:\n${cause}`);
  return { content: withNote(`Not everything was searched. ${oneLine(cause, WARNING_CHARS)}`) };
}
