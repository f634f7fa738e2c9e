// Everything that a command writes passes through here, so that only agentd's own escapes reach a terminal.
import { once } from 'node:events';
import { errnoOf } from '../../shared/domain/errors.ts';
import { CONTROLS, type Line, printable, spansOf, type Tone, textOf, toned } from '../../shared/view/text.ts';
import { EXIT } from '../exit-codes.ts';

const COLOURS: Record<Tone, number> = { strong: 1, dim: 2, bad: 31, good: 32, warn: 33, accent: 36 };

/** Results go to stdout. */
export const print = (line: Line): void => printLines([line]);
export const printLines = (lines: Line[]): void => void process.stdout.write(paint(lines, process.stdout));

/** Waits for a slow reader of stdout, so that what it has not read does not pile up here. */
export async function drained(): Promise<void> {
  // A reader that has gone is dealt with by `tolerateClosedOutput`.
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
}

/** Progress and messages go to stderr. */
export const inform = (line: Line): void => void process.stderr.write(paint([line], process.stderr));
export const warn = (message: string): void => inform([toned('warn', 'warning: '), message]);

/** One line of JSON for each value. */
export const printJson = (value: unknown): void => void process.stdout.write(`${jsonOf(value)}\n`);

/** One line of JSON too, written as the values come. */
export async function printJsonArray(values: AsyncIterable<unknown>): Promise<void> {
  let count = 0;
  for await (const value of values) {
    process.stdout.write((count++ ? ',' : '[') + jsonOf(value));
    await drained();
  }
  process.stdout.write(count ? ']\n' : '[]\n');
}

/** `JSON.stringify` leaves some control characters raw. */
function jsonOf(value: unknown): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(CONTROLS, escape);
}

/** A file or a program gets an agent's answer as it is. */
export function printAnswer(answer: string): void {
  const text = process.stdout.isTTY ? printable(answer) : answer;
  process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

export function paint(lines: Line[], stream: NodeJS.WriteStream): string {
  const hasColour = isScreen(stream) && !process.env.NO_COLOR;
  const paintLine = (line: Line) =>
    spansOf(line).map((span) => {
      const text = printable(textOf(span));
      return hasColour && text && typeof span !== 'string' ? `\x1b[${COLOURS[span.tone]}m${text}\x1b[0m` : text;
    });
  return lines.map((line) => `${paintLine(line).join('')}\n`).join('');
}

/** Whether the stream understands colours and moves of the cursor. */
export const isScreen = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== 'dumb';

/** A reader that has had enough is no error, and neither is progress that nobody sees. */
export function tolerateClosedOutput(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (errnoOf(error) === 'EPIPE') return;
    inform([toned('bad', 'error: '), `Cannot write the output: ${error.message}`]);
    process.exit(EXIT.failed);
  });
}
