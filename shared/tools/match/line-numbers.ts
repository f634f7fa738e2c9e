/** As Read, `cat -n`, grep and other harnesses put them before a line. */
const PREFIX = /^ *(\d+)(?:(\t|→|[:|])|$)/;
/** These also follow a number that is part of the text, as in `404: not found`. */
const AMBIGUOUS = [':', '|'];

export interface Numbering {
  first: number;
  separator: string;
}

/** If each line has a number, one more than the last. A copy may begin after the first line's. */
export function numberingOf(text: string): Numbering | undefined {
  const prefixes = text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => PREFIX.exec(line));
  const skipped = prefixes.length > 1 && !prefixes[0] ? 1 : 0;
  const first = Number(prefixes[skipped]?.[1]) - skipped;
  const separator = prefixes.find((prefix) => prefix?.[2])?.[2];
  const isCounted = prefixes.every((prefix, place) => place < skipped || Number(prefix?.[1]) === first + place);
  if (!separator || !isCounted) return undefined;
  return withoutLineNumbers(text, { first, separator }).trim() ? { first, separator } : undefined;
}

/** Whether numbers could be the text's own, unless it is found at that very line. */
export const isAmbiguous = ({ separator }: Numbering): boolean => AMBIGUOUS.includes(separator);

/** A text that is not numbered in this way, from the same line, is left as it is: its numbers are its own. */
export function withoutLineNumbers(text: string, { first, separator }: Numbering): string {
  const lines = text.split('\n');
  const prefixes = lines.map((line) => PREFIX.exec(line));
  const isPrefix = prefixes.map((prefix, place) =>
    prefix?.[2] ? prefix[2] === separator : Number(prefix?.[1]) === first + place && lines.length > 1,
  );
  const start = isPrefix.findIndex((is, place) => is && prefixes[place]?.[2]);
  if (start < 0 || Number(prefixes[start]?.[1]) !== first + start) return text;
  const gap = AMBIGUOUS.includes(separator) ? /^ / : /^/;
  return lines.map((line, place) => (isPrefix[place] ? line.replace(PREFIX, '').replace(gap, '') : line)).join('\n');
}
