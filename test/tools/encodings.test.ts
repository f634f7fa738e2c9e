import { describe, expect, test } from 'vitest';
import { toolbox } from './toolbox.ts';

const patch = (body) => ({ input: `*** Begin Patch\n${body}\n*** End Patch` });
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

describe.each([
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['CR CR LF', (text) => Buffer.from(text.replaceAll('\n', '\r\r\n'))],
  ['UTF-8 with a BOM', (text) => Buffer.from(`\uFEFF${text}`)],
  ['UTF-16LE with CRLF', (text) => utf16(text.replaceAll('\n', '\r\n'))],
  ['UTF-16BE', (text) => utf16(text).swap16()],
])('a file in %s', (_, encode) => {
  test('is read as text', async () => {
    expect(await toolbox({ a: encode('one\n\n三😀\n') }).text('Read', { path: 'a' })).toBe('1\tone\n2\t\n3\t三😀');
  });

  test.each([
    ['Write', { content: 'one\n三\né😀\n' }],
    ['Write', { content: 'one\r\n三\r\né😀\r\n' }],
    ['Write', { content: 'é😀\n', mode: 'append' }],
    ['Edit', { old_string: 'one\n三', new_string: 'one\n三\né😀' }],
    ['apply_patch', patch('*** Update File: a\n one\n 三\n+é😀')],
    ['apply_patch', patch('*** Add File: a\n+one\n+三\n+é😀')],
  ])('stays so after %s %j', async (name, args) => {
    const { run, read } = toolbox({ a: encode('one\n三\n') });
    expect((await run(name, { path: 'a', ...args })).diff).toContain('\n 三\n+é😀\n');
    expect(read('a', null)).toEqual(encode('one\n三\né😀\n'));
  });
});

test.each([
  ['Write', { content: 'a\nb\nC\nd\ne\n' }],
  ['Edit', { old_string: 'a\nb\nc\nd\n', new_string: 'a\nb\nC\nd\n' }],
  ['apply_patch', patch('*** Update File: a\n a\n b\n-c\n+C\n d')],
])('%s keeps each of mixed line ends', async (name, args) => {
  const { run, read } = toolbox({ a: 'a\r\nb\nc\r\nd\ne\r\n' });
  await run(name, { path: 'a', ...args });
  expect(read('a')).toBe('a\r\nb\nC\r\nd\ne\r\n');
});

// 表 ends in the byte of a backslash.
const SHIFT_JIS = Buffer.from('\x95\x5c=TODO\r\nnext\r\n', 'latin1');

test.each([
  [SHIFT_JIS, 'Edit', { old_string: 'TODO', new_string: '大阪' }, /not UTF-8.*"大".*only ASCII/],
  [SHIFT_JIS, 'Edit', { old_string: '\\', new_string: '/', replace_all: true }, /middle of a character/],
  [SHIFT_JIS, 'Write', { content: '\uFFFD\\=done\n' }, /not UTF-8/],
  [SHIFT_JIS, 'Write', { content: 'é', mode: 'append' }, /not UTF-8/],
  [SHIFT_JIS, 'apply_patch', patch('*** Update File: a\n-next\n+é'), /not UTF-8/],
  [Buffer.from('a\xa0b', 'latin1'), 'Edit', { old_string: 'a b', new_string: 'c' }, /not found/],
  [Buffer.from('caf\xe9', 'latin1'), 'Edit', { old_string: 'é', new_string: 'e' }, /not found/],
  [Buffer.from('no mark', 'utf16le'), 'Write', { content: 'x', mode: 'append' }, /binary.*UTF-16/],
  [Buffer.from('fffe000061000000', 'hex'), 'Edit', { old_string: 'a', new_string: 'b' }, /binary.*UTF-32/],
  [utf16('a\ud800b'), 'Edit', { old_string: 'a', new_string: 'b' }, /damaged UTF-16/],
])('refuses what could damage a file (%#)', async (bytes, name, args, reason) => {
  const { run, read } = toolbox({ a: bytes });
  expect(await run(name, { path: 'a', ...args })).toEqual({ isError: true, content: expect.stringMatching(reason) });
  expect(read('a', null)).toEqual(bytes);
});

test('a file of unknown encoding takes ASCII, and Read says that it cannot show all', async () => {
  const { text, read } = toolbox({ a: SHIFT_JIS });
  await text('Edit', { path: 'a', old_string: 'TODO', new_string: 'done' });
  await text('Write', { path: 'a', content: 'more\n', mode: 'append' });
  expect(read('a', 'latin1')).toBe('\x95\x5c=done\r\nnext\r\nmore\r\n');
  expect(await text('Read', { path: 'a' })).toMatch(/^1\t\uFFFD\\=done\n.*another encoding/s);
});

test.each([{}, { a: 'x\0\n' }])('a new or binary file gets exactly what it is given', async (files) => {
  const { run, read } = toolbox(files);
  await run('Write', { path: 'a', content: '\uFEFFa\r\nb\n' });
  expect(read('a')).toBe('\uFEFFa\r\nb\n');
});
