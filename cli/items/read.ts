import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { Item } from '../../shared/domain/swarm.ts';
import { placeholdersOf } from '../../shared/domain/template.ts';
import { checkLegible, fileError, nameOfFile, readTextFile } from '../text-file.ts';
import { collectItems } from './collect.ts';
import { type Entry, Misread } from './entry.ts';
import { type Format, formatOf } from './formats.ts';
import { jsonEntries, jsonLineEntries } from './json.ts';
import { lineEntries } from './lines.ts';
import { tableEntries } from './table.ts';

type Warn = (message: string) => void;

const READERS: Record<Format, (text: string, fields: string[], warn: Warn) => Iterable<Entry>> = {
  lines: lineEntries,
  json: jsonEntries,
  jsonl: jsonLineEntries,
  csv: (text, fields, warn) => tableEntries(text, [',', ';', '\t'], fields, warn),
  tsv: (text, fields, warn) => tableEntries(text, ['\t', ',', ';'], fields, warn),
};

export interface ItemOptions {
  format?: Format;
  encoding?: string;
}

/** The items in a file, or in stdin for `-`. Each has every field that `template` names, spelled as it is there. */
export async function readItems(
  path: string,
  template: string,
  { format = formatOf(path), encoding }: ItemOptions,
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
    return { items: collectItems(READERS[format](unfenced(text), fields, warn), template, warn), warnings };
  } catch (error) {
    throw error instanceof Misread ? fileError(path, error.message) : error;
  }
}

/** A list copied from a model's answer has a Markdown fence around it. Lines keep their numbers. */
function unfenced(text: string): string {
  const inner = text.trimEnd();
  const opening = /^```\w*(?=\n)/.exec(inner)?.[0];
  return opening && inner.endsWith('\n```') ? inner.slice(opening.length, -'```'.length) : text;
}
