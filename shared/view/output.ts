// What people see of a command's output: its latest lines while it runs, and the telling part once it has failed.
import type { ToolResult } from '../domain/message.ts';
import { lastDrawn } from '../domain/output.ts';
import { counted } from './numbers.ts';
import { dim, type Line, printable, type Tone } from './text.ts';

const FAILURE_LINES = 10;
/** The line that names a failure, and those that say more. */
const CAUSE_LINES = 4;
/** Node's test runner puts a `#` before what a test file prints, and adds an error of its own that says nothing. */
const CAUSE =
  /^[\s#]*[\w.]*(?:Error|Exception)(?: \[\w+\])?:|\bassert(?:ion)?\b.*\bfailed|\bpanicked at\b|^E {3}|\berror(?:\[\w+\]| TS\d+)?:(?! 'test failed')/;
const STACK_FRAME = /^#?\s+at .*(?::\d+\)?|<anonymous>\)?)(?: \{)?$/;

/** The lines that hold something, with a progress bar as it was last drawn. */
export const outputLines = (text: string): string[] =>
  printable(lastDrawn(text))
    .split('\n')
    .filter((line) => line.trim());

/** The last `most` lines of a running command, behind a bar that keeps them from passing for anything else. */
export const runningLines = (output: string, most: number, indent = '  '): Line[] =>
  most > 0
    ? outputLines(output)
        .slice(-most)
        .map((line) => dim(`${indent}│ ${line}`))
    : [];

/** The end of a failed command's output, and before it the error, if a stack trace or a summary pushed that out. */
export function failureLines(output: string): string[] {
  const all = outputLines(output);
  const isFrame = (place: number) => STACK_FRAME.test((all[place] ?? '').slice(0, 500));
  const telling = [...all.keys()].filter((place) => !isFrame(place) || !isFrame(place - 1));
  const cause = telling.findLastIndex((place) => CAUSE.test((all[place] ?? '').slice(0, 500)));
  const isPushedOut = cause >= 0 && cause < telling.length - FAILURE_LINES;
  const shown = isPushedOut
    ? [...telling.slice(cause, cause + CAUSE_LINES), ...telling.slice(CAUSE_LINES - FAILURE_LINES)]
    : telling.slice(-FAILURE_LINES);
  return shown.flatMap((place, index) => {
    const skipped = all.slice((shown[index - 1] ?? -1) + 1, place);
    return [...(skipped.length > 1 ? [`… ${counted(skipped.length, 'line')}`] : skipped), all[place] ?? ''];
  });
}

/** For a log that only grows: the finished lines of `now` that `before` did not have. */
export function newLines(before: string, now: string): string[] {
  const finished = (text: string) => text.split('\n').slice(0, -1);
  const [old, lines] = [finished(before), finished(now)];
  const goesOnAfter = (count: number) => old.slice(-count).every((line, place) => line === lines[place]);
  for (let count = Math.min(old.length, lines.length); count > 0; count--)
    if (goesOnAfter(count)) return lines.slice(count);
  return old.length > 0 && lines.length > 0 ? ['…', ...lines] : lines;
}

const STOPPED = { killed: 'killed', interrupted: 'interrupted', timeout: 'timed out' };

/** How a call ended, unless it succeeded. */
export function endingOf({ isError, isDenied, stopped, exitCode }: ToolResult): { text: string; tone: Tone } | null {
  if (!isError) return null;
  if (isDenied) return { text: 'denied', tone: 'warn' };
  if (stopped) return { text: STOPPED[stopped], tone: stopped === 'timeout' ? 'bad' : 'warn' };
  return { text: exitCode === undefined ? 'failed' : `failed (exit ${exitCode})`, tone: 'bad' };
}

/** Its content is what a command printed, and so ends with what matters. */
export const isCommandFailure = ({ name, isError, isDenied }: ToolResult & { name: string }): boolean =>
  Boolean(isError) && !isDenied && ['Bash', 'Check'].includes(name);
