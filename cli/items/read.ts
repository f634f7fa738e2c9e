import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Item } from '../../shared/domain/record.ts';
import { MAX_SWARM_ITEMS } from '../../shared/domain/swarm.ts';
import { fieldOf, placeholdersOf, promptMeasure } from '../../shared/domain/template.ts';
import { MAX_FRAME_BYTES, MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { checkLegible, fileError, MAX_FILE_SIZE, nameOfFile, readTextFile } from '../input-files.ts';
import { type Format, formatOf } from './formats.ts';
import { jsonItems, jsonLineItems } from './json.ts';
import { FIELD_ADVICE, ItemsError, lacks, lineItems, listed, type ParsedItem } from './parse.ts';
import { checkIsItem, lacksAnswer } from './results.ts';
import { tableItems } from './table.ts';

type Warn = (message: string) => void;

/** What a request keeps for its options, schema and environment. */
const ENVELOPE_BYTES = 2 * 1024 * 1024;

const READERS: Record<Format, (text: string, fields: string[], warn: Warn) => Iterable<ParsedItem>> = {
  lines: lineItems,
  json: jsonItems,
  jsonl: jsonLineItems,
  csv: (text, fields, warn) => tableItems(text, [',', ';', '\t'], fields, warn),
  tsv: (text, fields, warn) => tableItems(text, ['\t', ',', ';'], fields, warn),
};

export interface ItemOptions {
  format?: Format;
  encoding?: string;
}

/** The items in a file, or in stdin for `-`. Each has every field that `template` names, spelled as it is there. */
export async function readItems(
  path: string,
  template: string,
  { format, encoding }: ItemOptions,
): Promise<{ items: Item[]; warnings: string[] }> {
  if (encoding !== undefined && !normalizeEncoding(encoding)) {
    throw new AgentdError(
      'usage',
      `"${encoding}" is no encoding. Give one such as windows-1252, shift_jis or utf-16le.`,
    );
  }
  const text = await readTextFile(path, encoding);
  if (encoding === undefined) checkLegible(path, text, ', or name its encoding, such as --encoding windows-1252');
  const warnings: string[] = [];
  const warn: Warn = (message) => warnings.push(`${nameOfFile(path)}: ${message}`);
  const fields = placeholdersOf(template);
  try {
    const bare = unfenced(text);
    const entries = READERS[format ?? formatOf(path, bare, fields)](bare, fields, warn);
    return { items: collectItems(entries, template, warn), warnings };
  } catch (error) {
    throw error instanceof ItemsError ? fileError(path, error.message) : error;
  }
}

/** A list copied from a model's answer has a Markdown fence around it. Lines keep their numbers. */
function unfenced(text: string): string {
  const inner = text.trimEnd();
  const opening = /^```\w*(?=\n)/.exec(inner)?.[0];
  return opening && inner.endsWith('\n```') ? inner.slice(opening.length, -'```'.length) : text;
}

/** Stops at the first item that is over a limit or lacks a field. Warns of those that are likely a waste. */
function collectItems(entries: Iterable<ParsedItem>, template: string, warn: Warn): Item[] {
  const fields = placeholdersOf(template);
  const lengthFor = promptMeasure(template);
  const items: Item[] = [];
  const seen = new Set<string>();
  const repeated: string[] = [];
  const empty: string[] = [];
  const unanswered: string[] = [];
  let bytes = ENVELOPE_BYTES + sizeOf(template);
  for (const parsed of entries) {
    checkIsItem(parsed);
    if (lacksAnswer(parsed.item, fields)) {
      unanswered.push(parsed.location);
      continue;
    }
    bytes += sizeOf(parsed.item) + 1;
    if (items.push(parsed.item) > MAX_SWARM_ITEMS) {
      throw new ItemsError(`It has more than ${MAX_SWARM_ITEMS} items, the most for one swarm. Split it.`);
    }
    if (bytes > MAX_FRAME_BYTES) {
      throw new ItemsError(
        `${parsed.location} takes the request over ${MAX_FILE_SIZE}. Split the file, or leave out fields that are not needed.`,
      );
    }
    const values = fields.map((field) => valueOf(parsed, field));
    if (lengthFor(parsed.item) > MAX_PROMPT_CHARS) {
      throw new ItemsError(
        `${parsed.location} makes a prompt of over ${MAX_PROMPT_CHARS} characters. Name a file in it instead.`,
      );
    }
    const key = JSON.stringify(values);
    if (values.every((value) => value.trim() === '')) empty.push(parsed.location);
    else if (seen.has(key)) repeated.push(parsed.location);
    seen.add(key);
  }
  if (unanswered.length && !items.length)
    throw new ItemsError('None of its agents completed, so there is no answer to work on. Resume them first.');
  if (unanswered.length) warn(`${firstOf(unanswered)}: the agent did not complete, so its record is left out.`);
  if (items.length === 0) warn('It has no items, so there is nothing to run.');
  if (empty.length) warn(`${firstOf(empty)}: every field that the template names is empty.`);
  if (repeated.length) warn(`${firstOf(repeated)}: the prompt is the same as an earlier one, and runs again.`);
  return items;
}

function valueOf({ item, location }: ParsedItem, field: string): string {
  const value = fieldOf(item, field);
  if (value !== undefined) return value;
  const has =
    typeof item === 'string'
      ? 'It is plain text, which is {{item}}; for records, give --format csv, tsv, json or jsonl'
      : nearestIn(item, field);
  throw new ItemsError(`${location} ${lacks(field)}. ${has}. ${FIELD_ADVICE}`);
}

/** What there is at the end of as much of a field's path as the item has. */
function nearestIn(item: Record<string, unknown>, field: string): string {
  const found: string[] = [];
  let place: unknown = item;
  for (const key of field.split('.')) {
    if (!(place instanceof Object && Object.hasOwn(place, key))) break;
    place = (place as Record<string, unknown>)[key];
    found.push(key);
  }
  const names = place instanceof Object ? listed(Object.keys(place)) : '';
  return `${found.length ? `Its "${found.join('.')}"` : 'It'} has ${names || 'none'}`;
}

const sizeOf = (value: Item): number => Buffer.byteLength(JSON.stringify(value));

const firstOf = ([first, ...others]: string[]): string =>
  `${first}${others.length ? ` and ${others.length} more` : ''}`;
