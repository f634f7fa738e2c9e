import { head, tail } from '../../../shared/domain/truncate.ts';
import { failuresIn } from '../../../shared/node/failures.ts';
import { OutputFile } from './output-file.ts';

/** No UTF-16 unit takes more than three bytes of UTF-8; the fourth keeps a torn character away from what is shown. */
const BYTES_PER_CHAR = 4;

/** Holds both ends of a command's output, and spills all of it to a file once it cannot fit in `maxChars`. */
export class Capture {
  readonly #path: string;
  readonly #keepBytes: number;
  /** All of the output until it spills, and from then on only its end. */
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  #totalBytes = 0;
  #spilled: { start: Buffer; file: OutputFile } | undefined;
  #isFinished = false;
  #savesAll = false;

  constructor(path: string, maxChars: number) {
    this.#path = path;
    this.#keepBytes = maxChars * BYTES_PER_CHAR;
  }

  /** The file is written even if the output fits. */
  saveAll(): void {
    this.#savesAll = true;
  }

  write(bytes: Buffer): void {
    if (this.#isFinished) return;
    this.#chunks.push(bytes);
    this.#heldBytes += bytes.length;
    this.#totalBytes += bytes.length;
    this.#spilled?.file.write(bytes);
    if (this.#heldBytes <= this.#keepBytes * 2) return;
    this.#spilled ??= this.#spill();
    this.#chunks = [Buffer.concat(this.#chunks).subarray(-this.#keepBytes)];
    this.#heldBytes = this.#keepBytes;
  }

  /** The output in at most `allowance` characters: whole, or its head and tail around a note. */
  finish(allowance: number): string {
    return this.#cut(allowance, 2).join('');
  }

  /** Like `finish`, but up to a third goes to lines from the cut part that report a failure. */
  async finishWithFailures(allowance: number): Promise<string> {
    const [first, note, last] = this.#cut(allowance, 3);
    if (!note) return first;
    const room = allowance - first.length - note.length - last.length;
    const lastAt = this.#totalBytes - Buffer.byteLength(last);
    const failures = await failuresIn(this.#path, first.split('\n').length, lastAt, room);
    return failures ? first + note + failures + last : this.finish(allowance);
  }

  /** The head and the tail each get 1/`parts` of the allowance. */
  #cut(allowance: number, parts: number): [first: string, note: string, last: string] {
    this.#isFinished = true;
    const end = Buffer.concat(this.#chunks).toString();
    const fits = !this.#spilled && end.length <= allowance;
    if (fits && this.#savesAll) this.#spill().file.close();
    if (fits) return [end, '', ''];
    const { start, file } = (this.#spilled ??= this.#spill());
    file.close();
    const note = `\n[Output of ${this.#totalBytes} bytes cut here; ${file.lossNote ?? `all of it is in ${this.#path}`}.]\n`;
    const share = Math.max(0, Math.floor((allowance - note.length) / parts));
    return [head(start.toString(), share), note, tail(end, share)];
  }

  #spill(): { start: Buffer; file: OutputFile } {
    const start = Buffer.concat(this.#chunks);
    const file = new OutputFile(this.#path);
    file.write(start);
    return { start, file };
  }
}
