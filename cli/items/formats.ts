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

/** Lines have no fields, so a template that names one is not meant for them. */
export const formatOf = (path: string, text: string, fields: string[]): Format =>
  BY_EXTENSION[extname(path).toLowerCase()] ??
  (fields.some((field) => field !== 'item') && /^[ \t]*[[{]/m.test(text) ? 'jsonl' : 'lines');
