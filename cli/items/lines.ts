import type { Entry } from './entry.ts';

/** The lines that are not blank, trimmed and numbered from 1. One at a time, so that too many are refused early. */
export function* filledLines(text: string): Generator<{ text: string; line: number }> {
  for (let start = 0, line = 1; start < text.length; line++) {
    const newline = text.indexOf('\n', start);
    const end = newline < 0 ? text.length : newline;
    const content = text.slice(start, end).trim();
    if (content) yield { text: content, line };
    start = end + 1;
  }
}

export function* lineEntries(text: string): Generator<Entry> {
  for (const { text: item, line } of filledLines(text)) yield { item, place: `Line ${line}` };
}
