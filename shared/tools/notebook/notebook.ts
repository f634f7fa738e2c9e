// Jupyter's format, version 4.
import { stripVTControlCharacters } from 'node:util';
import { cutMiddle, oneLine } from '../../domain/truncate.ts';
import { withLf } from '../files/line-ends.ts';

const MAX_OUTPUT_CHARS = 2000;

type Lines = string | string[];

interface Output {
  text?: Lines;
  data?: Record<string, unknown>;
  ename?: string;
  evalue?: string;
  traceback?: string[];
}

export interface Cell {
  id?: string;
  cell_type: string;
  source: Lines;
  outputs?: Output[];
  [field: string]: unknown;
}

export interface Notebook {
  cells: Cell[];
  nbformat_minor?: number;
}

export const isNotebookPath = (path: string): boolean => /\.ipynb$/i.test(path);

/** Undefined for any other file. A broken notebook, as after a merge, counts as plain text so that it can be fixed. */
export function notebookIn({ path, text }: { path: string; text: string }): Notebook | undefined {
  if (!isNotebookPath(path)) return undefined;
  try {
    const notebook = JSON.parse(text) as Notebook;
    const isCell = ({ cell_type, source, outputs = [] }: Cell) =>
      typeof cell_type === 'string' && isLines(source) && outputs.every((output) => output instanceof Object);
    return notebook.cells.every(isCell) ? notebook : undefined;
  } catch {
    return undefined;
  }
}

/** Cells have ids only since version 4.5. */
export const idOf = (cell: Cell, index: number): string => String(cell.id ?? `cell-${index}`);

/** What Read shows of a cell: a line that names it, its source, and the lines of its output. */
export function partsOf(
  cell: Cell,
  index: number,
  mask = (text: string) => text,
): { heading: string; source: string; output: string[] } {
  const output = mask(withLf((cell.outputs ?? []).map((one) => outputText(one).trimEnd()).join('\n')));
  return {
    heading: `[cell ${oneLine(idOf(cell, index), 80)}: ${oneLine(cell.cell_type, 20)}]`,
    source: mask(withLf(joined(cell.source))),
    output: output ? ['[output]', ...stripVTControlCharacters(cutMiddle(output, MAX_OUTPUT_CHARS)).split('\n')] : [],
  };
}

export const linesOfNotebook = ({ cells }: Notebook, mask: (text: string) => string): string[] =>
  cells
    .map((cell, index) => partsOf(cell, index, mask))
    .flatMap(({ heading, source, output }) => [heading, ...source.split('\n'), ...output]);

const isLines = (value: unknown): value is Lines => [value].flat().every((line) => typeof line === 'string');

const joined = (lines: unknown): string => (isLines(lines) ? [lines].flat().join('') : '');

function outputText({ text, data, ename, evalue, traceback }: Output): string {
  if (ename) return Array.isArray(traceback) && traceback.length > 0 ? traceback.join('\n') : `${ename}: ${evalue}`;
  if (!data) return joined(text);
  const plain = joined(data['text/plain']);
  const unshown = Object.keys(data).filter((type) => !plain || type.startsWith('image/'));
  return [plain, ...unshown.map((type) => `[${type}, not shown]`)].filter(Boolean).join('\n');
}
