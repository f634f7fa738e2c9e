import type { Measure } from '../../../shared/view/columns.ts';
import type { Store } from '../../../shared/client/store.ts';
import type { Line } from '../../../shared/view/text.ts';

interface Size {
  width: number;
  height: number;
}

/** What fills the screen above its last line. */
export interface Page {
  draw(size: Size, now: number): Line[];
  /** Which of those lines is the selection. */
  highlight?(): number;
  /** Keys and what they do, for the last line. */
  hints(): [key: string, does: string][];
  /** `key` is a character, or a name such as `up`, `return` or `ctrl-d`. It acts on what was drawn last. */
  press(key: string): void;
  close?(): void;
}

/** What the running `top` offers to its pages. */
export interface App {
  store: Store;
  measure: Measure;
  open(page: Page): void;
  back(): void;
  redraw(): void;
  /** Asks in the last line, and calls the action of the next key. Any other key declines. */
  confirm(question: Line, actions: Record<string, () => void>): void;
  /** Reads a text in the last line. Esc gives it up. */
  ask(prompt: Prompt): void;
  say(notice: Line): void;
  /** Says how a request to the daemon went. */
  report(outcome: Promise<Line>): void;
}

export interface Prompt {
  label: string;
  text?: string;
  /** What it promises is reported. */
  submit(text: string): Promise<Line> | void;
  change?(text: string): void;
  cancel?(): void;
}
