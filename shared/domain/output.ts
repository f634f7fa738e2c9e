// What a command has printed so far.
import { head, tail } from './truncate.ts';

/** So much of a running command's output travels to the daemon, and is kept if the command is interrupted. */
const LATEST_CHARS = 4000;
const LIVE_LINES = 10;
const LIVE_LINE_CHARS = 200;

/** Each line as it was last drawn, where a progress bar went back to its start. More may be appended to the result. */
export function lastDrawn(text: string): string {
  if (!text.includes('\r')) return text;
  const lines = text.split('\n').map((line) => line.split('\r').findLast(Boolean) ?? '');
  return lines.join('\n') + (text.endsWith('\r') ? '\r' : '');
}

/** The end of an output, from the start of a line if it can be. */
export function latestOf(output: string): string {
  const text = lastDrawn(output);
  if (text.length <= LATEST_CHARS) return text;
  const end = tail(text, LATEST_CHARS);
  return end.slice(end.trimEnd().indexOf('\n') + 1);
}

/** What watchers are sent of it. Without a newline at its end, the last line may still change. */
export function liveOf(latest: string): string {
  const lines = latest.split('\n');
  const shown = lines
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .slice(-LIVE_LINES)
    .map((line) => (line.length > LIVE_LINE_CHARS ? cutLine(line) : line));
  return shown.join('\n') + (shown.length > 0 && !lines.at(-1)?.trim() ? '\n' : '');
}

/** Its end too, which is where a row of dots grows. */
const cutLine = (line: string): string => `${head(line, LIVE_LINE_CHARS - 41)}…${tail(line, 40)}`;
