import { type Fingerprint, Fingerprints } from './fingerprints.ts';
import { type Span, shapesIn } from './shapes.ts';

/** What to mask besides the well-known shapes. It holds no secret, so it may travel. */
export interface Masking {
  /** Goes into every mask, so that a mask cannot be used to check a guess. */
  salt: string;
  known: Fingerprint[];
}

export const MASK_START = '[masked:';
const MASK = /\[masked:[0-9a-f]{8}\]/g;

export const masksIn = (text: string): string[] => text.match(MASK) ?? [];

export const replaceMasks = (text: string, replace: (mask: string) => string): string => text.replace(MASK, replace);

/** Puts a mask in place of each secret. One value always gets the same mask, and masking twice changes nothing. */
export class Masker {
  readonly #salt: string;
  readonly #known: Fingerprints;

  constructor({ salt, known }: Masking = { salt: '', known: [] }) {
    this.#salt = salt;
    this.#known = new Fingerprints(known);
  }

  /** In rising order. Secrets that overlap count as one. */
  secretsIn(text: string): Span[] {
    const joined: Span[] = [];
    for (const span of [...this.#known.findIn(text).spans, ...shapesIn(text)].sort((a, b) => a.start - b.start)) {
      const last = joined.at(-1);
      if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
      else joined.push(span);
    }
    return joined;
  }

  /** Where a known secret may begin that goes on after the text. The text's length if none does. */
  unfinishedIn(text: string): number {
    return this.#known.findIn(text).unfinished;
  }

  /** With `latin1`, each character of the secret stands for one byte. */
  maskOf(secret: string, encoding: 'utf8' | 'latin1' = 'utf8'): string {
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256');
    return `${MASK_START}${hash.update(this.#salt).update(secret, encoding).digest('hex').slice(0, 8)}]`;
  }

  readonly mask = (text: string): string => this.withMasks(text, this.secretsIn(text));

  withMasks(text: string, secrets: Span[], encoding?: 'latin1'): string {
    let [masked, at] = ['', 0];
    for (const { start, end } of secrets) {
      masked += text.slice(at, start) + this.maskOf(text.slice(start, end), encoding);
      at = end;
    }
    return masked + text.slice(at);
  }
}
