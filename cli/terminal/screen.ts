// The one place that writes escape codes: colours, cursor movement, redrawing, and restoring the terminal.
import { clip, type Measure, widthOf } from '../../shared/view/columns.ts';
import { type Line, plainText, printable, type Span, spansOf, type Tone, textOf } from '../../shared/view/text.ts';
import { wrap } from '../../shared/view/wrap.ts';

const COLOURS: Record<Tone, number> = {
  strong: 1,
  dim: 2,
  bad: 31,
  good: 32,
  warn: 33,
  accent: 36,
  keyword: 35,
  name: 94,
};
const INVERSE = 7;

const [SHOW_CURSOR, HIDE_CURSOR] = ['\x1b[?25h', '\x1b[?25l'];
const [MARK_PASTES, UNMARK_PASTES] = ['\x1b[?2004h', '\x1b[?2004l'];
const [ENTER_ALTERNATE_SCREEN, LEAVE_ALTERNATE_SCREEN] = ['\x1b[?1049h', '\x1b[?1049l'];
const [HOME, ERASE_ROW, ERASE_REST] = ['\x1b[H', '\x1b[2K', '\x1b[J'];
/** A frame appears at once and with wrapping off, so a row whose width we misjudge cannot push the others down. */
const [BEGIN_FRAME, END_FRAME] = ['\x1b[?2026h\x1b[?7l', '\x1b[?7h\x1b[?2026l'];

const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');
const toColumn = (column: number): string => `\x1b[${column + 1}G`;
const styled = (code: number, text: string): string => `\x1b[${code}m${text}\x1b[0m`;

/** Enough printed lines to fill any window again. */
const LINES_KEPT = 500;

/** Whether the stream understands colours and moves of the cursor. */
export const isScreen = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

/** A line as text for the stream. Escape codes in the line's own text are dropped. */
export function paint(line: Line, stream: NodeJS.WriteStream): string {
  const hasColour = isScreen(stream) && !process.env.NO_COLOR;
  const paintSpan = (span: Span) => {
    const text = printable(textOf(span));
    return hasColour && text && typeof span !== 'string' ? styled(COLOURS[span.tone], text) : text;
  };
  return spansOf(line).map(paintSpan).join('');
}

/** The rows that are redrawn in place. */
export interface Frame {
  rows: Line[];
  /** Without one, the cursor is hidden. */
  cursor?: { row: number; column: number };
  /** The row that is drawn in inverse. */
  highlight?: number;
}

const EMPTY_FRAME: Frame = { rows: [''], cursor: { row: 0, column: 0 } };

/**
 * - `progress` draws on stderr and changes no setting of the terminal, which other programs may be using too.
 * - `inline` takes the keyboard, and prints into the terminal's own scrollback, where text can be searched and copied.
 * - `full` takes the keyboard and the alternate screen. Its frames fill the window.
 */
type ScreenMode = 'progress' | 'inline' | 'full';

/** Printed lines that scroll away, above a frame that is redrawn. */
export class Screen {
  readonly measure: Measure;
  readonly #mode: ScreenMode;
  readonly #stream: NodeJS.WriteStream;
  #unwritten: Line[] = [];
  #written: Line[] = [];
  #drawn = [{ text: '', cells: 0 }];
  #cursor = EMPTY_FRAME.cursor;
  #isStale = false;
  #isOpen: boolean;

  constructor(mode: ScreenMode, measure: Measure) {
    this.measure = measure;
    this.#mode = mode;
    this.#stream = mode === 'progress' ? process.stderr : process.stdout;
    this.#isOpen = mode === 'progress';
  }

  get width(): number {
    if (this.#mode === 'full') return this.#columns;
    return Math.max(this.#mode === 'inline' ? 8 : 1, this.#columns - 1);
  }

  get height(): number {
    return this.#stream.rows || 24;
  }

  get #columns(): number {
    return this.#stream.columns || 80;
  }

  /** Takes the keyboard. A `progress` screen is never opened or closed. */
  open(): void {
    this.#isOpen = true;
    process.stdin.setRawMode(true);
    this.#stream.write(MARK_PASTES + (this.#mode === 'full' ? ENTER_ALTERNATE_SCREEN + HIDE_CURSOR : ''));
    if (this.#mode === 'full') this.invalidate();
  }

  /** Gives the terminal back as it was. */
  close(): void {
    if (!this.#isOpen) return;
    if (this.#mode === 'full') this.#stream.write(SHOW_CURSOR + LEAVE_ALTERNATE_SCREEN);
    else this.erase();
    this.#isOpen = false;
    this.#stream.write(UNMARK_PASTES);
    process.stdin.setRawMode(false);
  }

  /** The lines appear with the next frame. */
  print(lines: Line[]): void {
    for (const line of lines) this.#unwritten.push(line);
  }

  /** Writes what was printed, and takes the frame away. */
  erase(): void {
    this.draw(EMPTY_FRAME);
  }

  /** Makes the next frame redraw the whole window. Terminals differ in how they rewrap after a resize. */
  invalidate(): void {
    this.#isStale = true;
  }

  draw({ rows, cursor, highlight }: Frame): void {
    if (!this.#isOpen) return;
    const frame = rows.map((line, row) => this.#fit(line, row === highlight));
    const again = this.#isStale ? this.#printedRows(this.#written.slice(-this.height)) : [];
    const above = [
      ...again.slice(Math.max(0, again.length + frame.length - this.height)),
      ...this.#printedRows(this.#unwritten),
    ];
    // Progress is always rewritten, since echoed keys or another program may have written over it.
    const isDirty = this.#isStale || (this.#mode === 'progress' && this.#drawn.some(({ text }) => text));
    const changes = [...above, ...frame.map(({ text }) => text)].map((text, row) =>
      !isDirty && above.length === 0 && text === this.#drawn[row]?.text ? '' : ERASE_ROW + text,
    );
    const hasLeftovers = this.#mode !== 'full' && (isDirty || changes.length < this.#drawn.length);
    const hasMoved = cursor?.row !== this.#cursor?.row || cursor?.column !== this.#cursor?.column;
    if (!hasLeftovers && !hasMoved && !changes.some(Boolean)) return;

    // Erasing starts at the end of the last row. From the top left corner, some terminals would first save the screen.
    const eraseRest = hasLeftovers ? toColumn(this.width) + ERASE_REST : '';
    const toCursor = cursor ? up(frame.length - 1 - cursor.row) + toColumn(cursor.column) + SHOW_CURSOR : '';
    this.#stream.write(
      BEGIN_FRAME + HIDE_CURSOR + this.#toTop() + changes.join('\r\n') + eraseRest + toCursor + END_FRAME,
    );
    if (this.#unwritten.length) this.#written = [...this.#written, ...this.#unwritten].slice(-LINES_KEPT);
    this.#unwritten = [];
    this.#drawn = frame;
    this.#cursor = cursor;
    this.#isStale = false;
  }

  /** Moves to the first row of the last frame. */
  #toTop(): string {
    if (this.#isStale || this.#mode === 'full') return HOME;
    // Progress is never invalidated, so it counts the rows into which a narrowed window has wrapped it.
    const rowsOf = (cells: number) => (this.#mode === 'progress' && Math.ceil(cells / this.#columns)) || 1;
    return `\r${up(this.#drawn.slice(0, this.#cursor?.row).reduce((sum, { cells }) => sum + rowsOf(cells), 0))}`;
  }

  #fit(line: Line, isHighlighted: boolean): { text: string; cells: number } {
    const spans = clip(line, this.width, this.measure);
    const cells = widthOf(spans, this.measure);
    if (!isHighlighted) return { text: paint(spans, this.#stream), cells };
    return { text: styled(INVERSE, plainText(spans) + ' '.repeat(Math.max(0, this.width - cells))), cells };
  }

  #printedRows(lines: Line[]): string[] {
    const rowsOf = (line: Line) =>
      this.#mode === 'progress' ? [clip(line, this.width, this.measure)] : wrap(line, this.width, this.measure);
    return lines.flatMap(rowsOf).map((row) => paint(row, this.#stream));
  }
}
