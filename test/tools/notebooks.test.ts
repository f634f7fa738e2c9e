import { expect, test } from 'vitest';
import { toolbox } from './toolbox.ts';

const path = 'a.ipynb';
const TITLE = { cell_type: 'markdown', id: 'title', metadata: {}, source: ['# Sums'] };
const SUM = {
  cell_type: 'code',
  execution_count: 3,
  id: 'sum',
  metadata: { tags: ['slow'] },
  outputs: [
    { output_type: 'stream', text: ['total\n'] },
    { output_type: 'display_data', data: { 'image/png': 'AAAA', 'text/plain': ['<Figure>'] } },
    { output_type: 'error', ename: 'E', evalue: 'no', traceback: ['\x1b[31mE\x1b[0m: no'] },
  ],
  source: ['if a:\n', '    print("total")'],
};
const cleared = (...source) => ({ ...SUM, execution_count: null, outputs: [], source });
/** With a number that parsing and printing would spell otherwise. */
const notebook = (cells, indent = 1) =>
  JSON.stringify({ cells, metadata: { scale: 7 }, nbformat: 4, nbformat_minor: 5 }, null, indent).replace(
    /("scale": ?)7/,
    '$17.0',
  );

test('Read shows cells, with bounded output', async () => {
  const long = { cell_type: 'code', source: 'x', outputs: [{ text: 'y\n'.repeat(50_000) }] };
  const shown = await toolbox({ [path]: notebook([TITLE, SUM, long]) }).text(
    'Read',
    { path, n_lines: 1000 },
    { maxChars: 20_000 },
  );
  expect(shown.replace(/^\d+\t/gm, '')).toMatch(
    '[cell title: markdown]\n# Sums\n[cell sum: code]\nif a:\n    print("total")\n[output]\ntotal\n<Figure>\n[image/png, not shown]\nE: no\n[cell cell-2: code]\nx\n',
  );
  expect(shown).toMatch(/characters left out/);
});

const fresh = { cell_type: 'code', execution_count: null, id: 'ID', metadata: {}, outputs: [], source: ['b\n', 'c'] };

test.each([
  ['NotebookEdit', { cell_id: 'sum', new_source: 'b\nc' }, [TITLE, cleared('b\n', 'c')]],
  [
    'NotebookEdit',
    { cell_id: 'sum', new_source: 'b', cell_type: 'markdown' },
    [TITLE, { ...TITLE, id: 'sum', metadata: SUM.metadata, source: ['b'] }],
  ],
  ['NotebookEdit', { new_source: 'b\nc', edit_mode: 'insert' }, [fresh, TITLE, SUM]],
  ['NotebookEdit', { cell_id: 'sum', new_source: 'b\nc', edit_mode: 'insert' }, [TITLE, SUM, fresh]],
  ['NotebookEdit', { cell_id: 'title', new_source: '', edit_mode: 'delete' }, [SUM]],
  ['NotebookEdit', { cell_id: 'sum', new_source: '', edit_mode: 'delete' }, [TITLE]],
  ['Edit', { old_string: 'total', new_string: 'sum' }, [TITLE, cleared('if a:\n', '    print("sum")')]],
  ['Edit', { old_string: 'a:\n\tprint("total")\n', new_string: 'a:\n\tb\n' }, [TITLE, cleared('if a:\n', '    b')]],
  [
    'apply_patch',
    { input: `*** Update File: ${path}\n-# Sums\n+# All\n*** End Patch` },
    [{ ...TITLE, source: ['# All'] }, SUM],
  ],
])('%s %j changes no other byte', async (name, args, cells) => {
  for (const indent of [0, 1, '\t']) {
    const { run, read } = toolbox({ [path]: notebook([TITLE, SUM], indent) });
    await run(name, { path, ...args });
    expect(read(path).replace(/"[0-9a-f]{8}"/, '"ID"')).toBe(notebook(cells, indent));
  }
});

test.each([
  ['NotebookEdit', { cell_id: 'absent', new_source: '' }, /no cell absent.*title, sum/],
  ['NotebookEdit', { new_source: '' }, /Give cell_id/],
  ['Edit', { old_string: 'print("totals")', new_string: '' }, /not found.*\n5\t {4}print\("total"\)/s],
  ['apply_patch', { input: `*** Update File: ${path}\n+more\n*** End Patch` }, /beyond the source of a cell/],
])('%s refuses %j', async (name, args, reason) => {
  const { text, read } = toolbox({ [path]: notebook([TITLE, SUM]) });
  expect(await text(name, { path, ...args })).toMatch(reason);
  expect(read(path)).toBe(notebook([TITLE, SUM]));
});

test('a broken notebook is plain text', async () => {
  const { text } = toolbox({ [path]: `<<<\n${notebook([TITLE])}` });
  expect(await text('Read', { path })).toMatch(/^1\t<<<\n2\t{/);
  expect(await text('NotebookEdit', { path, cell_id: 'title', new_source: '' })).toMatch(/not a valid/);
  await text('Edit', { path, old_string: '<<<\n', new_string: '' });
  expect(await text('Read', { path })).toBe('1\t[cell title: markdown]\n2\t# Sums');
});
