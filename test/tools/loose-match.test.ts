import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Finder } from '../../shared/tools/match/finder.ts';
import { locate, spliceAt } from '../../shared/tools/match/locate.ts';
import { toolbox } from './toolbox.ts';

const PYTHON = 'class A:\n    def f(self):\n        if a:\n            b()\n        c()\n';
const TABBED = PYTHON.replaceAll('    ', '\t');

test.each([
  [
    'spaces for a tab',
    'if (a) {\n\treturn 1; \n}\n',
    'if (a) {\n    return 1;\n}',
    'if (a) {\n    return 2;\n}',
    'if (a) {\n\treturn 2; \n}\n',
  ],
  [
    'a deeper level',
    TABBED,
    '        c()',
    '        if d:\n            c()',
    TABBED.replace('c()', 'if d:\n\t\t\tc()'),
  ],
  ['tabs for spaces', PYTHON, '\t\tc()\n', '\t\tif d:\n\t\t\tc()\n', PYTHON.replace('c()', 'if d:\n            c()')],
  [
    'two spaces for four',
    PYTHON,
    '    if a:\n      b()',
    '    if a:\n      b()\n  def g():\n    e()',
    PYTHON.replace('b()', 'b()\n    def g():\n        e()'),
  ],
  [
    'a passage moved to the margin',
    PYTHON,
    'if a:\n    b()\nc()',
    'if a:\n    b()\n    c()\nd()',
    PYTHON.replace('c()', '    c()\n        d()'),
  ],
  [
    'a first line without its indentation',
    TABBED,
    'if a:\n            b()',
    'if a:\n            b()\n        d()',
    TABBED.replace('b()', 'b()\n\t\td()'),
  ],
  ['no indentation at all', PYTHON, 'if a:\nb()\nc()', 'if a:\nd()\nc()', PYTHON.replace('b()', 'd()')],
  ['a line back at the margin', TABBED, '        c()\n', '        c()\n\nmain()\n', `${TABBED}\nmain()\n`],
  ['too little indentation', PYTHON, '    b()', '    b()\n    d()', PYTHON.replace('b()', 'b()\n            d()')],
  ['a removed line', TABBED, '        c()\n', '', TABBED.replace('\t\tc()\n', '')],
  ['a line end first', TABBED, '\n        c()', '', TABBED.replace('\n\t\tc()', '')],
  [
    'look-alikes',
    'So “it’s one” — or\xA0two…\n',
    `"it's one" - or two...`,
    `"it's three" - or "two"...`,
    'So “it’s three” — or\xA0"two"…\n',
  ],
  ['curly quotes for straight', 'say("a");', 'say(“a”)', 'say(“b”)', 'say("b");'],
  ['another Unicode form', 'cafe\u0301 1', 'caf\xe9 1', 'caf\xe9 2', 'cafe\u0301 2'],
  ['aligned columns', 'a   = 1\nbcd = 2\n', 'a = 1\nbcd = 2', 'x = 0\na = 1\nbcd = 3', 'x = 0\na   = 1\nbcd = 3\n'],
  ['blank lines left out', 'a\n \n\nb\nc\n', 'a\nb\nc', 'a\nb\nd', 'a\n \n\nb\nd\n'],
  ['blank lines made up', 'a\nb\nc\n', 'a\n\nb\n\n', 'a\n\nb\nx\n', 'a\nb\nx\nc\n'],
  ['a last line end made up', 'a\nb', 'b\n', 'b\nc\n', 'a\nb\nc'],
  [
    'line numbers',
    PYTHON,
    '4\t            b()\n5\t        c()',
    '4\t            d()\n5\t        c()',
    PYTHON.replace('b()', 'd()'),
  ],
  ['line numbers, and a number in the new text', 'f(\n  3\n)\n', '1\tf(\n2\t  3\n3\t)', 'f(\n  5\n)', 'f(\n  5\n)\n'],
  [
    'a line number, and keys like one',
    '{\n  200: a,\n',
    '2\t  200: a,',
    '  200: a,\n  404: b,',
    '{\n  200: a,\n  404: b,\n',
  ],
  ["grep's line number", 'a\nb\n', '2:b', '2:c', 'a\nc\n'],
  ['line numbers and spaces', TABBED, '     5→        c()', '        d()', TABBED.replace('c()', 'd()')],
  ['CRLF', 'a \r\n\tb\r\n', 'a\n  b', 'a\n  b\n  c', 'a \r\n\tb\r\n\tc\r\n'],
])('Edit overlooks %s', async (_, before, old_string, new_string, after) => {
  const { text, read } = toolbox({ a: before });
  expect(await text('Edit', { path: 'a', old_string, new_string })).toMatch(/matched loosely at line \d/);
  expect(read('a')).toBe(after);
});

test.each([
  ['other nesting', 'if a:\n    b()\n    c()', 'if a:\n    b()\n    d()\n    c()'],
  ['no nesting', 'if a:\nb()', 'if a:\nb()\nd()'],
  ['a line left of a shifted passage', '    if a:\n        b()', '    if a:\n        b()\nd()'],
  ['one line without its indentation', 'if  a:', 'd()\nif a:'],
])('Edit will not guess the indentation from %s', async (_, old_string, new_string) => {
  const { text, read } = toolbox({ a: PYTHON });
  expect(await text('Edit', { path: 'a', old_string, new_string })).toMatch(/unclear how to indent.*\n3\t {8}if a:/s);
  expect(read('a')).toBe(PYTHON);
});

test('a number that is part of the text is not taken for a line number', async () => {
  const { text, read } = toolbox({ a: '200: ok\nnot found\n' });
  const args = { path: 'a', old_string: '404: not found', new_string: '404: missing' };
  expect([await text('Edit', args), read('a')]).toEqual([
    expect.stringMatching(/Copy the text|Nothing there/),
    '200: ok\nnot found\n',
  ]);
});

test('an exact match outranks loose ones, and replace_all takes only exact ones', async () => {
  const { text, read } = toolbox({ a: 'a  b\na b\na\tb\n' });
  const args = { path: 'a', old_string: 'a b', new_string: 'c', replace_all: true };
  expect(await text('Edit', args)).toBe('Replaced 1 occurrence in a.');
  expect(await text('Edit', args)).toMatch(/more than once.*lines 1, 3/);
  expect(read('a')).toBe('a  b\nc\na\tb\n');
});

test('whatever step and margin a model indents by, the result is nested as it meant', () => {
  const steps = fc.constantFrom('\t', '  ', '    ');
  const moves = fc.array(fc.integer({ min: -2, max: 1 }), { minLength: 2, maxLength: 6 });
  const property = fc.property(steps, steps, fc.nat(2), moves, moves, (own, written, margin, olds, added) => {
    let level = 0;
    const lines = [0, ...olds, ...added].map((move, index) => [(level = Math.max(0, level + move)), `line${index}`]);
    const render = (some, step, from) => some.map(([depth, body]) => `${step.repeat(from + depth)}${body}\n`).join('');
    const quoted = lines.slice(0, olds.length + 1);
    const head = `a\n${own}b\n${own}${own}c\n`;
    const text = head + render(quoted, own, 2);
    const change = { old: render(quoted, written, margin), replacement: render(lines, written, margin) };
    const found = locate(new Finder(text), change, 1, { startsLine: true });
    // Two levels of two spaces are also one of four, and an exact match is taken at its word.
    fc.pre(!found.isExact);
    expect(head + spliceAt(text, found.spans[0], found).text).toBe(head + render(lines, own, 2));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a long quote in a large, repetitive file is no slower than its size', async () => {
  const { text } = toolbox({ a: '\t0, 0\n'.repeat(50_000) });
  const old_string = `${'\t0, 0\n'.repeat(10_000)}\t0, 1\n${'\t0, 0\n'.repeat(10_000)}`;
  expect(await text('Edit', { path: 'a', old_string, new_string: '' })).toMatch(/not found.*\n10001\t\t0, 0\n/s);
});
