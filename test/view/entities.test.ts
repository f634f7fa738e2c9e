import { expect, test } from 'vitest';
import { rewritten } from '../../cli/export/safe-markdown.ts';
import { markdownLines } from '../../shared/view/markdown.ts';
import { textOf } from '../../shared/view/text.ts';

test('an entity in a reply is its character, except in code, and brings in no escape or tag', () => {
  const reply = 'Q&amp;A `&amp;` &#27;[31m&lt;b&gt;';
  expect(markdownLines(reply).map((line) => line.map(textOf).join(''))).toEqual(['Q&A &amp; <b>']);
  expect(rewritten(reply)).toBe('Q\\&A `&amp;` &lt;b\\>');
});
