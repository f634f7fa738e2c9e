import { expect, test } from 'vitest';
import { markdown } from '../../cli/export/markdown.ts';
import { entryLines } from '../../shared/view/entries.ts';
import { spansOf, textOf } from '../../shared/view/text.ts';

const at = '2026-01-01T00:00:00Z';
const edit = (diff) =>
  ({ kind: 'call', name: 'Edit', summary: 'a', arguments: '{}', at, result: { content: '', diff, at } }) as never;
const shown = (diff) =>
  entryLines(edit(diff), { full: true })
    .slice(2)
    .map((line) => spansOf(line).map(textOf).join('').trim());

test('a diff hides nothing that went into the file, in a terminal or an export', () => {
  const diff = '--- a\n+++ a\n@@ -1 +1 @@\n-old\r\n+\x1b]0;hidden()\x07\u202enew\r\n';
  const added = String.raw`+\u{1b}]0;hidden()\u{7}\u{202e}new`;
  expect(shown(diff)).toEqual(['└ +1 -1', '1 -old', `1 ${added}`]);
  expect(markdown.entry(edit(diff))).toContain(`-old\n${added}\n`);
});

test('lines are numbered through hunks, and one that looks like a header is still a line', () => {
  const diff = '--- a\n+++ a\n@@ -1,2 +1 @@\n--- x\n same\n@@ -9 +8,2 @@\n same\n+++ y\n\\ No newline at end of file\n';
  expect(shown(diff)).toEqual(['└ +1 -1', '1 --- x', '1  same', '…', '8  same', '9 +++ y']);
});
