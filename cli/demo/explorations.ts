import { extname } from 'node:path';
import { oneLine } from '../../shared/domain/truncate.ts';
import { counted } from '../../shared/view/numbers.ts';
import type { Call } from './model-server.ts';

const README_NAMES = './{README,Readme,readme}*';
const QUOTE_CHARS = 70;

interface Exploration {
  description: string;
  /** Given its tool results so far: the next call, or the finding. */
  next(results: string[]): Call | string;
}

export const EXPLORATIONS: Exploration[] = [
  { description: 'count the files', next: countFiles },
  { description: 'find open work', next: findOpenWork },
  { description: 'read the README', next: readReadme },
];

function countFiles([listing]: string[]): Call | string {
  if (listing === undefined) return ['Glob', { pattern: '*' }];
  const { rows, atLeast } = pageOf(listing);
  if (rows.length === 0) return 'The search found no files.';
  const kinds = new Map<string, number>();
  for (const kind of rows.map((file) => extname(file) || 'without extension')) {
    kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  }
  const commonest = [...kinds].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const breakdown = commonest.map(([kind, count]) => `${count} ${kind}`).join(', ');
  return `The folder has ${atLeast}${counted(rows.length, 'file')}, among them ${breakdown}.`;
}

function findOpenWork([counts]: string[]): Call | string {
  if (counts === undefined) return ['Grep', { pattern: '\\b(TODO|FIXME)\\b', output_mode: 'count' }];
  const { rows, atLeast } = pageOf(counts);
  const files = rows
    .map((row) => ({ path: row.slice(0, row.lastIndexOf(':')), lines: Number(row.slice(row.lastIndexOf(':') + 1)) }))
    .filter(({ lines }) => lines > 0)
    .sort((a, b) => b.lines - a.lines);
  if (!files[0]) return 'The search found no TODO or FIXME.';
  const total = files.reduce((sum, { lines }) => sum + lines, 0);
  const extent = `${atLeast}${counted(total, 'line')} in ${counted(files.length, 'file')}`;
  return `TODO or FIXME is on ${extent}, most often in ${files[0].path}.`;
}

function readReadme([listing, content]: string[]): Call | string {
  if (listing === undefined) return ['Glob', { pattern: README_NAMES }];
  const [path] = pageOf(listing).rows;
  if (!path) return 'There is no README.';
  if (content === undefined) return ['Read', { path, n_lines: 40 }];
  const firstWords = /^\d+\t[# ]*(\p{L}.*)$/mu.exec(content)?.[1];
  return firstWords ? `${path} opens with "${oneLine(firstWords, QUOTE_CHARS)}".` : `${path} does not open with text.`;
}

/** The rows of a search's result, without the tool's own remarks. */
function pageOf(result: string): { rows: string[]; atLeast: string } {
  const lines = /^(No files match|No matches|The search found nothing)/.test(result) ? [] : result.split('\n');
  const rows = lines.filter((line) => !/^\[.*\]$/.test(line));
  return { rows, atLeast: rows.length < lines.length ? 'at least ' : '' };
}
