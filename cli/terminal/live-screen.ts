import { clip, type Measure, widthOf } from '../../shared/view/columns.ts';
import { FRAME_MS } from '../../shared/view/status.ts';
import type { Line } from '../../shared/view/text.ts';
import { paint } from './output.ts';

const MAX_FOOTER_ROWS = 16;

/** A scrolling log on stderr, above a footer that is redrawn in place. The cursor stays visible: nothing to restore. */
export class LiveScreen {
  readonly #footer: (height: number) => Line[];
  readonly #measure: Measure;
  readonly #timer = setInterval(() => this.#holds === 0 && this.#draw(true), FRAME_MS);
  #holds = 0;
  #unwritten: Line[] = [];
  #drawnWidths: number[] = [];

  constructor(footer: (height: number) => Line[], measure: Measure) {
    this.#footer = footer;
    this.#measure = measure;
  }

  log(line: Line): void {
    this.#unwritten.push(line);
  }

  /** Lends the terminal until the returned function is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.#draw(false);
    return () => this.#holds--;
  }

  /** Leaves the log, and takes the footer away. */
  close(): void {
    clearInterval(this.#timer);
    this.#draw(false);
  }

  #draw(withFooter: boolean): void {
    const columns = process.stderr.columns || 80;
    const height = Math.min(MAX_FOOTER_ROWS, (process.stderr.rows || 24) - 2);
    const fit = (line: Line) => clip(line, columns - 1, this.#measure);
    const content = withFooter && height > 0 ? this.#footer(height) : [];
    const footer = (content.length ? ['', ...content] : []).map(fit);
    // A window that has narrowed has wrapped what was drawn.
    const drawnRows = this.#drawnWidths.reduce((sum, width) => sum + (Math.ceil(width / columns) || 1), 0);
    const erase = `\r${drawnRows ? `\x1b[${drawnRows}A` : ''}\x1b[J`;
    const text = paint([...this.#unwritten.map(fit), ...footer], process.stderr);
    if (text || drawnRows) process.stderr.write(erase + text);
    this.#unwritten = [];
    this.#drawnWidths = footer.map((line) => widthOf(line, this.#measure));
  }
}
