/** A line number, as Read, `cat -n`, grep and other products print it. */
const PREFIX = /^ *(\d+)(?:(\t|→|[:|])|$)/;
/** These also follow a number that is part of the text, as in `404: not found`. */
const AMBIGUOUS = [':', '|'];

interface Numbering {
  first: number;
  separator: string;
}

/** Defined if the lines have consecutive numbers. The first line may lack one, as a copy can begin after it. */
export function numberingOf(text: string): Numbering | undefined {
  const prefixes = text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => PREFIX.exec(line));
  const skipped = prefixes.length > 1 && !prefixes[0] ? 1 : 0;
  const first = Number(prefixes[skipped]?.[1]) - skipped;
  const separator = prefixes.find((prefix) => prefix?.[2])?.[2];
  const isCounted = prefixes.every((prefix, index) => index < skipped || Number(prefix?.[1]) === first + index);
  if (!separator || !isCounted) return undefined;
  return withoutLineNumbers(text, { first, separator }).trim() ? { first, separator } : undefined;
}

/** Whether the numbers could be part of the text. If so, a match counts only at that very line. */
export const isAmbiguous = ({ separator }: Numbering): boolean => AMBIGUOUS.includes(separator);

/** Leaves the text alone unless it has this separator and first number: other numbers are part of the text. */
export function withoutLineNumbers(text: string, { first, separator }: Numbering): string {
  const lines = text.split('\n');
  const prefixes = lines.map((line) => PREFIX.exec(line));
  const isPrefix = prefixes.map((prefix, index) =>
    prefix?.[2] ? prefix[2] === separator : Number(prefix?.[1]) === first + index && lines.length > 1,
  );
  const start = isPrefix.findIndex((is, index) => is && prefixes[index]?.[2]);
  if (start < 0 || Number(prefixes[start]?.[1]) !== first + start) return text;
  const gap = AMBIGUOUS.includes(separator) ? /^ / : /^/;
  return lines.map((line, index) => (isPrefix[index] ? line.replace(PREFIX, '').replace(gap, '') : line)).join('\n');
}
