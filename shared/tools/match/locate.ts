// The one way in which Edit and apply_patch find the text that a model quotes.
import { lineAt } from '../files/line-ends.ts';
import type { Splice } from '../files/splice.ts';
import { adapt } from './adapt.ts';
import { type Finder, type Scope, type Span, take } from './finder.ts';
import { linesOf, nearestLines } from './hints.ts';
import { isAmbiguous, numberingOf, withoutLineNumbers } from './line-numbers.ts';

export interface Change {
  old: string;
  replacement: string;
}

/** A match. Its `old` and `replacement` have lost their line numbers, if they matched only without them. */
export interface Located extends Change {
  spans: Span[];
  isExact: boolean;
  /** The differences that the match overlooked, in words for the model. */
  overlooked?: string;
  scope: Scope;
}

/** Up to `limit` matches. Tries exact, then loose, then both again without line numbers. */
export function locate(finder: Finder, change: Change, limit: number, scope: Scope = {}): Located | undefined {
  const found = locateAsWritten(finder, change, limit, scope);
  const numbering = found ? undefined : numberingOf(change.old);
  if (!numbering) return found;
  const [old, replacement] = [
    withoutLineNumbers(change.old, numbering),
    withoutLineNumbers(change.replacement, numbering),
  ];
  const numbered = locateAsWritten(finder, { old, replacement }, limit, { ...scope, startsLine: true });
  const isAtItsLine = ({ start }: Span) => lineAt(finder.text, start) === numbering.first;
  if (!numbered || (isAmbiguous(numbering) && !numbered.spans.slice(0, 1).every(isAtItsLine))) return undefined;
  return { ...numbered, overlooked: numbered.overlooked ? `line numbers, ${numbered.overlooked}` : 'line numbers' };
}

function locateAsWritten(finder: Finder, change: Change, limit: number, scope: Scope): Located | undefined {
  const exact = take(finder.exactly(change.old, scope), limit);
  if (exact.some((span) => !missesIndentation(finder.text, span, change)))
    return { ...change, spans: exact, scope, isExact: true };
  const spans = take(finder.loosely(change.old, scope), limit);
  if (spans.length > 0)
    return { ...change, spans, scope, isExact: false, overlooked: 'whitespace and look-alike characters' };
}

/** One line quoted with too little indentation still matches, but the lines added to it would lack that too. */
function missesIndentation(text: string, { start }: Span, { old, replacement }: Change): boolean {
  if (!/^[ \t]+\S/.test(old) || old.trim().includes('\n') || !replacement.trim().includes('\n')) return false;
  return start > 0 && /^[ \t]+$/.test(text.slice(text.lastIndexOf('\n', start - 1) + 1, start));
}

/** Throws if it is unclear how the new lines are to be indented. */
export function spliceAt(text: string, span: Span, { old, replacement, isExact, scope }: Located): Splice {
  const adapted = isExact ? replacement : adapt(text, span, old, replacement, scope.startsLine ?? false);
  if (adapted !== null) return { ...span, text: adapted };
  throw new Error(
    `The text at ${linesOf(text, [span])} is indented otherwise than you quote it, so it is unclear how to indent the new lines. Copy whole lines exactly.${nearestLines(text, old)}`,
  );
}

/** The end of the error for a text that is not there. */
export function adviceOn(text: string, old: string): string {
  if (old.includes('\uFFFD'))
    return 'Read shows bytes that are not UTF-8 as \uFFFD, which cannot be matched: choose text beside them.';
  const numbering = numberingOf(old);
  const nearest = nearestLines(text, numbering ? withoutLineNumbers(old, numbering) : old);
  return nearest
    ? `Copy the text exactly, without line numbers.${nearest}`
    : 'Nothing there is like it. Read the file again.';
}
