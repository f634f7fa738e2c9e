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

export const formatOf = (path: string): Format => BY_EXTENSION[extname(path).toLowerCase()] ?? 'lines';
