// Matches the names in a template to those in a file.
import { LITERAL_BRACES } from '../../shared/domain/template.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { Misread } from './entry.ts';

const LIST_CHARS = 200;

/** What two spellings of one name share. */
export const folded = (name: string): string => name.normalize('NFKC').trim().replace(/\s+/g, ' ').toLowerCase();

/** For each of a file's `names`, what the template calls it: an empty list if it is not named there. */
export function matchFields(names: string[], fields: string[], place: string): string[][] {
  const matches = names.map((): string[] => []);
  for (const field of fields) {
    const placesOf = (isSame: (name: string) => boolean) => names.flatMap((name, at) => (isSame(name) ? [at] : []));
    const wanted = folded(field);
    const found = placesOf(names.includes(field) ? (name) => name === field : (name) => folded(name) === wanted);
    if (found.length > 1) {
      throw new Misread(`${place} has ${found.length} fields that {{${field}}} could mean. Rename all but one.`);
    }
    for (const at of found) matches[at]?.push(field);
  }
  return matches;
}

export const listed = (names: string[]): string => oneLine(names.map((name) => `"${name}"`).join(', '), LIST_CHARS);

export const lacks = (field: string): string => `has no field "${field}", which the template names`;

export const FIELD_ADVICE = `Correct the template or the file. To keep {{ as text in a template, write ${LITERAL_BRACES}.`;
