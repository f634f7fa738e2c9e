import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { summarizeCall } from '../../shared/view/call-summary.ts';
import { alignColumns, clip, measureFor } from '../../shared/view/columns.ts';
import { formatCount } from '../../shared/view/numbers.ts';
import { printable, textOf } from '../../shared/view/text.ts';

const pieces = [
  '\x1b',
  '[',
  ']',
  '31m',
  '\x07',
  '\\',
  '\x9b',
  '\r',
  '\n',
  '\t',
  '\u202e',
  'a',
  ' ',
  '漢',
  '👩‍🚀',
  'e\u0301',
];
const awkwardText = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30 });
const plain = (spans) => spans.map(textOf).join('');

test('printable text holds no control character but newline and tab', () => {
  const property = (text) => {
    expect(printable(text).replace(/[\n\t]/g, '')).not.toMatch(/[\p{Cc}\u202e]/u);
  };
  fc.assert(fc.property(awkwardText, property), { seed: 1, numRuns: 500 });
  expect(printable('\x1b[1;31mred\x1b[0m \x1b]0;title\x07漢字\r\n\tnext')).toBe('red 漢字\n\tnext');
});

test('a clipped line is one row that fits', async () => {
  const measure = await measureFor(['漢']);
  const property = (spans, width) => {
    const row = plain(clip(spans, width, measure));
    expect(stringWidth(row)).toBeLessThanOrEqual(width);
    expect(row).not.toMatch(/\p{Cc}/u);
  };
  fc.assert(fc.property(fc.array(awkwardText), fc.integer({ min: 1, max: 40 }), property), { seed: 1 });
  expect(plain(clip(['ab', '漢字漢字'], 6, measure))).toBe('ab漢…');
  expect(plain(clip(['ab', '漢字'], 6, measure))).toBe('ab漢字');
});

test('columns line up after wide characters and escapes', async () => {
  const rows = ['探索', '\x1b[31mplan', '👩‍🚀'].map((name) => [name, '|']);
  const lines = alignColumns(rows, await measureFor(rows.flat()));
  expect(lines.map(plain)).toEqual(['探索  |', 'plan  |', '👩‍🚀    |']);
});

test.each([
  ['Read', '{"n_lines":5,"path":"a.ts"}', 'a.ts'],
  ['Grep', '{"path":"src","pattern":"x+"}', 'x+ in src'],
  ['Bash', '{"description":"list","command":"ls\\n  -l"}', 'ls -l'],
  ['Agent', '{"prompt":"long","description":"map auth","subagent_type":"explore"}', 'explore: map auth'],
  ['AskUserQuestion', '{"questions":[{"header":"Tree","question":"Oak?"}]}', 'Oak?'],
  ['AskUserQuestion', '{"questions":[null]}', ''],
  ['Other', '{"n":1,"name":"\\u001b[2Jx"}', 'x'],
  ['Read', '{"path": "cut', '{"path": "cut'],
  ['Read', '{"path":{"toString":1}}', ''],
  ['Read', 'null', 'null'],
  ['Bash', `{"command":"${'x'.repeat(500)}"}`, `${'x'.repeat(119)}…`],
])('summary %# of a %s call', (name, json, summary) => {
  expect(summarizeCall(name, json)).toBe(summary);
});

test('counts have three digits at most', () => {
  const counts = [0, 950, 1000, 41_249, 999_999, 3_210_000];
  expect(counts.map(formatCount)).toEqual(['0', '950', '1k', '41.2k', '1M', '3.21M']);
});
