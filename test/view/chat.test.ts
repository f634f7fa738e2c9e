import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { createEditor, edit, layOut, takeText } from '../../cli/tui/editor.ts';
import { keyReader } from '../../cli/tui/keys.ts';
import { createScrollback, liveLines, finishedLines } from '../../cli/tui/chat/scrollback.ts';
import { createConversation, extendConversation } from '../../shared/view/conversation.ts';
import { replyLines } from '../../shared/view/entries.ts';
import { markdownLines } from '../../shared/view/markdown.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';
import { wrap } from '../../shared/view/wrap.ts';

const plain = (lines) => lines.map((line) => spansOf(line).map(textOf).join('').trimEnd());
const SEEDED = { seed: 1, numRuns: 150 };

const BLOCKS = [
  '# Title',
  'Some *text*\nin two lines',
  '```js\nconst a = 1;\n\n\tconst b = a < 2;\n```',
  '- one\n- two\n  - nested',
  '| a | b |\n|---|---|\n| 漢 | 2 |',
  '> quoted',
];

test('Markdown keeps what was written, and shows where a link leads', () => {
  const text = '1. [x] a & <b>c</b> `d<e`\n2. [docs](https://example.com), https://example.org\n\n<script>x</script>';
  expect(plain(markdownLines(text))).toEqual([
    '1. [x] a & <b>c</b> d<e',
    '2. docs (https://example.com), https://example.org',
    '',
    '<script>x</script>',
  ]);
  const dense = '[*'.repeat(20_000);
  expect(plain(markdownLines(dense))).toEqual([dense]);
});

test('a reply reads the same however it was streamed, and a message typed meanwhile comes after it', () => {
  const blocks = fc.shuffledSubarray(BLOCKS, { minLength: 1 });
  const property = fc.property(blocks, fc.integer({ min: 1, max: 30 }), (parts, size) => {
    const content = parts.join('\n\n');
    const conversation = createConversation();
    const scrollback = createScrollback(conversation);
    const deltas = content
      .match(new RegExp(`[^]{1,${size}}`, 'g'))
      .map((text) => ({ type: 'delta', channel: 'text', text }));
    const printed = [
      ...deltas.toSpliced(1, 0, { type: 'inbox.added', seq: 1, text: 'steer' }),
      { type: 'message.assistant', seq: 2, message: { content, calls: [] } },
      { type: 'message.user', seq: 3, content: 'steer', taken: 1 },
    ].flatMap((event) => {
      extendConversation(conversation, event);
      return finishedLines(scrollback, new Map());
    });
    expect(plain(printed)).toEqual(['', ...plain(replyLines(content)), '', '> steer']);
  });
  fc.assert(property, SEEDED);
});

test('a reply that is tried again, or whose start was missed, is still printed whole', () => {
  const conversation = createConversation();
  const scrollback = createScrollback(conversation);
  const printed = [
    { type: 'delta', channel: 'text', text: 'Void.\n\nMore\n' },
    { type: 'retry' },
    { type: 'delta', channel: 'text', text: '\n\nOne.\n\nTwo.\n' },
    { type: 'message.assistant', seq: 1, message: { content: 'One.\n\nTwo.', calls: [] } },
    { type: 'delta', channel: 'text', text: 'end.' },
    { type: 'message.assistant', seq: 2, message: { content: 'Start and end.', calls: [] } },
  ].flatMap((event) => {
    extendConversation(conversation, event);
    return plain(finishedLines(scrollback, new Map())).filter(Boolean);
  });
  expect(printed).toEqual(['● Void.', '· That was only part of a reply.', '● One.', '  Two.', '● Start and end.']);
});

test('the end of a long block that still grows is shown as what it is', () => {
  const conversation = createConversation();
  const scrollback = createScrollback(conversation);
  extendConversation(conversation, { type: 'delta', channel: 'text', text: `~~~\n${'# code\n'.repeat(5000)}last` });
  expect(finishedLines(scrollback, new Map())).toEqual([]);
  const lines = plain(liveLines(scrollback, new Map()));
  expect(lines.slice(-2)).toEqual(['  │ # code', '  │ last']);
  expect(lines.length).toBeLessThan(1000);
});

test('wrapping fits the width and loses nothing but spaces', () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'word', ' ', '漢', '👩‍👩‍👧', 'é', '• '),
    maxLength: 60,
    size: 'max',
  });
  const property = fc.property(fc.array(text), fc.integer({ min: 8, max: 40 }), (spans, width) => {
    const rows = plain(wrap(spans, width, stringWidth));
    expect(Math.max(...rows.map((row) => stringWidth(row)))).toBeLessThanOrEqual(width);
    expect(rows.join('').replaceAll(' ', '')).toBe(spans.join('').replaceAll(' ', ''));
  });
  fc.assert(property, SEEDED);
  expect(plain(wrap('  • one two three', 12, stringWidth))).toEqual(['  • one two', '    three']);
});

function typed(input, size = 1000) {
  const editor = createEditor(['older', 'newer']);
  const read = keyReader((key) => edit(editor, key));
  for (const piece of input.match(new RegExp(`[^]{1,${size}}`, 'gu'))) read(piece);
  return editor;
}

test.each([
  ['a👩‍👩‍👧b\x1b[D\x7f', 'ab'],
  ['one two\x17\x01\x19 ', 'two one '],
  ['ab\ncd\x1b[A!', 'ab!\ncd'],
  ['draft\x1b[A\x1b[A', 'older'],
  ['draft\x1b[A\x1b[B', 'draft'],
  ['a\x1b[200~b\r\n\x1b[31mc\x03\x1b[201~d', 'ab\ncd'],
  [`a\x1b[200~${'x\n'.repeat(20)}\x1b[201~\x7f`, 'a'],
])('the editor turns %j into %j, however it is split', (input, text) => {
  for (const size of [1, 4, 1000]) expect(takeText(typed(input, size))).toBe(text);
});

test('the editor breaks rows between words, and its cursor follows', () => {
  const { rows, cursor } = layOut(typed('one three overlongword\nx\x1b[A\x1bf\x1b[C\x1b[C'), 8, stringWidth);
  expect([rows, cursor]).toEqual([['one ', 'three ov', 'erlongwo', 'rd', 'x'], { row: 1, column: 1 }]);
});

test('a wide character that does not fit starts the next row', () => {
  expect(layOut(typed('abc漢'), 4, stringWidth)).toEqual({ rows: ['abc', '漢'], cursor: { row: 1, column: 2 } });
});
