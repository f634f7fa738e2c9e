import { fstatSync } from 'node:fs';
import { clip, type Measure } from '../../shared/view/columns.ts';
import { FRAME_MS } from '../../shared/view/status.ts';
import type { Line } from '../../shared/view/text.ts';
import { paint } from './output.ts';

const ERASE = '\r\x1b[J';

/**
 * One line on stderr that is redrawn in place. The cursor rests at its start and never moves up,
 * so it cannot erase what a program further down the pipe writes to the same terminal.
 */
export class StatusLine {
  readonly #content: () => Line | undefined;
  readonly #measure: Measure;
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS);
  readonly #isPiped = fstatSync(process.stdout.fd).isFIFO();
  #holds = 0;

  constructor(content: () => Line | undefined, measure: Measure) {
    this.#content = content;
    this.#measure = measure;
  }

  /** Lets `write` have the terminal. The reader of a pipe gets it for a whole frame. */
  aside(write: () => void): void {
    process.stderr.write(this.#holds > 0 ? '\n' : ERASE);
    write();
    if (this.#isPiped) this.#timer.refresh();
    else this.#draw();
  }

  /** Lends the terminal until the returned function is called. */
  hold(): () => void {
    if (this.#holds++ === 0) process.stderr.write(ERASE);
    return () => this.#holds--;
  }

  close(): void {
    clearInterval(this.#timer);
    process.stderr.write(ERASE);
  }

  #draw(): void {
    const line = this.#content();
    if (line === undefined || this.#holds > 0) return;
    const fitted = clip(line, (process.stderr.columns || 80) - 1, this.#measure);
    process.stderr.write(`${ERASE}${paint([fitted], process.stderr).trimEnd()}\r`);
  }
}
