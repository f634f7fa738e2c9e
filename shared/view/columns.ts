// Lays lines out in the cells of a fixed-width font.
import { type Line, printable, type Span, spansOf, textOf, withText } from './text.ts';

/** How many cells a text takes. */
export type Measure = (text: string) => number;

const GAP = 2;

/** Anything but ASCII and the one-cell signs that the views themselves draw with. */
const MAYBE_WIDE = /[^ -~·…│├└█▓░]/;

/** The tables of character widths are slow to load, so they are loaded only for text that needs them. */
export async function measureFor(lines: Line[]): Promise<Measure> {
  const needsTables = lines.some((line) => spansOf(line).some((span) => MAYBE_WIDE.test(textOf(span))));
  return needsTables ? loadMeasure() : (text) => text.length;
}

export async function loadMeasure(): Promise<Measure> {
  const { default: stringWidth } = await import('string-width');
  return (text) => (MAYBE_WIDE.test(text) ? stringWidth(text) : text.length);
}

/** Pads every column but the last to its widest cell. */
export function alignColumns(rows: Line[][], measure: Measure): Span[][] {
  const cells = rows.map((row) => row.map(flatten));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.slice(0, -1).entries()) {
      widths[column] = Math.max(widths[column] ?? 0, widthOf(cell, measure));
    }
  }
  const padded = (cell: Span[], column: number) => [
    ...cell,
    ' '.repeat((widths[column] ?? 0) - widthOf(cell, measure) + GAP),
  ];
  return cells.map((row) => row.flatMap((cell, column) => (column < row.length - 1 ? padded(cell, column) : cell)));
}

/** One row of at most `width` cells, ending in an ellipsis if it was cut. */
export function clip(line: Line, width: number, measure: Measure): Span[] {
  const spans = flatten(line);
  if (widthOf(spans, measure) <= width) return spans;
  const kept: Span[] = [];
  let room = width - 1;
  for (const span of spans) {
    const needed = measure(textOf(span));
    if (needed > room) return [...kept, withText(span, `${startOf(textOf(span), room, measure)}…`)];
    kept.push(span);
    room -= needed;
  }
  return kept;
}

export const widthOf = (spans: Span[], measure: Measure): number =>
  spans.reduce((sum, span) => sum + measure(textOf(span)), 0);

const flatten = (line: Line): Span[] =>
  spansOf(line).map((span) => withText(span, printable(textOf(span)).replace(/[\n\t]/g, ' ')));

function startOf(text: string, width: number, measure: Measure): string {
  if (!MAYBE_WIDE.test(text)) return text.slice(0, Math.max(0, width));
  let room = width;
  for (const { segment, index } of new Intl.Segmenter().segment(text)) {
    room -= measure(segment);
    if (room < 0) return text.slice(0, index);
  }
  return text;
}
