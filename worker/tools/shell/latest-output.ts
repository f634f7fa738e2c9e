import { latestOf } from '../../../shared/domain/output.ts';

/** A command that ends sooner reports nothing. */
const REPORT_EVERY_MS = 200;
/** Of one chunk. More than the latest output takes. */
const CHUNK_BYTES = 16 * 1024;

/** Reports the end of a running command's output, at a rate that does not depend on how much it prints. */
export class LatestOutput {
  readonly #report: (text: string) => void;
  readonly #unfinished: () => string;
  #text = '';
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  /** `unfinished` gives what may be shown of the output that masking still holds back. */
  constructor(report: (text: string) => void, unfinished: () => string) {
    this.#report = report;
    this.#unfinished = unfinished;
  }

  /** Masked output. */
  write(bytes: Buffer): void {
    if (this.#isClosed) return;
    this.#text += bytes.subarray(-CHUNK_BYTES).toString();
    if (this.#text.length > CHUNK_BYTES) this.#text = latestOf(this.#text);
  }

  /** The command has printed something, which may not have been written yet. */
  reportSoon(): void {
    if (this.#isClosed) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#report(latestOf(this.#text + this.#unfinished()));
    }, REPORT_EVERY_MS).unref();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }
}
