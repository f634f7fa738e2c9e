// The parts of an error that help a model correct a failed edit.
import { head } from '../../domain/truncate.ts';
import type { Span } from './finder.ts';
import { fold } from './fold.ts';

const SHOWN_LINES = 12;
const SHOWN_LINE_CHARS = 300;
const MIN_SIMILARITY = 0.3;
export const LISTED_PLACES = 10;

/** "lines 3, 8", for spans in rising order. */
export function linesOf(text: string, spans: Span[]): string {
  let [number, newline] = [1, text.indexOf('\n')];
  const numbers = spans.slice(0, LISTED_PLACES).map(({ start }) => {
    for (; newline !== -1 && newline < start; number++) newline = text.indexOf('\n', newline + 1);
    return number;
  });
  const distinct = [...new Set(numbers)];
  return `${distinct.length > 1 ? 'lines' : 'line'} ${distinct.join(', ')}${spans.length > LISTED_PLACES ? ' and more' : ''}`;
}

/** The numbered lines of `text` that are most like `wanted`, as the end of an error. Empty if none come close. */
export function nearestLines(text: string, wanted: string): string {
  const lines = text.split('\n');
  const quoted = wanted.trim().split('\n');
  const start = mostSimilarWindow(lines, quoted);
  if (start === undefined) return '';
  // For a long passage, show the part where it first differs.
  const differing = quoted.findIndex((line, index) => fold(line).trim() !== fold(lines[start + index] ?? '').trim());
  const skipped = Math.max(0, Math.min(differing - 2, quoted.length - SHOWN_LINES));
  const first = Math.max(0, start + skipped - 1);
  const shown = lines.slice(first, start + skipped + Math.min(quoted.length, SHOWN_LINES) + 1);
  if (shown.at(-1) === '') shown.pop();
  const rows = shown.map((line, index) => {
    return `${first + index + 1}\t${head(line, SHOWN_LINE_CHARS)}${line.length > SHOWN_LINE_CHARS ? '…' : ''}`;
  });
  return ` The nearest lines:\n${rows.join('\n').toWellFormed()}`;
}

/** Long words in pieces, so that a misspelt name still counts for something. */
const piecesOf = (line = ''): string[] => line.toLowerCase().match(/[\p{L}\p{N}]{1,4}/gu) ?? [];

/** Slides a window as tall as `quoted` down the lines, counting the pieces that the two share. */
function mostSimilarWindow(lines: string[], quoted: string[]): number | undefined {
  const wanted = quoted.flatMap((line) => piecesOf(line));
  const missing = new Map<string, number>();
  for (const piece of wanted) missing.set(piece, (missing.get(piece) ?? 0) + 1);
  let [shared, size, bestScore] = [0, 0, 0];
  let best: number | undefined;
  const count = (pieces: string[], step: 1 | -1): void => {
    size += step * pieces.length;
    for (const piece of pieces) {
      const before = missing.get(piece);
      if (before === undefined) continue;
      missing.set(piece, before - step);
      if (Math.max(before, before - step) > 0) shared += step;
    }
  };
  const window: string[][] = [];
  for (const [index, line] of lines.entries()) {
    const slot = index % quoted.length;
    count(window[slot] ?? [], -1);
    count((window[slot] = piecesOf(line)), 1);
    const score = shared / (wanted.length + size);
    if (score <= bestScore || shared < wanted.length * MIN_SIMILARITY) continue;
    [best, bestScore] = [Math.max(0, index + 1 - quoted.length), score];
  }
  return best;
}
