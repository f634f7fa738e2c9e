import type { Masker } from '../../../shared/node/masking/masker.ts';
import { MaskedStream, maskedEnd } from '../../../shared/node/masking/stream.ts';
import { MAX_FILE_MIB } from './output-file.ts';

/** After this long, a line that is not finished is passed on, if someone may be reading along. */
const PAUSE_MS = 100;
/** Several times what a result shows of an output's end. */
const END_BYTES = 512 * 1024;

/** Masks a command's output on its way to a result or a file. */
export class MaskedOutput {
  readonly #masker: Masker;
  readonly #stream: MaskedStream;
  readonly #onOutput: (bytes: Buffer) => void;
  #pause: NodeJS.Timeout | undefined;
  #givenBytes = 0;
  /** The latest chunks, once the file is full. */
  readonly #end: Buffer[] = [];
  #endBytes = 0;

  constructor(masker: Masker, onOutput: (bytes: Buffer) => void) {
    this.#masker = masker;
    this.#stream = new MaskedStream(masker);
    this.#onOutput = onOutput;
  }

  write(bytes: Buffer, isReadAlong: boolean): void {
    clearTimeout(this.#pause);
    if (this.#givenBytes > MAX_FILE_MIB * 2 ** 20) return this.#keepEnd(bytes);
    this.#give(this.#stream.write(bytes));
    if (isReadAlong && this.#stream.isHolding)
      this.#pause = setTimeout(() => this.#give(this.#stream.pause()), PAUSE_MS).unref();
  }

  /** What may be shown by now of the end of what is held. */
  peek(): string {
    return this.#end.length > 0 ? maskedEnd(Buffer.concat(this.#end), this.#masker) : this.#stream.peek().toString();
  }

  /** Gives all that is held. What is written afterwards goes to another file. */
  flush(): void {
    this.#give(this.#stream.write(Buffer.concat(this.#end.splice(0))));
    this.#give(this.#stream.flush());
    this.#givenBytes = this.#endBytes = 0;
  }

  /** What lies between a full file and the end is only counted. Blanking it is far cheaper than masking it. */
  #keepEnd(bytes: Buffer): void {
    this.#end.push(bytes);
    this.#endBytes += bytes.length;
    for (let first = this.#end[0]; first && this.#endBytes - first.length > END_BYTES; first = this.#end[0]) {
      this.#end.shift();
      this.#endBytes -= first.length;
      this.#give(first.fill('\n'));
    }
  }

  #give(bytes: Buffer): void {
    this.#givenBytes += bytes.length;
    if (bytes.length > 0) this.#onOutput(bytes);
  }
}
