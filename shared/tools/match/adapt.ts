// After a loose match, carries the model's change over to the file's own text.
import { align } from './align.ts';
import type { Span } from './finder.ts';
import { fold } from './fold.ts';
import { indentOf, inOwnSteps, stepOf, translateIndents } from './indentation.ts';

const NEARBY_CHARS = 2000;
/** How many lines on to look for the line that a changed one was made from. */
const LOOKAHEAD_LINES = 20;
/** Words, runs of spaces and single signs. Folding a text leaves their number the same. */
const TOKEN = /\s+|\.{3}|[\p{L}\p{N}\p{M}\p{Cf}_]+|./gsu;

/** A line as the model quoted it, and what it stands for in the file. */
interface Quoted {
  written: string;
  /** Absent for a blank line that the file does not have. */
  own?: string;
  /** The file's blank lines before it that the model left out. */
  skipped: string[];
}

/**
 * What to put in place of `span`, which `old` matched loosely, so that it changes as `old` does into `replacement`.
 * Null if it is unclear how the lines are to be indented.
 */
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
  const nearby = text.slice(Math.max(0, span.start - NEARBY_CHARS), span.end + NEARBY_CHARS).split('\n');
  const startsLine = span.start === 0 || text[span.start - 1] === '\n';
  const indents =
    translated(quoted, lines, { nearby: nearby.slice(span.start > NEARBY_CHARS ? 1 : 0), startsLine, isWholeLines }) ??
    unmoved(quoted, lines, sources);
  if (!indents) return null;

  const adapted = lines.flatMap((line, place) => {
    const source = sources[place];
    if (source && isBlank(line)) return line === source.written ? (source.own ?? []) : line;
    const body = source?.own === undefined ? line.trimStart() : withOwnCharacters(source.written, source.own, line);
    const isAfterNewBlank = place > 0 && !sources[place - 1] && isBlank(lines[place - 1] ?? '');
    return [...(isAfterNewBlank ? [] : (source?.skipped ?? [])), isBlank(line) ? line : indents[place] + body];
  });
  return adapted.join('\n');
}

const isBlank = (line: string): boolean => line.trim() === '';

/** The lines with text are the same on both sides, but the blank ones between them need not be. */
function pairWithFile(written: string[], own: string[]): Quoted[] {
  const lastText = written.findLastIndex((line) => !isBlank(line));
  let next = 0;
  return written.map((line, place) => {
    if (isBlank(line)) {
      // At the end, the last one counts: it is the start of the line that follows.
      const isSpare = place > lastText && written.length - place > own.length - next;
      return { written: line, own: isSpare || !isBlank(own[next] ?? '.') ? undefined : own[next++], skipped: [] };
    }
    const start = next;
    while (isBlank(own[next] ?? '.')) next++;
    return { written: line, skipped: own.slice(start, next), own: own[next++] };
  });
}

/** For each new line, the quoted line that it repeats or was made from. */
function sourcesOf(quoted: Quoted[], lines: string[]): (Quoted | undefined)[] {
  const olds = quoted.map(({ written }) => written.trim());
  const news = lines.map((line) => line.trim());
  // An empty last line is the start of the line that follows, and no other blank one may take its place.
  const marked = (keys: string[]): string[] => keys.with(-1, keys.at(-1) || '\n');
  const kept = align(marked(olds), marked(news)) ?? [];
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

/** Whether half of `old` is still there at the two ends of `line`. */
function resembles(old: string, line: string): boolean {
  let [start, end] = [0, 0];
  while (start < old.length && old[start] === line[start]) start++;
  while (end < old.length && old.at(-end - 1) === line.at(-end - 1)) end++;
  return old !== '' && (start + end) * 2 >= old.length;
}

/** `line` without its indentation, with the file's characters wherever it repeats `written`. */
function withOwnCharacters(written: string, own: string, line: string): string {
  const trailOf = (text: string): string => text.slice(text.trimEnd().length);
  const trail = trailOf(line) === trailOf(written) && !isBlank(own) ? trailOf(own) : trailOf(line);
  if (line.trim() === written.trim()) return own.trim() + trail;
  const [olds = [], owns = [], news = []] = [written, own, line].map(
    (text): string[] => text.trim().match(TOKEN) ?? [],
  );
  const kept = align(olds, news) ?? [];
  const tokens = news.map((token, place) => {
    const ownToken = owns[kept[place] ?? -1];
    // Any two lines share a space somewhere.
    const isChance = isBlank(token) && kept[place - 1] === undefined && kept[place + 1] === undefined;
    return ownToken === undefined || isChance || fold(ownToken) !== fold(token) ? token : ownToken;
  });
  return tokens.join('') + trail;
}

interface Place {
  nearby: string[];
  startsLine: boolean;
  isWholeLines: boolean;
}

/** The indentation of each new line, if the model's is a faithful picture of the file's. */
function translated(quoted: Quoted[], lines: string[], { nearby, startsLine, isWholeLines }: Place): string[] | null {
  const olds = quoted.map(({ written }) => written);
  const pairsFrom = (first: number) =>
    quoted
      .slice(first)
      .flatMap(({ written, own = '' }): [string, string][] =>
        isBlank(written) ? [] : [[indentOf(written), indentOf(own)]],
      );
  const own = stepOf(nearby) ?? (nearby.some((line) => line.startsWith('\t')) ? '\t' : undefined);
  const stepsFrom = (first: number) => ({
    own,
    written: stepOf(olds.slice(first), lines.slice(first)) ?? (own === '\t' ? undefined : own),
  });

  // A quote often begins after the indentation of its first line, and then that line tells nothing of the rest.
  const firstIndent = indentOf(quoted[0]?.own ?? '');
  const mayBeCut = !isWholeLines && firstIndent !== '' && /^\S/.test(olds[0] ?? '');
  const [rest, restSteps] = [pairsFrom(1), stepsFrom(1)];
  if (mayBeCut && rest.length === 0 && !lines.slice(1).every(isBlank)) return null;
  const isRestInPlace = rest.every(([written, has]) => written === has || inOwnSteps(written, restSteps) === has);
  const first = !startsLine || (mayBeCut && isRestInPlace) ? 1 : 0;

  const wanted = lines.slice(first).filter((line) => !isBlank(line));
  const indents = translateIndents(pairsFrom(first), wanted.map(indentOf), stepsFrom(first));
  if (!indents) return null;
  return lines.map((line, place) =>
    place < first ? firstIndent + indentOf(line) : (indents.get(indentOf(line)) ?? ''),
  );
}

/** Where no line comes, goes or moves sideways, each keeps what it has, however the model indented it. */
function unmoved(quoted: Quoted[], lines: string[], sources: (Quoted | undefined)[]): string[] | null {
  const isSame = (line: string, place: number): boolean => {
    const written = sources[place]?.written;
    return written !== undefined && indentOf(written) === indentOf(line) && isBlank(written) === isBlank(line);
  };
  return quoted.length === lines.length && lines.every(isSame)
    ? sources.map((source) => indentOf(source?.own ?? ''))
    : null;
}
