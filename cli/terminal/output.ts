// Everything that a command writes passes through here, so that only agentd's own escapes reach a terminal.
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { errnoOf, type ErrorCode } from '../../shared/domain/errors.ts';
import { alignColumns, clip, measureFor } from '../../shared/view/columns.ts';
import { CONTROLS, type Line, printable, toned } from '../../shared/view/text.ts';
import { EXIT } from '../exit-codes.ts';
import { paint } from './screen.ts';

/** Results go to stdout. */
export const print = (line: Line): void => printLines([line]);
export const printLines = (lines: Line[]): void =>
  void process.stdout.write(lines.map((line) => `${paint(line, process.stdout)}\n`).join(''));

/** Waits for a slow reader of stdout, so that what it has not read does not pile up here. */
export async function drained(): Promise<void> {
  // A reader that has gone is dealt with by `tolerateClosedOutput`.
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain').catch(() => {});
}

/** Progress and messages go to stderr. */
export const inform = (line: Line): void => void process.stderr.write(`${paint(line, process.stderr)}\n`);
export const warn = (message: string): void => inform([toned('warn', 'warning: '), message]);

/** One line of JSON for each value. */
export const printJson = (value: unknown): void => void process.stdout.write(`${jsonOf(value)}\n`);

/** It looks at the arguments themselves, since the error may be that they cannot be parsed. */
export function printErrorIfJson(error: string, code: ErrorCode | 'detached', exitCode: number): void {
  const end = process.argv.indexOf('--');
  const options = process.argv.slice(2, end < 0 ? undefined : end);
  if (options.some((option) => /^--(?:json|events)(?:=|$)/.test(option))) printJson({ error, code, exitCode });
}

/** One line of JSON too, written as the values come. */
export async function printJsonArray(values: AsyncIterable<unknown>): Promise<void> {
  let count = 0;
  try {
    for await (const value of values) {
      process.stdout.write((count++ ? ',' : '[') + jsonOf(value));
      await drained();
    }
  } finally {
    // An error gets a line of its own.
    if (count) process.stdout.write(']\n');
  }
  if (!count) printJson([]);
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

/** Prints aligned columns. With `fit`, rows are cut to the width of the terminal, if there is one. */
export async function printTable(rows: Line[][], { fit = false } = {}): Promise<void> {
  const measure = await measureFor(rows.flat());
  const lines = alignColumns(rows, measure);
  const { columns } = process.stdout;
  printLines(fit && columns ? lines.map((line) => clip(line, columns, measure)) : lines);
}

/** For a command that only prints, and so has nothing left to do once its reader has gone. */
export const exitWhenUnread = (): void => void process.stdout.on('error', () => process.exit(EXIT.ok));

/** A reader that has had enough is no error, and neither is progress that nobody sees. */
export function tolerateClosedOutput(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (errnoOf(error) === 'EPIPE') return;
    inform([toned('bad', 'error: '), `Cannot write the output: ${error.message}`]);
    process.exit(EXIT.failed);
  });
}

/** Whether there is a terminal at which a person would see a request, and could answer it. */
export function canAsk(): boolean {
  if (!process.stderr.isTTY) return false;
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}
