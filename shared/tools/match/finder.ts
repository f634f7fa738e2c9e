import { fold, Folded } from './fold.ts';

const WORD = /^[\p{L}\p{N}_]{2}$/u;
const SPACE = /[^\S\n]/;
const PROBE_CHARS = 32;

export interface Span {
  start: number;
  end: number;
}

export interface Scope extends Partial<Span> {
  /** Whether a match must be the first thing on its line. */
  startsLine?: boolean;
}

/** Finds passages in one text, whose line ends are all LF. */
export class Finder {
  readonly text: string;
  #folded: Folded | undefined;

  constructor(text: string) {
    this.text = text;
  }

  *exactly(wanted: string, { start: from, end: to, startsLine }: Scope = {}): Generator<Span> {
    for (const start of occurrences(this.text, wanted, from, to)) {
      if (!startsLine || isEdge(this.text[start - 1])) yield { start, end: start + wanted.length };
    }
  }

  /** Passages that differ from `wanted` at most in look-alikes and in the kind and amount of whitespace. */
  *loosely(wanted: string, { start: from = 0, end: to = this.text.length, startsLine }: Scope = {}): Generator<Span> {
    const needle = fold(wanted).trim();
    if (needle === '') return;
    const lead = wanted.slice(0, wanted.length - wanted.trimStart().length);
    const trail = wanted.slice(wanted.trimEnd().length);
    const folded = (this.#folded ??= new Folded(this.text));
    const { text } = folded;
    for (const at of occurrences(text, needle, folded.fromOriginal(from), folded.fromOriginal(to))) {
      const after = at + needle.length;
      const isFirst = isEdge(text[at - 1]) || (at === 1 && text[0] === ' ');
      const isLast = isEdge(text[after]) || (after === text.length - 1 && text[after] === ' ');
      if (((lead || startsLine) && !isFirst) || (trail && !isLast)) continue;
      if (splitsWord(text, at) || splitsWord(text, after)) continue;
      const [start, end] = [folded.toOriginal(at), folded.toOriginal(after)];
      yield {
        start: isFirst ? Math.max(from, this.#extendStart(start, lead)) : start,
        end: trail ? this.#extendEnd(end, trail) : end,
      };
    }
  }

  /** Extends a match backwards over the indentation, and over as many line ends as `lead` has. */
  #extendStart(start: number, lead: string): number {
    let at = this.#skipSpaces(start - 1, -1) + 1;
    for (let left = lead.split('\n').length - 1; left > 0; left--) {
      const before = this.#skipSpaces(at - 1, -1);
      if (this.text[before] !== '\n') break;
      at = before;
    }
    return at;
  }

  #extendEnd(end: number, trail: string): number {
    let at = this.#skipSpaces(end, 1);
    for (let left = trail.split('\n').length - 1; left > 0; left--) {
      const next = this.#skipSpaces(at, 1);
      if (this.text[next] !== '\n') break;
      at = next + 1;
    }
    return trail.endsWith('\n') ? at : this.#skipSpaces(at, 1);
  }

  #skipSpaces(from: number, step: 1 | -1): number {
    let at = from;
    while (SPACE.test(this.text.charAt(at))) at += step;
    return at;
  }
}

const isEdge = (neighbour: string | undefined): boolean => neighbour === undefined || neighbour === '\n';

const splitsWord = (text: string, at: number): boolean => at > 0 && WORD.test(text.slice(at - 1, at + 1));

export function take<Item>(items: Iterable<Item>, count: number): Item[] {
  const taken: Item[] = [];
  for (const item of items) if (taken.push(item) === count) break;
  return taken;
}

/**
 * Where `needle` starts within `from` and `to`, overlaps included. Knuth-Morris-Pratt, since `indexOf` takes quadratic
 * time for a long needle in a repetitive text.
 */
export function* occurrences(whole: string, needle: string, from = 0, to = whole.length): Generator<number> {
  const text = whole.slice(0, to);
  const borders = new Int32Array(needle.length + 1);
  const advance = (matched: number, code: number): number => {
    while (matched > 0 && needle.charCodeAt(matched) !== code) matched = borders[matched] ?? 0;
    return needle.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) borders[at + 1] = advance(borders[at] ?? 0, needle.charCodeAt(at));

  const probe = needle.slice(0, PROBE_CHARS);
  for (let at = from, matched = 0; at < text.length; at++) {
    if (matched === 0) at = text.indexOf(probe, at);
    if (at === -1) return;
    matched = advance(matched, text.charCodeAt(at));
    if (matched === needle.length) yield at + 1 - matched;
  }
}
