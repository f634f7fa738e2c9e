import type { Measure } from './columns.ts';
import { type Line, printable, type Span, spansOf, textOf, withText } from './text.ts';

/** The indentation, bars, marks and bullets that a line begins with. Its later rows stand clear of them. */
const LEAD = /^(?: {1,8}|[│└>●•·■] |\d{1,4}\. ){0,12}/;

/** Created on first use, since it would slow the start of every command. */
let segmenter: Intl.Segmenter | undefined;
const knownCells = new Map<string, number>();

/** What a reader takes for single characters. In pieces, since the segmenter's time grows with the square of its text. */
export function* graphemes(text: string): Generator<string> {
  if (/^[ -~]*$/.test(text)) return yield* text;
  segmenter ??= new Intl.Segmenter();
  for (let at = 0; at < text.length; ) {
    const found = Array.from(segmenter.segment(text.slice(at, at + 256)), ({ segment }) => segment);
    if (at + 256 < text.length && found.length > 2) found.length -= 2;
    for (const grapheme of found) {
      at += grapheme.length;
      yield grapheme;
    }
  }
}

/** Measuring is slow, and text without spaces repeats the same few thousand characters. */
function cellsOf(grapheme: string, measure: Measure): number {
  if (grapheme.length > 1) return measure(grapheme);
  const cells = knownCells.get(grapheme) ?? measure(grapheme);
  knownCells.set(grapheme, cells);
  return cells;
}

/** A line as rows of at most `width` cells, broken between words where it can be. */
export function wrap(line: Line, width: number, measure: Measure): Span[][] {
  const spans = spansOf(line).map((span) =>
    withText(span, printable(textOf(span)).replaceAll('\t', '    ').replaceAll('\n', ' ')),
  );
  const whole = spans.map(textOf).join('');
  if (whole.length <= width && measure(whole) <= width) return [spans];
  const lead = (LEAD.exec(whole)?.[0] ?? '').slice(0, width / 2).replace(/[^│]/g, ' ');

  let row: Span[] = [];
  let used = 0;
  const rows = [row];
  function breakRow() {
    row = [{ text: lead, tone: 'dim' }];
    used = lead.length;
    rows.push(row);
  }
  for (const span of spans) {
    let text = '';
    const add = (piece: string, cells: number) => {
      if (used + cells > width && used > lead.length) {
        if (piece.startsWith(' ')) return void (used = width);
        row.push(withText(span, text));
        text = '';
        breakRow();
      }
      text += piece;
      used += cells;
    };
    for (const word of textOf(span).match(/ |[^ ]+/g) ?? []) {
      const cells = word.length > width ? Infinity : measure(word);
      if (cells <= width - lead.length) add(word, cells);
      else for (const grapheme of graphemes(word)) add(grapheme, cellsOf(grapheme, measure));
    }
    row.push(withText(span, text));
  }
  return rows;
}
