// Hunks come in the file's order, so each is looked for after the one before.
import { oneLine } from '../../domain/truncate.ts';
import type { Hunk } from '../parse-patch.ts';
import type { Splice } from '../files/splice.ts';
import { Finder, type Span } from './finder.ts';
import { linesOf } from './hints.ts';
import { adviceOn, type Change, type Located, locate, spliceAt } from './locate.ts';

interface Placed {
  span: Span;
  found: Located;
}

/** Every line of `text` has a line end. Throws unless each hunk has exactly one place. */
export function placeHunks(text: string, hunks: Hunk[], path: string): { splices: Splice[]; isLoose: boolean } {
  const finder = new Finder(text);
  const refusal = ({ number }: Hunk, why: string) => new Error(`The hunk at line ${number} of the patch ${why}`);
  let start = 0;
  const placed = hunks.map((asked) => {
    const rest = { start, end: text.length };
    let hunk = asked;
    let match = place(finder, hunk, rest);
    if (!match && hunk.anchors.length > 0) {
      const anchor = afterAnchors(finder, hunk.anchors, { start: 0, end: text.length });
      const named = oneLine(hunk.anchors.join(' / '), 100);
      if (!anchor) throw refusal(hunk, `follows "@@ ${named}", which is not in ${path}. ${adviceOn(text, named)}`);
      // Several hunks in one function all name its first line.
      if (anchor.start < start && changeOf(hunk).old) match = place(finder, (hunk = { ...hunk, anchors: [] }), rest);
    }
    if (match) {
      start = match.span.end;
      return { hunk, ...match };
    }
    const { old } = changeOf(hunk);
    const elsewhere = old && locate(finder, changeOf(hunk), 1, { startsLine: true });
    if (old && !elsewhere) throw refusal(hunk, `was not found in ${path}. ${adviceOn(text, old)}`);
    const where = elsewhere ? `matches ${path} at ${linesOf(text, elsewhere.spans)}` : `has no place in ${path}`;
    throw refusal(
      hunk,
      `${where}, but must come after its "@@" line and the hunk before it${hunk.isAtEnd ? ', and end the file' : ''}.`,
    );
  });

  for (const [index, { hunk, span, found }] of placed.entries()) {
    const end = placed[index + 1]?.span.start ?? text.length;
    const next = found.old ? text.indexOf('\n', span.start) + 1 : span.start;
    const second = found.old || hunk.anchors.length > 0 ? place(finder, hunk, { start: next, end }) : undefined;
    if (!second || second.span.start === span.start || (second.found.overlooked && !found.overlooked)) continue;
    throw refusal(
      hunk,
      `matches ${path} more than once: at ${linesOf(text, [span, second.span])}. Add kept lines, or name an earlier line after "@@".`,
    );
  }
  return {
    splices: placed.map(({ span, found }) => spliceAt(text, span, found)),
    isLoose: placed.some(({ found }) => found.overlooked),
  };
}

function changeOf({ lines }: Hunk): Change {
  const without = (sign: string) =>
    lines.map((line) => (line.sign === sign ? '' : `${line.text.toWellFormed()}\n`)).join('');
  return { old: without('+'), replacement: without('-') };
}

function place(finder: Finder, hunk: Hunk, within: Span): Placed | undefined {
  const { text } = finder;
  const anchor = afterAnchors(finder, hunk.anchors, within);
  if (!anchor) return undefined;
  const change = changeOf(hunk);
  if (change.old === '') {
    const at = hunk.anchors.length > 0 && !hunk.isAtEnd ? anchor.end : text.length;
    return { span: { start: at, end: at }, found: { ...change, spans: [], scope: {}, isExact: true } };
  }
  // From the anchor's own line, which a hunk often repeats.
  const start = hunk.isAtEnd ? Math.max(anchor.start, startOfLast(text, change.old)) : anchor.start;
  const before = (end: number) => locate(finder, change, 1, { start, end, startsLine: true });
  const strictest = before(within.end);
  // An anchor means the first place after it, even if a later one fits more exactly.
  const found = (hunk.anchors.length > 0 && strictest && before(strictest.spans[0]?.start ?? start)) || strictest;
  const span = found?.spans[0];
  return span && { span, found };
}

/** The line of the last anchor. One may be only a part of its line. */
function afterAnchors(finder: Finder, anchors: string[], within: Span): Span | undefined {
  const { text } = finder;
  let line = { start: within.start, end: within.start };
  for (const anchor of anchors) {
    const scope = { start: line.end, end: within.end };
    const [whole] = finder.exactly(`${anchor}\n`, { ...scope, startsLine: true });
    const [match] = whole ? [whole] : finder.loosely(anchor.trim(), scope);
    if (!match) return undefined;
    line = { start: text.lastIndexOf('\n', match.start) + 1, end: text.indexOf('\n', match.start) + 1 };
  }
  return line;
}

/** Where the last lines of `text` start that could be `old`, whatever the blank lines between them. */
function startOfLast(text: string, old: string): number {
  const lines = old.split('\n').slice(0, -1);
  const leading = lines.findIndex((line) => line.trim());
  let [withText, blank] = [lines.filter((line) => line.trim()).length, leading === -1 ? lines.length : leading];
  let start = text.length;
  while (start > 0 && withText + blank > 0) {
    const before = start < 2 ? 0 : text.lastIndexOf('\n', start - 2) + 1;
    const hasText = text.slice(before, start).trim() !== '';
    if (withText === 0 && hasText) break;
    if (withText === 0) blank--;
    else if (hasText) withText--;
    start = before;
  }
  return start;
}
