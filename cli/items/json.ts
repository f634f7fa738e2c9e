import { messageOf } from '../../shared/domain/errors.ts';
import { parseTypedJson } from '../input-files.ts';
import { filledLines, ItemsError, matchFields, type ParsedItem } from './parse.ts';

const MAX_DEPTH = 64;

export function* jsonItems(text: string, fields: string[]): Generator<ParsedItem> {
  if (text.trim() === '') return;
  const values = parse(text, 1, 'Correct it, or for one value a line give --format jsonl.');
  if (!Array.isArray(values)) {
    throw new ItemsError(
      'It holds no array. Put [ and ] around the items, or pick them out: jq .KEY FILE | agentd swarm --items - --format json',
    );
  }
  for (const [index, value] of values.entries()) yield itemOf(value, fields, `Item ${index + 1}`);
}

export function* jsonLineItems(text: string, fields: string[]): Generator<ParsedItem> {
  // An array is never an item, so this is JSON under the wrong name.
  if (text.trimStart().startsWith('[')) return yield* jsonItems(text, fields);
  for (const { text: json, line } of filledLines(text)) {
    if (json.startsWith('//') || json.startsWith('#')) continue;
    const value = parse(json, line, 'Correct it, and keep each value on one line (jq -c).');
    yield itemOf(value, fields, `Line ${line}`);
  }
}

function parse(text: string, firstLine: number, advice: string): unknown {
  try {
    return parseTypedJson(text, firstLine);
  } catch (error) {
    throw new ItemsError(`${messageOf(error)} ${advice}`);
  }
}

function itemOf(value: unknown, fields: string[], location: string): ParsedItem {
  checkValue(value, location, 0);
  if (value === null || Array.isArray(value)) {
    const kind = value ? 'an array' : 'null';
    throw new ItemsError(`${location} is ${kind}. Make each item a string, a number or an object.`);
  }
  if (typeof value !== 'object') return { item: typeof value === 'string' ? value : JSON.stringify(value), location };
  const matches = matchFields(Object.keys(value), fields, location);
  const respelled = Object.entries(value).flatMap(([key, content], at) =>
    (matches[at]?.length ? matches[at] : [key]).map((name) => [name, content]),
  );
  return { item: Object.fromEntries(respelled), location };
}

/** Refuses what would not reach the prompt as it was written. */
function checkValue(value: unknown, location: string, depth: number): void {
  if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
    throw new ItemsError(`${location} has a number that cannot be kept exactly (about ${value}). Put it in quotes.`);
  }
  if (typeof value !== 'object' || value === null) return;
  if (depth === MAX_DEPTH) throw new ItemsError(`${location} is nested more than ${MAX_DEPTH} deep. Flatten it.`);
  for (const inner of Object.values(value)) checkValue(inner, location, depth + 1);
}
