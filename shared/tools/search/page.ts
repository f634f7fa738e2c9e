import { toolError, type ToolResult } from '../../domain/message.ts';
import type { ProgramEnd } from '../../domain/process-scope.ts';
import { head, oneLine } from '../../domain/truncate.ts';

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

/** The rows, with a note if they are incomplete. */
export function pageResult({ rows }: Page, end: ProgramEnd, notes: { none: string; more: string }): ToolResult {
  const withNote = (note: string): string => [...rows, `[${note}]`].join('\n');
  if (end.stopped === 'unwanted') return { content: withNote(notes.more) };
  if (end.stopped) return toolError(withNote('The search took too long and was stopped. Give a narrower path.'));
  // ripgrep exits with 1 when it finds nothing.
  if (end.code === 0 || end.code === 1) return { content: rows.join('\n') || notes.none };
  const cause = end.stderr || 'ripgrep was killed.';
  if (rows.length === 0) return toolError(`The search found nothing and failed:\n${cause}`);
  return { content: withNote(`Not everything was searched. ${oneLine(cause, WARNING_CHARS)}`) };
}
