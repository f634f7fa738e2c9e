// What the readers of all formats share.
import type { Item } from '../../shared/domain/record.ts';
import { LITERAL_BRACES } from '../../shared/domain/template.ts';
import { oneLine } from '../../shared/domain/truncate.ts';

const LIST_CHARS = 200;

export interface ParsedItem {
  item: Item;
  /** Where a person finds it, such as `Line 7`. */
  location: string;
}

/** A fault in a file's text. Whoever read the file adds its name. */
export class ItemsError extends Error {}

/** The lines that are not blank, trimmed and numbered from 1. One at a time, so that too many are refused early. */
export function* filledLines(text: string): Generator<{ text: string; line: number }> {
  for (let start = 0, line = 1; start < text.length; line++) {
    const newline = text.indexOf('\n', start);
    const end = newline < 0 ? text.length : newline;
    const content = text.slice(start, end).trim();
    if (content) yield { text: content, line };
    start = end + 1;
  }
}

export function* lineItems(text: string): Generator<ParsedItem> {
  for (const { text: item, line } of filledLines(text)) yield { item, location: `Line ${line}` };
}

/** What two spellings of one name share. */
export const folded = (name: string): string => name.normalize('NFKC').trim().replace(/\s+/g, ' ').toLowerCase();

/** For each of a file's `names`, what the template calls it: an empty list if it is not named there. */
export function matchFields(names: string[], fields: string[], location: string): string[][] {
  const matches = names.map((): string[] => []);
  for (const field of fields) {
    const placesOf = (isSame: (name: string) => boolean) => names.flatMap((name, at) => (isSame(name) ? [at] : []));
    const wanted = folded(field);
    const found = placesOf(names.includes(field) ? (name) => name === field : (name) => folded(name) === wanted);
    if (found.length > 1) {
      throw new ItemsError(`${location} has ${found.length} fields that {{${field}}} could mean. Rename all but one.`);
    }
    for (const at of found) matches[at]?.push(field);
  }
  return matches;
}

export const listed = (names: string[]): string => oneLine(names.map((name) => `"${name}"`).join(', '), LIST_CHARS);

export const lacks = (field: string): string => `has no field "${field}", which the template names`;

export const FIELD_ADVICE = `Correct the template or the file. To keep {{ as text in a template, write ${LITERAL_BRACES}.`;
