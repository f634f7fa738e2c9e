import { extname } from 'node:path';

export const FORMATS = ['lines', 'json', 'jsonl', 'csv', 'tsv'] as const;
export type Format = (typeof FORMATS)[number];

const BY_EXTENSION: Record<string, Format> = {
  '.json': 'json',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
};

/** A record or an error, as --json prints them. */
const OWN_OUTPUT = /^\{.*"swarmId":|^\{"error":.*"exitCode":/;

/** Lines have no fields, so a template that names one is not meant for them. */
export function formatOf(path: string, text: string, fields: string[]): Format {
  const isJson = OWN_OUTPUT.test(text) || (fields.some((field) => field !== 'item') && /^[ \t]*[[{]/m.test(text));
  return BY_EXTENSION[extname(path).toLowerCase()] ?? (isJson ? 'jsonl' : 'lines');
}
