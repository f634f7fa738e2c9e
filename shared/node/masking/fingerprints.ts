// Known secrets are found by two short hashes, in one pass however many there are. So a worker or a runner can mask a
// value without being told it.
import type { Span } from './shapes.ts';

/** `shown` counts the first characters, which only say where the secret stands and are not masked. */
export type Fingerprint = [head: number, whole: number, length: number, shown: number];

/** Each character moves the head's hash by four bits, so it forgets all but the last eight. */
export const HEAD_CHARS = 8;
const MULTIPLIER = 0x9e3779b1;

const nextHead = (hash: number, code: number): number => ((hash << 4) + Math.imul(code, MULTIPLIER)) | 0;
const nextWhole = (hash: number, code: number): number => (Math.imul(hash, MULTIPLIER) + code) | 0;

function fold(text: string, next: (hash: number, code: number) => number): number {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = next(hash, text.charCodeAt(at));
  return hash;
}

/** Of a text of at least `HEAD_CHARS` characters. */
export const fingerprintOf = (text: string, shown: number): Fingerprint => [
  fold(text.slice(0, HEAD_CHARS), nextHead) >>> 16,
  fold(text, nextWhole),
  text.length,
  shown,
];

/** Those of one head and one length. `shift` is the multiplier to the power of that length. */
interface Group {
  shift: number;
  shownByWhole: Map<number, number>;
}

export class Fingerprints {
  readonly #isHead = new Uint8Array(2 ** 16);
  readonly #groups = new Map<number, Map<number, Group>>();

  constructor(fingerprints: Fingerprint[]) {
    for (const [head, whole, length, shown] of fingerprints) {
      const byLength = this.#groups.get(head) ?? new Map<number, Group>();
      const group = byLength.get(length) ?? { shift: power(length), shownByWhole: new Map() };
      group.shownByWhole.set(whole, shown);
      this.#groups.set(head, byLength.set(length, group));
      this.#isHead[head] = 1;
    }
  }

  /** `unfinished` is the first place where a secret may begin that the text ends too soon to hold. */
  findIn(text: string): { spans: Span[]; unfinished: number } {
    const spans: Span[] = [];
    const isHead = this.#isHead;
    let unfinished = text.length;
    let sums: Int32Array | undefined;
    for (let at = 0, hash = 0; at < text.length && this.#groups.size > 0; at++) {
      hash = nextHead(hash, text.charCodeAt(at));
      if (isHead[hash >>> 16] === 0 || at + 1 < HEAD_CHARS) continue;
      const start = at + 1 - HEAD_CHARS;
      sums ??= hashesOfStarts(text);
      for (const [length, { shift, shownByWhole }] of this.#groups.get(hash >>> 16) ?? []) {
        const end = start + length;
        if (end > text.length) unfinished = Math.min(unfinished, start);
        const shown = shownByWhole.get(((sums[end] ?? 0) - Math.imul(sums[start] ?? 0, shift)) | 0);
        if (shown !== undefined && end <= text.length) spans.push({ start: start + shown, end });
      }
    }
    return { spans, unfinished };
  }
}

/** From two of these follows the hash of any part of the text. */
function hashesOfStarts(text: string): Int32Array {
  const sums = new Int32Array(text.length + 1);
  for (let at = 0, hash = 0; at < text.length; at++) sums[at + 1] = hash = nextWhole(hash, text.charCodeAt(at));
  return sums;
}

function power(exponent: number): number {
  let result = 1;
  for (let count = 0; count < exponent; count++) result = Math.imul(result, MULTIPLIER);
  return result;
}
