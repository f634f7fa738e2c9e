// What is known of well-known models. scripts/catalogue.ts writes the file, whose header explains its columns.
import { readFileSync } from 'node:fs';
import { packagePath } from '../../shared/node/package.ts';
import type { Prices } from './schema.ts';

export interface KnownModel {
  /** Listed for this very host, and not only found by its name. */
  isOnHost: boolean;
  contextWindow: number;
  maxOutputTokens: number;
  vision: boolean;
  /** In rising order. Each holds for a request with more input tokens than `above`. */
  tiers: (Prices & { above: number })[];
}

let lines: string[] | undefined;

export function lookUp(id: string, host: string): KnownModel | undefined {
  lines ??= readFileSync(packagePath('daemon/config/catalogue.tsv'), 'utf8').split('\n');
  const start = `${id}\t`;
  const rows = lines.filter((line) => line.startsWith(start)).map((line) => line.split('\t'));
  const row = rows.find(([, listedHost]) => listedHost === host) ?? rows[0];
  if (!row) return undefined;
  const [, listedHost, window, output, input, ...tiers] = row;
  return {
    isOnHost: listedHost === host,
    contextWindow: Number(window),
    maxOutputTokens: Number(output),
    vision: input === 'image',
    tiers: tiers.map(tierOf),
  };
}

/** A cache price of 0 stands for the price of input. */
function tierOf(figures: string): KnownModel['tiers'][number] {
  const [above = 0, input = 0, output = 0, cached, cacheWrite] = figures.split(' ').map(Number);
  return { above, input, output, cached: cached || input, cacheWrite: cacheWrite || input };
}
