import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import { fold } from '../../shared/tools/match/fold.ts';

const MAX_SUGGESTIONS = 3;

const normalized = (name: string): string => fold(name).normalize('NFKC').toLowerCase().trim();

/** Existing paths that differ from `path` only in look-alikes, Unicode form or case, or else in the extension. */
export async function similarPaths(path: string, mayExtensionDiffer = true): Promise<string[]> {
  const parent = dirname(path);
  const folders = existsSync(parent) ? [parent] : await similarPaths(parent, false);
  const listings = await Promise.all(
    folders.map(async (folder) =>
      (await readdir(folder).catch((): string[] => [])).sort().map((name) => join(folder, name)),
    ),
  );
  const entries = listings.flat().filter((entry) => entry !== path);
  const wanted = normalized(basename(path));
  const alike = entries.filter((entry) => normalized(basename(entry)) === wanted);
  if (alike.length > 0 || !mayExtensionDiffer) return alike.slice(0, MAX_SUGGESTIONS);
  const stems = [wanted, parse(wanted).name];
  return entries.filter((entry) => stems.includes(normalized(parse(entry).name))).slice(0, MAX_SUGGESTIONS);
}

/** A model cannot copy a character that it cannot tell from another, but it can write its JSON escape. */
export function withJsonEscapes(path: string): string {
  const escaped = path.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return fold(path).normalize('NFKC') === path ? path : `${path} (in JSON, "${escaped}")`;
}
