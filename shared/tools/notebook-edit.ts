import type { ToolResult } from '../domain/message.ts';
import { type ArgumentsFor, defineFileTool, type FileContext, type Zod } from './file-tool.ts';
import { commit } from './files/commit.ts';
import { withLf } from './files/line-ends.ts';
import { unmasked } from './files/masks.ts';
import type { Splice } from './files/splice.ts';
import { realPathOf } from './files/real-path.ts';
import { TextFile } from './files/text-file.ts';
import { asSourceLines, cellSplices } from './notebook/cell-splices.ts';
import { type Cell, idOf, type Notebook, notebookIn, partsOf } from './notebook/notebook.ts';

const LISTED_IDS = 30;
const FIRST_MINOR_WITH_IDS = 5;

const parameters = (z: Zod) =>
  z.object({
    path: z.string().min(1),
    cell_id: z.string().optional().describe('As Read shows it'),
    new_source: z.string().optional().describe('Not needed to delete'),
    cell_type: z.enum(['code', 'markdown', 'raw']).optional(),
    edit_mode: z.enum(['replace', 'insert', 'delete']).optional().describe('Default replace'),
  });
type Args = ArgumentsFor<typeof parameters>;

export const notebookEditTool = defineFileTool({
  name: 'NotebookEdit',
  description: 'Replace or delete one cell of an .ipynb file, or insert one after cell_id (without it, at the top).',
  parameters,
  changesFiles: true,
  comesWith: ['Edit'],
  access: ({ path, new_source = '' }) => [
    { kind: 'edit', path, replacements: [{ old_string: '', new_string: new_source }] },
  ],
  // A diff of the text would not say which cell it is.
  preview: (args) => ({ detail: JSON.stringify(args, null, 2) }),
  run: notebookEdit,
});

async function notebookEdit(args: Args, context: FileContext): Promise<ToolResult> {
  const absolute = realPathOf(context, args.path);
  const before = await TextFile.read(args.path, absolute);
  const notebook = notebookIn(before);
  if (!notebook) throw new Error(`${args.path} is not a valid .ipynb notebook of version 4. Change it with Edit.`);
  const [done, splices] = await plan(before.text, notebook, args, context);
  const isRenumbered = (args.edit_mode ?? 'replace') !== 'replace' && notebook.cells.some(({ id }) => id === undefined);
  const summary = `${done} in ${args.path}.${isRenumbered ? ' The cells after it have new numbers.' : ''}`;
  return commit({ absolute, before, after: before.with(splices) }, summary, context);
}

async function plan(
  text: string,
  { cells, nbformat_minor: minor = 0 }: Notebook,
  args: Args,
  { masker }: FileContext,
): Promise<[string, Splice[]]> {
  const { cell_id: id, cell_type: type, edit_mode: mode } = args;
  if (args.new_source === undefined && mode !== 'delete') throw new Error('Give new_source, the text of the cell.');
  const sourceAfter = (before: string) => unmasked(args.path, before, withLf(args.new_source ?? ''), masker);
  const splices = await cellSplices(text);
  if (mode === 'insert') {
    const index = id ? findCell(cells, id).index + 1 : 0;
    const newId = minor >= FIRST_MINOR_WITH_IDS ? crypto.randomUUID().slice(0, 8) : undefined;
    const cell = newCell(type ?? 'code', sourceAfter(''), { id: newId, metadata: {} });
    return [`Inserted ${cell.cell_type} cell ${idOf(cell, index)}`, [splices.insert(index, cell)]];
  }
  const { cell, index } = findCell(cells, id);
  if (mode === 'delete') return [`Deleted cell ${id}`, [splices.remove(index)]];
  const source = sourceAfter(partsOf(cell, index).source);
  const done = `Replaced cell ${id}${cell.outputs?.length ? ' and cleared its output' : ''}`;
  if (!type || type === cell.cell_type) return [done, splices.setSource(index, source)];
  return [done, [splices.replace(index, newCell(type, source, cell))]];
}

function findCell(cells: Cell[], id: string | undefined): { cell: Cell; index: number } {
  const ids = cells.map(idOf);
  const index = ids.indexOf(id ?? '');
  const cell = cells[index];
  if (cell && ids.lastIndexOf(id ?? '') === index) return { cell, index };
  if (cell) throw new Error(`Several cells have the id ${id}. Change the one that you mean with Edit.`);
  const listed = ids.slice(0, LISTED_IDS).join(', ') + (ids.length > LISTED_IDS ? ' and more, which Read shows' : '');
  throw new Error(
    `${id ? `There is no cell ${id}` : 'Give cell_id, or set edit_mode to insert'}. The cells: ${listed || 'none'}.`,
  );
}

/** With the fields that its type allows, in Jupyter's order. */
function newCell(type: string, source: string, { id, metadata, attachments }: Partial<Cell>): Cell {
  const lines = asSourceLines(source);
  if (type === 'code') return { cell_type: type, execution_count: null, id, metadata, outputs: [], source: lines };
  return { attachments, cell_type: type, id, metadata, source: lines };
}
