// Every change to a text passes through here, so that the file keeps its encoding, byte-order mark and line ends.
import { BINARY_ADVICE, isBinary, type BomEncoding, bomEncoding } from './encoding.ts';
import { asShown, spliceKeepingEnds, withLf } from './line-ends.ts';
import { readStart } from './regular-file.ts';
import type { Splice } from './splice.ts';

export const MAX_TEXT_BYTES = 32 * 1024 * 1024;

/** In a file of unknown encoding, a byte beyond ASCII is held as a lone surrogate, which no model's text matches. */
const ESCAPE = 0xdc00;
/** An escaped byte and the next one, if together they could be one character in Shift-JIS, GBK or Big5. */
const MAY_BE_ONE_CHARACTER = /^[\udc80-\udcff][0-9@-~]/;

interface Format {
  encoding: BomEncoding | 'unknown';
  hasBom: boolean;
}

export class TextFile {
  /** As the model named it. */
  readonly path: string;
  /** Without the byte-order mark, and with LF for every line end. */
  readonly text: string;
  readonly #raw: string;
  readonly #format: Format;

  /** A new file is UTF-8, and holds exactly what it is given. */
  constructor(path: string, raw: string, format: Format = { encoding: 'utf-8', hasBom: false }) {
    this.path = path;
    this.text = asShown(raw);
    this.#raw = raw;
    this.#format = format;
  }

  static async read(path: string, absolute: string): Promise<TextFile> {
    return TextFile.decode(path, await readStart(absolute, MAX_TEXT_BYTES + 1));
  }

  /** With `isPartial`, the bytes are only the file's start. */
  static async decode(path: string, bytes: Buffer, isPartial = false): Promise<TextFile> {
    if (bytes.length > MAX_TEXT_BYTES && !isPartial) throw tooLarge(path);
    const fromBom = await bomEncoding(bytes);
    if (isBinary(bytes, fromBom)) throw new Error(`${path} is a binary file, so nothing was written. ${BINARY_ADVICE}`);
    const format = { encoding: fromBom ?? 'utf-8', hasBom: fromBom !== null };
    try {
      const raw = new TextDecoder(format.encoding, { fatal: true }).decode(bytes, { stream: isPartial });
      return new TextFile(path, raw, format);
    } catch {
      if (format.encoding !== 'utf-8')
        throw new Error(`${path} is damaged UTF-16, so nothing was written. Repair it with iconv -c.`);
      const units = Uint16Array.from(bytes.subarray(fromBom ? 3 : 0)).map((byte) =>
        byte < 0x80 ? byte : ESCAPE + byte,
      );
      return new TextFile(path, Buffer.from(units.buffer).toString('utf16le'), { ...format, encoding: 'unknown' });
    }
  }

  /** For a file that is to be overwritten. A binary one without a byte-order mark has no format to keep. */
  static async decodeToReplace(path: string, bytes: Buffer, isPartial = false): Promise<TextFile> {
    const hasFormat = !isBinary(bytes, null) || (await bomEncoding(bytes));
    return hasFormat ? TextFile.decode(path, bytes, isPartial) : new TextFile(path, '');
  }

  /** The offsets of `splices` refer to `text`. */
  with(splices: Splice[]): TextFile {
    if (this.#format.encoding === 'unknown') for (const splice of splices) this.#checkIsSafe(splice);
    return new TextFile(this.path, spliceKeepingEnds(this.#raw, this.text, splices), this.#format);
  }

  /** The file with `content` in place of all its text. */
  holding(content: string): TextFile {
    const text = this.#format.hasBom ? content.replace(/^\uFEFF/, '') : content;
    return this.with([{ start: 0, end: this.text.length, text: this.#normalized(text) }]);
  }

  /** The file with `content` after its text, and the bytes which that adds. */
  appending(content: string): { file: TextFile; added: Buffer } {
    const file = this.with([{ start: this.text.length, end: this.text.length, text: this.#normalized(content) }]);
    return { file, added: this.#encode(file.#raw.slice(this.#raw.length)) };
  }

  bytes(): Buffer {
    const { encoding, hasBom } = this.#format;
    const bom = encoding === 'unknown' ? '\xef\xbb\xbf' : '\uFEFF';
    return this.#encode(hasBom ? bom + this.#raw : this.#raw);
  }

  /** A file with no line ends has no style to keep, so the content keeps its own. */
  #normalized(content: string): string {
    return this.text.includes('\n') ? withLf(content) : content;
  }

  #encode(raw: string): Buffer {
    const { encoding } = this.#format;
    // Latin-1 takes the low byte of each unit, which undoes the escapes.
    if (encoding === 'unknown') return Buffer.from(raw, 'latin1');
    if (encoding === 'utf-8') return Buffer.from(raw);
    const bytes = Buffer.from(raw.toWellFormed(), 'utf16le');
    return encoding === 'utf-16be' ? bytes.swap16() : bytes;
  }

  #checkIsSafe({ start, text }: Splice): void {
    const nonAscii = /\P{ASCII}/u.exec(text)?.[0];
    const refusal = (why: string) =>
      new Error(
        `${this.path} is not UTF-8 and its encoding is unknown, so nothing was written: ${why}, or change it with a command that knows the encoding, such as iconv.`,
      );
    if (nonAscii) throw refusal(`"${nonAscii}" would put a second encoding in it. Write only ASCII`);
    if (start > 0 && MAY_BE_ONE_CHARACTER.test(this.text.slice(start - 1, start + 1))) {
      throw refusal(
        'a match may start in the middle of a character. Choose text that does not directly follow a \uFFFD',
      );
    }
  }
}

export const tooLarge = (path: string): Error =>
  new Error(
    `This tool handles files of at most ${MAX_TEXT_BYTES / 2 ** 20} MiB. Change ${path} with a command such as sed.`,
  );
