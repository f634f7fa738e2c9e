import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TextFile } from '../../shared/tools/files/text-file.ts';
import { occurrences } from '../../shared/tools/match/finder.ts';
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
  const save = new URL('../../shared/tools/files/save.ts', import.meta.url);
  const call = mode === 'append' ? 'appendToFile(path, bytes)' : 'saveFiles([{ path, bytes }])';
  const script = `const { appendToFile, saveFiles } = await import('${save}');
    const [path, bytes] = [process.argv[1], Buffer.alloc(4e6)];
    try { ${call}; } catch (error) { console.log(error.code); }`;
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
  ['x\n\nx x', 'x', /more than once in a: at lines 1, 3\./],
  ['a  b\na\tb', 'a b', /more than once.*lines 1, 2/],
  ['ab', 'a b', /not found/],
  ['a b', 'ab', /not found/],
  ['a\nb', 'a b', /not found/],
  ['max  = 10', 'x = 1', /not found/],
  ['y = x  + 1', '  x + 1', /not found/],
  ['13\tfoo', '12\tfoo', /not found/],
  [
    '1\n2\n3\nfunction total(a) {\n\treturn a;\n}\n7\n8\n',
    'function totl(a) {\n  return a;\n}',
    /nearest lines:\n3\t3\n4\tfunction total\(a\) {\n5\t\treturn a;\n6\t}\n7\t7$/,
  ],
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
    const file = new TextFile('a', crlf(`${body}\n`));
    const starts = [...occurrences(file.text, old)];
    expect(starts).toEqual([...file.text.matchAll(new RegExp(`(?=${old})`, 'g'))].map(({ index }) => index));
    const edited = file.with(
      starts.slice(0, 1).map((start) => ({ start, end: start + old.length, text: replacement })),
    );
    expect(edited.bytes().toString()).toBe(crlf(`${body}\n`.replace(old, replacement)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('Edit makes several edits in order, or none', async () => {
  const { text, read } = toolbox({ a: 'one two two' });
  const edits = [
    { old_string: 'one', new_string: 'two' },
    { old_string: 'two', new_string: '2', replace_all: true },
  ];
  expect(await text('Edit', { path: 'a', edits: [...edits, edits[0]] })).toMatch(/^Edit 3 of 3 failed.*not found/);
  expect(read('a')).toBe('one two two');
  expect([await text('Edit', { path: 'a', edits }), read('a')]).toEqual(['Replaced 4 occurrences in a.', '2 2 2']);
});

test.each([
  ['a.json', '{\n"a": 1\n}', '{\n"a": 1\n"b": 2}', /a\.json no longer parses as JSON\. Line 3: comma expected/],
  ['a.json', '{}', '{} // why', /Line 1: invalid comment/],
  ['a.json', '{} // why', '{"a": 1,} // why', null],
  ['a.json', '{} // why', '{ // why', /no longer parses/],
  ['a.json', '{', '{{', null],
  ['a.json', undefined, '{', /does not parse as JSON/],
  ['a.json', undefined, '['.repeat(100_000), null],
  ['tsconfig.json', '{}', '{} // why', null],
  ['a.yml', 'a: 1\n', 'a: 1\na: 2\n', /as YAML\. Line 2: .*unique/],
  ['a.yaml', undefined, 'a: !Ref b\n---\nc: 1\n', null],
  ['a.toml', 'a = 1\n', 'a = 1\nb = \n', /as TOML\. Line 2: \w/],
  ['a.toml', undefined, 'a = 9223372036854775807\n', null],
  ['a.js', 'a;', 'import a from "a";\nif (a {}', /as JavaScript\. Line 2: Unexpected token]/],
  ['a.js', 'a;', '#!/usr/bin/env node\nwith (a) return 010;', null],
  ['a.jsx', undefined, 'export const a = <b>{await c}</b>;', null],
  ['a.js', undefined, `${'a;'.repeat(600_000)}(`, null],
  ['a.txt', '{}', '{', null],
])('tells when a change breaks %s (%#)', async (path, before, content, note) => {
  const { run, read } = toolbox(before ? { [path]: before } : {});
  const result = await run('Write', { path, content });
  expect([result.isError, read(path)]).toEqual([undefined, content]);
  expect(result.content).toMatch(note ?? /bytes\)\.$/);
});
