// Bash leaves splitting and quoting to a completer, and replaces only what follows the last "=" or ":".
import type { Candidate } from './position.ts';

/** The words of an unfinished line without their quotes, and the quote that is still open. Nothing is expanded. */
export function splitLine(line: string): { words: string[]; quote: string } {
  const words: string[] = [];
  let word: string | null = null;
  let quote = '';
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (!quote && /\s/.test(character)) {
      if (word !== null) words.push(word);
      word = null;
      continue;
    }
    word ??= '';
    if (character === quote) quote = '';
    else if (!quote && `'"`.includes(character)) quote = character;
    else word += character === '\\' && quote !== "'" ? line.charAt(++at) : character;
  }
  return { words: [...words, word ?? ''], quote };
}

/** What to put in place of `replaced`, the end of `line`. Where bash only lists them, they get their descriptions. */
export function bashReplies(candidates: Candidate[], line: string, replaced: string, isListing: boolean): string[] {
  const { words, quote } = splitLine(line.slice(0, line.length - replaced.length));
  const kept = words.at(-1)?.length ?? 0;
  const ends = candidates.map(({ value, about }) => ({ value: value.slice(kept), about }));
  if (isListing && ends.length > 1) {
    const width = Math.max(...ends.map(({ value }) => value.length));
    return ends.map(({ value, about }) => (about ? `${value.padEnd(width)}  ${about}` : value));
  }
  const values = ends.map(({ value }) => value);
  if (quote) return values.filter((value) => !/['"`$\\!]/.test(value));
  return values.map((value) => value.replace(/[^\w@%+=:,./\u0080-\uffff-]/g, '\\$&'));
}
