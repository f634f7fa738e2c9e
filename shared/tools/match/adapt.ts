// After a loose match, applies the model's change to the file's actual text, keeping its indentation and characters.
import { align } from './align.ts';
import type { Span } from './finder.ts';
import { fold } from './fold.ts';
import { indentOf, inFileSteps, stepOf, translateIndents } from './indentation.ts';

const NEARBY_CHARS = 2000;
/** How many lines on to look for the line that a changed one was made from. */
const LOOKAHEAD_LINES = 20;
/** Words, runs of spaces and single symbols. `fold` does not change how many tokens a text has. */
const TOKEN = /\s+|\.{3}|[\p{L}\p{N}\p{M}\p{Cf}_]+|./gsu;

/** A line as the model wrote it, and the line of the file that it matched. */
interface Quoted {
  written: string;
  /** Absent for a blank line that the file does not have. */
  actual?: string;
  /** The file's blank lines before it that the model left out. */
  skipped: string[];
}

/** The new text for `span`, which `old` matched loosely. Null if it is unclear how to indent it. */
export function adapt(
  text: string,
  span: Span,
  old: string,
  replacement: string,
  isWholeLines: boolean,
): string | null {
  const quoted = pairWithFile(old.split('\n'), text.slice(span.start, span.end).split('\n'));
  const lines = replacement.split('\n');
  const sources = sourcesOf(quoted, lines);
  const around = text.slice(Math.max(0, span.start - NEARBY_CHARS), span.end + NEARBY_CHARS).split('\n');
  const nearby = around.slice(span.start > NEARBY_CHARS ? 1 : 0);
  const startsLine = span.start === 0 || text[span.start - 1] === '\n';
  const indents =
    translatedIndents(quoted, lines, { nearby, startsLine, isWholeLines }) ?? keptIndents(quoted, lines, sources);
  if (!indents) return null;

  const adapted = lines.flatMap((line, index) => {
    const source = sources[index];
    if (source && isBlank(line)) return line === source.written ? (source.actual ?? []) : line;
    const body =
      source?.actual === undefined ? line.trimStart() : withFileCharacters(source.written, source.actual, line);
    const isAfterNewBlank = index > 0 && !sources[index - 1] && isBlank(lines[index - 1] ?? '');
    return [...(isAfterNewBlank ? [] : (source?.skipped ?? [])), isBlank(line) ? line : indents[index] + body];
  });
  return adapted.join('\n');
}

const isBlank = (line: string): boolean => line.trim() === '';

/** Non-blank lines pair up one to one, but the number of blank lines between them may differ. */
function pairWithFile(written: string[], actual: string[]): Quoted[] {
  const lastText = written.findLastIndex((line) => !isBlank(line));
  let next = 0;
  return written.map((line, index) => {
    if (isBlank(line)) {
      // Trailing blank lines pair up from the end, since the last one is the start of the line after the match.
      const isSpare = index > lastText && written.length - index > actual.length - next;
      const hasMatch = !isSpare && isBlank(actual[next] ?? '.');
      return { written: line, actual: hasMatch ? actual[next++] : undefined, skipped: [] };
    }
    const start = next;
    while (isBlank(actual[next] ?? '.')) next++;
    return { written: line, skipped: actual.slice(start, next), actual: actual[next++] };
  });
}

/** For each new line, the quoted line that it repeats or was made from. */
function sourcesOf(quoted: Quoted[], lines: string[]): (Quoted | undefined)[] {
  const olds = quoted.map(({ written }) => written.trim());
  const news = lines.map((line) => line.trim());
  // An empty last line is the start of the line after the match, so it must not align with another blank line.
  const withEndMarker = (keys: string[]): string[] => keys.with(-1, keys.at(-1) || '\n');
  const kept = align(withEndMarker(olds), withEndMarker(news)) ?? [];
  const sources: (Quoted | undefined)[] = [];
  let old = 0;
  for (let end = 0; end <= news.length; end++) {
    const oldEnd = end === news.length ? olds.length : kept[end];
    if (oldEnd === undefined) continue;
    const isOneForOne = oldEnd - old === end - sources.length;
    for (const line of news.slice(sources.length, end)) {
      const candidates = olds.slice(old, Math.min(oldEnd, old + LOOKAHEAD_LINES));
      const step = isOneForOne ? 0 : candidates.findIndex((candidate) => resembles(candidate, line));
      sources.push(step === -1 ? undefined : quoted[old + step]);
      old += step + 1;
    }
    if (end < news.length) sources.push(quoted[oldEnd]);
    old = oldEnd + 1;
  }
  return sources;
}

/** Whether their common prefix and suffix make up at least half of `old`. */
function resembles(old: string, line: string): boolean {
  let [start, end] = [0, 0];
  while (start < old.length && old[start] === line[start]) start++;
  while (end < old.length && old.at(-end - 1) === line.at(-end - 1)) end++;
  return old !== '' && (start + end) * 2 >= old.length;
}

/** `line` without its indentation, with the file's characters wherever it repeats `written`. */
function withFileCharacters(written: string, actual: string, line: string): string {
  const trailOf = (text: string): string => text.slice(text.trimEnd().length);
  const trail = trailOf(line) === trailOf(written) && !isBlank(actual) ? trailOf(actual) : trailOf(line);
  if (line.trim() === written.trim()) return actual.trim() + trail;
  const [olds = [], actuals = [], news = []] = [written, actual, line].map(
    (text): string[] => text.trim().match(TOKEN) ?? [],
  );
  const kept = align(olds, news) ?? [];
  const tokens = news.map((token, index) => {
    const actualToken = actuals[kept[index] ?? -1];
    // A space that aligns without either of its neighbours is a coincidence.
    const isCoincidence = isBlank(token) && kept[index - 1] === undefined && kept[index + 1] === undefined;
    return actualToken === undefined || isCoincidence || fold(actualToken) !== fold(token) ? token : actualToken;
  });
  return tokens.join('') + trail;
}

interface Setting {
  nearby: string[];
  startsLine: boolean;
  isWholeLines: boolean;
}

/** The indentation of each new line, if the model's indentation maps consistently to the file's. */
function translatedIndents(quoted: Quoted[], lines: string[], setting: Setting): string[] | null {
  const { nearby, startsLine, isWholeLines } = setting;
  const olds = quoted.map(({ written }) => written);
  const pairsFrom = (first: number) =>
    quoted
      .slice(first)
      .flatMap(({ written, actual = '' }): [string, string][] =>
        isBlank(written) ? [] : [[indentOf(written), indentOf(actual)]],
      );
  const actual = stepOf(nearby) ?? (nearby.some((line) => line.startsWith('\t')) ? '\t' : undefined);
  const stepsFrom = (first: number) => ({
    actual,
    written: stepOf(olds.slice(first), lines.slice(first)) ?? (actual === '\t' ? undefined : actual),
  });

  // A quote often begins after the indentation of its first line, and then that line tells nothing of the rest.
  const firstIndent = indentOf(quoted[0]?.actual ?? '');
  const mayBeCut = !isWholeLines && firstIndent !== '' && /^\S/.test(olds[0] ?? '');
  const [rest, restSteps] = [pairsFrom(1), stepsFrom(1)];
  if (mayBeCut && rest.length === 0 && !lines.slice(1).every(isBlank)) return null;
  const isRestInPlace = rest.every(([written, has]) => written === has || inFileSteps(written, restSteps) === has);
  const first = !startsLine || (mayBeCut && isRestInPlace) ? 1 : 0;

  const wanted = lines.slice(first).filter((line) => !isBlank(line));
  const indents = translateIndents(pairsFrom(first), wanted.map(indentOf), stepsFrom(first));
  if (!indents) return null;
  return lines.map((line, index) =>
    index < first ? firstIndent + indentOf(line) : (indents.get(indentOf(line)) ?? ''),
  );
}

/** If the model added, removed and re-indented no line, each keeps the indentation that it has in the file. */
function keptIndents(quoted: Quoted[], lines: string[], sources: (Quoted | undefined)[]): string[] | null {
  const isSame = (line: string, index: number): boolean => {
    const written = sources[index]?.written;
    return written !== undefined && indentOf(written) === indentOf(line) && isBlank(written) === isBlank(line);
  };
  return quoted.length === lines.length && lines.every(isSame)
    ? sources.map((source) => indentOf(source?.actual ?? ''))
    : null;
}
