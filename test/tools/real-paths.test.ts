import { readdirSync, renameSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toolbox } from './toolbox.ts';

const patch = (line) => ({ input: `*** Begin Patch\n${line}\n*** End Patch` });

test.each([
  ['Read', { path: 'box/a' }],
  ['ReadMediaFile', { path: 'box/a' }],
  ['Grep', { path: 'box/a', pattern: '.' }],
  ['Glob', { path: 'box/a', pattern: '*' }],
  ['Write', { path: 'box/a', content: 'x' }],
  ['Write', { path: 'box/a', content: 'x', mode: 'append' }],
  ['Edit', { path: 'box/a', old_string: 'key', new_string: 'x' }],
  ['NotebookEdit', { path: 'box/a', new_source: 'x', edit_mode: 'insert', cell_type: 'code' }],
  ['apply_patch', patch('*** Delete File: box/a')],
])('%s refuses a path in which a link has appeared since it was judged', async (name, args) => {
  for (const [swapped, target] of Object.entries({ box: 'keys', 'box/a': 'keys/a' })) {
    const { at, text, read } = toolbox({ 'box/a': 'plain', 'keys/a': 'key' });
    renameSync(at(swapped), at('former'));
    symlinkSync(at(target), at(swapped));
    expect(await text(name, args, { judged: [['box/a', at('box/a')]] })).toContain('changed after this call');
    expect([read('keys/a'), readdirSync(at('keys'))]).toEqual(['key', ['a']]);
  }
});

test.each([{}, { '-C': 1 }, { output_mode: 'count' }, { output_mode: 'files_with_matches' }])(
  'files that change during a search are searched again, with the same result (%o)',
  async (more) => {
    const { at, text } = toolbox({
      '.gitignore': '/src/built\n',
      'src/a': 'one\ntwo\nthree\nfour\nfive\ntwo',
      'src/deep/b': 'two\n',
      'src/built/c': 'two\n',
    });
    const args = { pattern: 'two', path: 'src', ...more };
    const calm = await text('Grep', args);
    expect(calm).toMatch(/^src\/a[^]*src\/deep\/b/);
    expect(calm).not.toContain('built');
    // To a search that began in the past, every file has changed since.
    vi.setSystemTime(0);
    onTestFinished(() => void vi.useRealTimers());
    expect(await text('Grep', args, { judged: [['src', at('src')]] })).toBe(calm);
  },
);
