// What holds for items of every format.
import { type Item, MAX_SWARM_ITEMS } from '../../shared/domain/swarm.ts';
import { fieldOf, placeholdersOf, promptMeasure } from '../../shared/domain/template.ts';
import { MAX_FRAME_BYTES, MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { MAX_FILE_SIZE } from '../text-file.ts';
import { type Entry, Misread } from './entry.ts';
import { FIELD_ADVICE, lacks, listed } from './fields.ts';

/** What a request keeps for its options, schema and environment. */
const ENVELOPE_BYTES = 2 * 1024 * 1024;

/** Stops at the first entry that is over a limit or lacks a field. Warns of those that are likely a waste. */
export function collectItems(entries: Iterable<Entry>, template: string, warn: (message: string) => void): Item[] {
  const fields = placeholdersOf(template);
  const lengthFor = promptMeasure(template);
  const items: Item[] = [];
  const seen = new Set<string>();
  const repeated: string[] = [];
  const empty: string[] = [];
  let bytes = ENVELOPE_BYTES + sizeOf(template);
  for (const entry of entries) {
    bytes += sizeOf(entry.item) + 1;
    if (items.push(entry.item) > MAX_SWARM_ITEMS) {
      throw new Misread(`It has more than ${MAX_SWARM_ITEMS} items, the most for one swarm. Split it.`);
    }
    if (bytes > MAX_FRAME_BYTES) {
      throw new Misread(
        `${entry.place} takes the request over ${MAX_FILE_SIZE}. Split the file, or leave out fields that are not needed.`,
      );
    }
    const values = fields.map((field) => valueOf(entry, field));
    if (lengthFor(entry.item) > MAX_PROMPT_CHARS) {
      throw new Misread(
        `${entry.place} makes a prompt of over ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`,
      );
    }
    const key = JSON.stringify(values);
    if (values.every((value) => value.trim() === '')) empty.push(entry.place);
    else if (seen.has(key)) repeated.push(entry.place);
    seen.add(key);
  }
  if (items.length === 0) throw new Misread('It has no items, so there is nothing to run.');
  if (empty.length) warn(`${firstOf(empty)}: every field that the template names is empty.`);
  if (repeated.length) warn(`${firstOf(repeated)}: the prompt is the same as an earlier one, and runs again.`);
  return items;
}

function valueOf({ item, place }: Entry, field: string): string {
  const value = fieldOf(item, field);
  if (value !== undefined) return value;
  const has =
    typeof item === 'string'
      ? 'It is plain text, which is {{item}}; for records, give --format csv, tsv, json or jsonl'
      : `It has ${listed(Object.keys(item)) || 'none'}`;
  throw new Misread(`${place} ${lacks(field)}. ${has}. ${FIELD_ADVICE}`);
}

const sizeOf = (value: Item): number => Buffer.byteLength(JSON.stringify(value));

const firstOf = ([first, ...others]: string[]): string =>
  `${first}${others.length ? ` and ${others.length} more` : ''}`;
