import { clip, type Measure, widthOf } from '../../../shared/view/columns.ts';
import { type Line, textOf } from '../../../shared/view/text.ts';
import { paint } from '../../terminal/output.ts';
import type { Size } from './page.ts';

/** The alternate screen and marked pastes, with no cursor. With no wrapping, a misjudged width spoils only its own line. */
const ENTER = '\x1b[?1049h\x1b[?2004h\x1b[?7l\x1b[?25l';
const LEAVE = '\x1b[?25h\x1b[?7h\x1b[?2004l\x1b[?1049l';

const { stdin, stdout } = process;

/** The whole terminal, from `enter` until `leave`. It writes only the lines that changed. */
export class Screen {
  readonly #measure: Measure;
  #shown: string[] = [];
  #cursor = '';
  #isEntered = false;

  constructor(measure: Measure) {
    this.#measure = measure;
    process.on('exit', () => this.leave());
    stdout.on('resize', () => (this.#shown = []));
  }

  get size(): Size {
    return { width: stdout.columns || 80, height: stdout.rows || 24 };
  }

  enter(): void {
    this.#isEntered = true;
    this.#shown = [];
    stdin.setRawMode(true);
    stdout.write(ENTER);
  }

  leave(): void {
    if (!this.#isEntered) return;
    this.#isEntered = false;
    stdout.write(LEAVE);
    stdin.setRawMode(false);
  }

  /** `column` puts the cursor into the last line. */
  draw(lines: Line[], highlight?: number, column?: number): void {
    if (!this.#isEntered) return;
    const { width, height } = this.size;
    const next = lines.map((line, row) => {
      const spans = clip(line, width, this.#measure);
      if (row !== highlight) return paint([spans], stdout).slice(0, -1);
      const padding = ' '.repeat(Math.max(0, width - widthOf(spans, this.#measure)));
      return `\x1b[7m${spans.map(textOf).join('')}${padding}\x1b[0m`;
    });
    const changes = next
      .map((text, row) => (text === this.#shown[row] ? '' : `\x1b[${row + 1}H\x1b[2K${text}`))
      .join('');
    const cursor = column === undefined ? '' : `\x1b[${height};${column + 1}H\x1b[?25h`;
    // Between the marks of a synchronized update, so that it does not flicker.
    if (changes || cursor !== this.#cursor) stdout.write(`\x1b[?2026h\x1b[?25l${changes}${cursor}\x1b[?2026l`);
    this.#shown = next;
    this.#cursor = cursor;
  }
}
