import type { Masker } from './masker.ts';
import { openKeyIn, shapeStartIn } from './shapes.ts';

/** No secret that is looked for is longer. */
export const LONGEST_SECRET = 16 * 1024;
const LONGEST_KEY_BLOCK = 32 * 1024;
/** Enough for what stands before a secret and shows that it is one. */
const CONTEXT_BYTES = 256;
const END_GIVEN_BYTES = 8 * 1024;
export const END_READ_BYTES = LONGEST_KEY_BLOCK + 2 * END_GIVEN_BYTES;

/** Masks bytes that arrive in pieces. No secret holds a line end, so it holds back at most the unfinished line. */
export class MaskedStream {
  readonly #masker: Masker;
  /** One character for each byte. Its start has been given out, and is kept only to recognize what follows. */
  #text = '';
  #given = 0;

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  get isHolding(): boolean {
    return this.#given < this.#text.length;
  }

  /** Gives what can be passed on by now. */
  write(bytes: Buffer): Buffer {
    const chunk = bytes.toString('latin1');
    const afterLine = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r')) + 1;
    const linesEnd = afterLine > 0 ? this.#text.length + afterLine : this.#given;
    this.#text += chunk;
    const { length } = this.#text;
    return this.#giveUpTo(length - linesEnd > 2 * LONGEST_SECRET ? length - LONGEST_SECRET : linesEnd);
  }

  /** For a pause in the output: gives the unfinished line, up to anything that looks like the start of a secret. */
  pause(): Buffer {
    const text = this.#text;
    const word = Math.max(...[' ', '\t', '\n'].map((space) => text.lastIndexOf(space))) + 1;
    const shape = openKeyIn(text) === -1 ? shapeStartIn(text.slice(word)) : 0;
    return this.#giveUpTo(Math.min(this.#masker.unfinishedIn(text), shape === -1 ? text.length : word + shape));
  }

  /** What `pause` would give. It stays held, so what follows can still show that it is a secret. */
  peek(): Buffer {
    const before = [this.#text, this.#given] as const;
    const bytes = this.pause();
    [this.#text, this.#given] = before;
    return bytes;
  }

  /** Gives all that is held. */
  flush(): Buffer {
    return this.#giveUpTo(this.#text.length);
  }

  #giveUpTo(wanted: number): Buffer {
    const [text, from] = [this.#text, this.#given];
    if (wanted <= from) return Buffer.alloc(0);
    const secrets = this.#masker.secretsIn(text).filter(({ start, end }) => end > from && start < wanted);
    const to = Math.max(wanted, secrets.at(-1)?.end ?? 0);
    const spans = secrets.map(({ start, end }) => ({ start: Math.max(0, start - from), end: end - from }));
    const key = openKeyIn(text.slice(0, to));
    const kept = key !== -1 && to - key < LONGEST_KEY_BLOCK ? key : Math.max(0, to - CONTEXT_BYTES);
    [this.#text, this.#given] = [text.slice(kept), to - kept];
    return Buffer.from(this.#masker.withMasks(text.slice(from, to), spans, 'latin1'), 'latin1');
  }
}

/** The masked end of an output that goes on. It is so short that no secret there can have begun before what is read. */
export function maskedEnd(output: Buffer, masker: Masker): string {
  const stream = new MaskedStream(masker);
  const masked = Buffer.concat([stream.write(output.subarray(-END_READ_BYTES)), stream.pause()]);
  return masked.subarray(-END_GIVEN_BYTES).toString();
}

export async function* maskedChunks(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  masker: Masker,
): AsyncGenerator<Buffer> {
  const stream = new MaskedStream(masker);
  for await (const chunk of chunks) yield stream.write(chunk);
  yield stream.flush();
}

/** Masks the lines of one text, given one by one and without their ends. */
export function lineMasker(masker: Masker): (line: string) => string {
  const stream = new MaskedStream(masker);
  return (line) =>
    stream
      .write(Buffer.from(`${line}\n`))
      .toString()
      .slice(0, -1);
}
