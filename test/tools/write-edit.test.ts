import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findText, replaceRanges } from '../../worker/tools/files/replace-text.ts';
import { toolbox } from './toolbox.ts';

test('Write creates folders, overwrites and appends, and shows each change', async () => {
  const { run, read, at } = toolbox();
  expect((await run('Write', { path: 'x/y/a', content: 'one\n' })).content).toMatch(/^Created/);
  expect((await run('Write', { path: 'x/y/a', content: 'two\n' })).diff).toMatch(/\n-one\n\+two\n$/);
  expect((await run('Write', { path: 'x/y/a', content: '三\n', mode: 'append' })).diff).toMatch(/\n two\n\+三\n$/);
  expect([read('x/y/a'), readdirSync(at('x/y'))]).toEqual(['two\n三\n', ['a']]);
});

test('Write replaces a file in one step, and keeps its mode and the links to it', async () => {
  const { run, read, at } = toolbox({ script: 'old' });
  chmodSync(at('script'), 0o751);
  symlinkSync('script', at('link'));
  const { ino } = statSync(at('script'));
  await run('Write', { path: 'link', content: 'new' });
  expect([read('script'), statSync(at('script')).mode & 0o777]).toEqual(['new', 0o751]);
  expect(statSync(at('script')).ino).not.toBe(ino);
  expect(lstatSync(at('link')).isSymbolicLink()).toBe(true);
});

test('Write follows a chain of dangling links from where each really lies', async () => {
  const { run, read, at } = toolbox({ 'deep/real/keep': '' });
  symlinkSync('deep/real', at('short'));
  symlinkSync('../second', at('deep/real/first'));
  symlinkSync('new/target', at('deep/second'));
  await run('Write', { path: 'short/first', content: 'arrived' });
  expect(read('deep/new/target')).toBe('arrived');
});

test.each([
  ['pipe', /is a pipe/],
  ['.', /is a folder/],
  ['new/', /names a folder/],
  ['loop', /form a loop/],
  ['file/below', /not a folder/],
])('Write refuses %s', async (path, reason) => {
  const { text, at, cwd } = toolbox({ file: '' });
  execFileSync('mkfifo', [at('pipe')]);
  symlinkSync('loop', at('loop'));
  expect(await text('Write', { path, content: 'x' })).toMatch(reason);
  expect(readdirSync(cwd).sort()).toEqual(['file', 'loop', 'pipe']);
});

test.each(['overwrite', 'append'])('a write (%s) that runs out of room changes nothing', (mode) => {
  const { cwd, read, at } = toolbox({ a: 'precious' });
  const save = new URL('../../worker/tools/files/save.ts', import.meta.url);
  const script = `const { saveFile } = await import('${save}');
    try { saveFile(process.argv[1], Buffer.alloc(4e6), '${mode}'); } catch (error) { console.log(error.code); }`;
  const node = [process.execPath, '--import=tsx', '--input-type=module', '-e', script, at('a')];
  expect(execFileSync('sh', ['-c', 'ulimit -f 2000; exec "$@"', 'sh', ...node], { encoding: 'utf8' })).toBe('EFBIG\n');
  expect([read('a'), readdirSync(cwd)]).toEqual(['precious', ['a']]);
});

test('a diff is bounded', async () => {
  const { run } = toolbox();
  expect((await run('Write', { path: 'a', content: 'x'.repeat(500_000) })).diff.length).toBeLessThan(21_000);
  expect((await run('Write', { path: 'b', content: 'x\n'.repeat(1e6) })).diff).toMatch(/too large/);
});

test.each([
  ['Latin-1', 'one\ncaf\xe9\n', 'one', '1', '1\ncaf\xe9\n'],
  ['a BOM', '\xef\xbb\xbfone', 'one', '1', '\xef\xbb\xbf1'],
  ['UTF-8', 'caf\xc3\xa9', 'é', 'è', 'caf\xc3\xa8'],
  ['CRLF with LF text', 'a\r\nb\r\nc\r\n', 'a\nb', '1\n2', '1\r\n2\r\nc\r\n'],
  ['CRLF with CRLF text', 'a\r\nb\r\n', 'a\r\nb', '1\r\n2', '1\r\n2\r\n'],
  ['CRLF, adding a line at the end', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['CRLF, from a line end', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
  ['mixed line ends', 'a\r\nb\nc\r\n', 'b', 'x\ny', 'a\r\nx\ny\nc\r\n'],
  ['dollar signs', 'a', 'a', "$& $' $$", "$& $' $$"],
])('Edit changes no other byte: %s', async (_, before, old_string, new_string, after) => {
  const { run, read } = toolbox({ a: Buffer.from(before, 'latin1') });
  expect((await run('Edit', { path: 'a', old_string, new_string })).diff).toContain('@@');
  expect(read('a', 'latin1')).toBe(after);
});

test.each([
  ['x x', 'x', /more than once/],
  ['aaa', 'aa', /more than once/],
  ['a\nb a\r\nb', 'a\nb', /more than once/],
  ['x', 'y', /not found/],
  ['caf\xe9', 'caf\uFFFD', /not UTF-8/],
  ['x', '', /empty/],
  ['new', 'new', /the same/],
])('Edit of %j refuses %j', async (before, old_string, reason) => {
  const { run, read } = toolbox({ a: Buffer.from(before, 'latin1') });
  const result = await run('Edit', { path: 'a', old_string, new_string: 'new' });
  expect(result).toEqual({ isError: true, content: expect.stringMatching(reason) });
  expect(read('a', 'latin1')).toBe(before);
});

test('Edit replaces all on request, within its limits', async () => {
  const { text, read, at } = toolbox({ a: 'x x x', many: 'x'.repeat(100_001), huge: 'x' });
  truncateSync(at('huge'), 2 ** 30);
  const all = (path) => text('Edit', { path, old_string: 'x', new_string: 'xx', replace_all: true });
  expect([await all('a'), read('a')]).toEqual(['Replaced 3 occurrences in a.', 'xx xx xx']);
  expect(await all('many')).toMatch(/at most/);
  expect(await all('huge')).toMatch(/at most/);
});

test('an edit in a CRLF file is the same edit as in an LF file', () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom('a', 'é', '\n'), minLength, maxLength: minLength * 3 });
  const crlf = (lf) => lf.replaceAll('\n', '\r\n');
  const property = fc.property(text(8), text(1), text(1), (body, old, replacement) => {
    const file = Buffer.from(crlf(`${body}\n`));
    const edited = replaceRanges(file, findText(file, old, Infinity).ranges, replacement, true);
    expect(edited.toString()).toBe(crlf(`${body}\n`.replaceAll(old, replacement)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
