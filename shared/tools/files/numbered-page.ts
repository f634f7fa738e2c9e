import { toolError, type ToolResult } from '../../domain/message.ts';
import { head } from '../../domain/truncate.ts';

const MAX_LINES = 1000;
const MAX_LINE_CHARS = 2000;
export const MAX_LINE_BYTES = MAX_LINE_CHARS * 4;
const MAX_BYTES = 100_000;
const NOTE_CHARS = 170;
const LINE_CUT = '… [line cut]';
const UNDECODED = '[\uFFFD stands for what is not valid text. If the file has another encoding, read it with iconv.]';

/** The lines that one call of Read shows, whatever they come from. */
export class NumberedPage {
  readonly first: number;
  readonly #path: string;
  readonly #maxLines: number;
  readonly #lineChars: number;
  readonly #rows: string[] = [];
  #bytesLeft: number;

  constructor(
    { path, line_offset, n_lines = MAX_LINES }: { path: string; line_offset?: number; n_lines?: number },
    maxChars: number,
  ) {
    this.first = line_offset || 1;
    this.#path = path;
    this.#maxLines = Math.min(n_lines, MAX_LINES);
    // A text never has more characters than bytes, so one budget keeps both limits.
    this.#bytesLeft = Math.min(MAX_BYTES, maxChars) - NOTE_CHARS;
    this.#lineChars = Math.min(MAX_LINE_CHARS, this.#bytesLeft - 2 * LINE_CUT.length);
  }

  /** False once the page is full. */
  add(line: string, number: number): boolean {
    if (number < this.first) return true;
    if (this.#rows.length === this.#maxLines) return false;
    const text = line.replace(/^\uFEFF|(?<!\r)\r+$/g, '');
    const row = `${number}\t${text.length > this.#lineChars ? head(text, this.#lineChars) + LINE_CUT : text}`;
    this.#bytesLeft -= Buffer.byteLength(row) + 1;
    if (this.#bytesLeft < 0 && this.#rows.length > 0) return false;
    this.#rows.push(row);
    return true;
  }

  /** `lineCount` is null if there is more than was added. */
  result(lineCount: number | null, ifEmpty: string): ToolResult {
    const rows = this.#rows;
    if (lineCount === 0) return { content: `[${ifEmpty}]` };
    if (rows.length === 0) return toolError(`${this.#path} ends at line ${lineCount}. Use a smaller line_offset.`);
    const notes = rows.some((row) => row.includes('\uFFFD')) ? [UNDECODED] : [];
    if (lineCount === null) notes.push(`[More lines follow. Continue with line_offset=${this.first + rows.length}.]`);
    return { content: [...rows, ...notes].join('\n').toWellFormed() };
  }

  fromLines(lines: string[], ifEmpty: string): ToolResult {
    return this.result(lines.every((line, index) => this.add(line, index + 1)) ? lines.length : null, ifEmpty);
  }
}
