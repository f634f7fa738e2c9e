// Every change to a text passes through here, so that the file keeps its encoding, byte-order mark and line ends.
import { BINARY_ADVICE, isBinary, type MarkedEncoding, markedEncoding } from './encoding.ts';
import { asShown, spliceKeepingEnds, withLf } from './line-ends.ts';
import { readStart } from './regular-file.ts';
import type { Splice } from './splice.ts';

export const MAX_TEXT_BYTES = 32 * 1024 * 1024;

/** In a file of unknown encoding, a byte beyond ASCII is held as a lone surrogate, which no model's text matches. */
const ESCAPE = 0xdc00;
/** Such a byte, then one that can be part of the same character in Shift-JIS, GBK or Big5. */
const MAY_BE_ONE_CHARACTER = /^[\udc80-\udcff][0-9@-~]/;

interface Form {
  encoding: MarkedEncoding | 'unknown';
  hasMark: boolean;
}

export class TextFile {
  /** As the model named it. */
  readonly path: string;
  /** Without the mark, and with LF for every line end. */
  readonly text: string;
  readonly #raw: string;
  readonly #form: Form;

  /** A new file is UTF-8, and holds exactly what it is given. */
  constructor(path: string, raw: string, form: Form = { encoding: 'utf-8', hasMark: false }) {
    this.path = path;
    this.text = asShown(raw);
    this.#raw = raw;
    this.#form = form;
  }

  static async read(path: string, absolute: string): Promise<TextFile> {
    return TextFile.decode(path, await readStart(absolute, MAX_TEXT_BYTES + 1));
  }

  /** With `isCut`, the bytes are only the file's start. */
  static async decode(path: string, bytes: Buffer, isCut = false): Promise<TextFile> {
    if (bytes.length > MAX_TEXT_BYTES && !isCut) throw tooLarge(path);
    const marked = await markedEncoding(bytes);
    if (isBinary(bytes, marked)) throw new Error(`${path} is a binary file, so nothing was written. ${BINARY_ADVICE}`);
    const form = { encoding: marked ?? 'utf-8', hasMark: marked !== null };
    try {
      return new TextFile(path, new TextDecoder(form.encoding, { fatal: true }).decode(bytes, { stream: isCut }), form);
    } catch {
      if (form.encoding !== 'utf-8')
        throw new Error(`${path} is damaged UTF-16, so nothing was written. Repair it with iconv -c.`);
      const units = Uint16Array.from(bytes.subarray(marked ? 3 : 0)).map((byte) =>
        byte < 0x80 ? byte : ESCAPE + byte,
      );
      return new TextFile(path, Buffer.from(units.buffer).toString('utf16le'), { ...form, encoding: 'unknown' });
    }
  }

  /** For a file whose text is all to go. A binary one has no form to keep, unless it starts with a mark. */
  static async decodeToReplace(path: string, bytes: Buffer, isCut = false): Promise<TextFile> {
    const hasForm = !isBinary(bytes, null) || (await markedEncoding(bytes));
    return hasForm ? TextFile.decode(path, bytes, isCut) : new TextFile(path, '');
  }

  /** `splices` are those of `text`. */
  with(splices: Splice[]): TextFile {
    if (this.#form.encoding === 'unknown') for (const splice of splices) this.#checkIsSafe(splice);
    return new TextFile(this.path, spliceKeepingEnds(this.#raw, this.text, splices), this.#form);
  }

  /** The file with `content` in place of all its text. */
  holding(content: string): TextFile {
    const text = this.#form.hasMark ? content.replace(/^\uFEFF/, '') : content;
    return this.with([{ start: 0, end: this.text.length, text: this.#asSplice(text) }]);
  }

  /** The file with `content` after its text, and the bytes which that adds. */
  followedBy(content: string): { file: TextFile; added: Buffer } {
    const file = this.with([{ start: this.text.length, end: this.text.length, text: this.#asSplice(content) }]);
    return { file, added: this.#encode(file.#raw.slice(this.#raw.length)) };
  }

  bytes(): Buffer {
    const { encoding, hasMark } = this.#form;
    const mark = encoding === 'unknown' ? '\xef\xbb\xbf' : '\uFEFF';
    return this.#encode(hasMark ? mark + this.#raw : this.#raw);
  }

  /** A file with no line end has none to keep. */
  #asSplice(content: string): string {
    return this.text.includes('\n') ? withLf(content) : content;
  }

  #encode(raw: string): Buffer {
    const { encoding } = this.#form;
    // Latin-1 takes the low byte of each unit, which undoes the escapes.
    if (encoding === 'unknown') return Buffer.from(raw, 'latin1');
    if (encoding === 'utf-8') return Buffer.from(raw);
    const bytes = Buffer.from(raw.toWellFormed(), 'utf16le');
    return encoding === 'utf-16be' ? bytes.swap16() : bytes;
  }

  #checkIsSafe({ start, text }: Splice): void {
    const foreign = /\P{ASCII}/u.exec(text)?.[0];
    const refusal = (why: string) =>
      new Error(
        `${this.path} is not UTF-8 and its encoding is unknown, so nothing was written: ${why}, or change it with a command that knows the encoding, such as iconv.`,
      );
    if (foreign) throw refusal(`"${foreign}" would put a second encoding in it. Write only ASCII`);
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
