import { clip, type Measure } from '../../../shared/view/columns.ts';
import type { Line } from '../../../shared/view/text.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import { paint } from '../../terminal/output.ts';

/** Enough to fill any window again. */
const LINES_KEPT = 500;

/** A frame appears at once, and a row that the terminal finds wider than we do cannot push the others down. */
const BEGIN_FRAME = '\x1b[?2026h\x1b[?25l\x1b[?7l';
const END_FRAME = '\x1b[?7h\x1b[?25h\x1b[?2026l';

/** What is redrawn in place: rows that fit the window, and where in them the cursor stands. */
export interface Footer {
  rows: Line[];
  cursor: { row: number; column: number };
}

/** Owns the terminal. What is printed goes into its own scrollback, to be searched and copied there, above a footer. */
export class Screen {
  readonly measure: Measure;
  #unwritten: Line[] = [];
  #written: Line[] = [];
  #drawn: string[] = [];
  #cursor = { row: 0, column: 0 };
  #isStale = false;
  #isOpen = false;

  constructor(measure: Measure) {
    this.measure = measure;
  }

  get width(): number {
    return Math.max(8, (process.stdout.columns || 80) - 1);
  }

  get height(): number {
    return process.stdout.rows || 24;
  }

  open(): void {
    this.#isOpen = true;
    process.stdin.setRawMode(true);
    process.stdout.write('\x1b[?2004h');
  }

  /** Takes the footer away, and gives the terminal back as it was. */
  close(): void {
    if (!this.#isOpen) return;
    this.draw({ rows: [''], cursor: { row: 0, column: 0 } });
    this.#isOpen = false;
    process.stdout.write('\x1b[?2004l');
    process.stdin.setRawMode(false);
  }

  print(lines: Line[]): void {
    for (const line of lines) this.#unwritten.push(line);
  }

  /** For when the window has changed. Terminals differ in how they rewrap, so all that is visible is drawn anew. */
  invalidate(): void {
    this.#isStale = true;
  }

  draw({ rows, cursor }: Footer): void {
    if (!this.#isOpen) return;
    const footer = rows.map((row) => this.#paint(clip(row, this.width, this.measure)));
    const again = this.#isStale ? this.#rows(this.#written.slice(-this.height)) : [];
    const above = [
      ...again.slice(Math.max(0, again.length + footer.length - this.height)),
      ...this.#rows(this.#unwritten),
    ];
    const isInPlace = above.length === 0 && !this.#isStale;
    const changes = [...above, ...footer].map((row, place) =>
      isInPlace && row === this.#drawn[place] ? '' : `\x1b[2K${row}`,
    );
    const isShorter = this.#isStale || changes.length < this.#drawn.length;
    const hasMoved = cursor.row !== this.#cursor.row || cursor.column !== this.#cursor.column;
    if (!isShorter && !hasMoved && !changes.some(Boolean)) return;

    const toTop = this.#isStale ? '\x1b[H' : `\r${up(this.#cursor.row)}`;
    // Not from the top left corner, where some terminals would first save the screen in the scrollback.
    const eraseRest = isShorter ? `\x1b[${this.width + 1}G\x1b[J` : '';
    const toCursor = `${up(footer.length - 1 - cursor.row)}\x1b[${cursor.column + 1}G`;
    process.stdout.write(BEGIN_FRAME + toTop + changes.join('\r\n') + eraseRest + toCursor + END_FRAME);
    if (this.#unwritten.length) this.#written = [...this.#written, ...this.#unwritten].slice(-LINES_KEPT);
    this.#unwritten = [];
    this.#drawn = footer;
    this.#cursor = cursor;
    this.#isStale = false;
  }

  #rows(lines: Line[]): string[] {
    return lines.flatMap((line) => wrap(line, this.width, this.measure)).map((row) => this.#paint(row));
  }

  #paint(row: Line): string {
    return paint([row], process.stdout).slice(0, -1);
  }
}

const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');
