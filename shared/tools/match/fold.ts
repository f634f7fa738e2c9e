// Folding normalizes whitespace and look-alike characters for loose matching. It never joins two words.

const LOOK_ALIKES: [plain: string, others: string][] = [
  ["'", '\u2018\u2019\u201A\u201B\u2032\u02BC'],
  ['"', '\u201C\u201D\u201E\u201F\u2033'],
  ['-', '\u2010\u2011\u2012\u2013\u2014\u2015\u2212'],
  ['...', '\u2026'],
  ['', '\u00AD\u200B\u200E\u200F\u2060'],
];
const PLAIN = new Map(LOOK_ALIKES.flatMap(([plain, others]) => others.split('').map((other) => [other, plain])));
const FOLDED = new RegExp(`\\s{2,}|[^\\S \\n]|[${[...PLAIN.keys()].join('')}]|[^\\s\\p{M}]\\p{M}+`, 'gu');

function foldPiece(piece: string): string {
  if (piece.trim() === '') return piece.includes('\n') ? '\n' : ' ';
  return PLAIN.get(piece) ?? piece.normalize();
}

/** Each run of whitespace becomes one space, or one line end if it has any. */
export const fold = (text: string): string => text.replace(FOLDED, foldPiece);

/** A folded text, with a map between its offsets and the original's. */
export class Folded {
  readonly text: string;
  /** The offsets, here and in the original, of the end of each piece that folding gave another length. */
  readonly #ends = [0];
  readonly #originalEnds = [0];

  constructor(original: string) {
    let lost = 0;
    this.text = original.replace(FOLDED, (piece: string, at: number) => {
      const folded = foldPiece(piece);
      if (folded.length === piece.length) return folded;
      lost += piece.length - folded.length;
      this.#originalEnds.push(at + piece.length);
      this.#ends.push(at + piece.length - lost);
      return folded;
    });
  }

  toOriginal(offset: number): number {
    return translate(offset, this.#ends, this.#originalEnds);
  }

  fromOriginal(offset: number): number {
    return translate(offset, this.#originalEnds, this.#ends);
  }
}

function translate(offset: number, from: number[], to: number[]): number {
  let low = 0;
  for (let high = from.length; high - low > 1; ) {
    const middle = (low + high) >> 1;
    if ((from[middle] ?? 0) <= offset) low = middle;
    else high = middle;
  }
  return Math.min((to[low] ?? 0) + offset - (from[low] ?? 0), to[low + 1] ?? Infinity);
}
