import fc from 'fast-check';
import { expect, test } from 'vitest';
import { highlight } from '../../shared/view/highlight.ts';

const kindsOf = (line) => line.map(({ kind }) => kind);
const textOf = (lines) => lines.map((line) => line.map(({ text }) => text).join('')).join('\n');

test.each(['ts', 'TypeScript', 'my src/a.b/c.test.mts', 'js title="a b"'])(
  '%s names a language, and a comment spans lines',
  (language) => {
    expect(highlight('/* a\n\nb */ return "<b>"', language)).toEqual([
      [{ text: '/* a', kind: 'comment' }],
      [],
      [
        { text: 'b */', kind: 'comment' },
        { text: ' ', kind: 'plain' },
        { text: 'return', kind: 'keyword' },
        { text: ' ', kind: 'plain' },
        { text: '"<b>"', kind: 'string' },
      ],
    ]);
  },
);

test.each(['', 'notes.unknown', 'constructor', '__proto__'])('code in %j is plain', (language) => {
  expect(highlight('return 1', language)).toEqual([[{ text: 'return 1', kind: 'plain' }]]);
});

test('a very long line is plain, and so is the end of a huge text', () => {
  expect(highlight(`1\n${'1+'.repeat(300)}`, 'js').map(kindsOf)).toEqual([['number'], ['plain']]);
  const lines = highlight(`${'// a comment\n'.repeat(20_000)}1`, 'js');
  expect([lines[0], lines.at(-1)].map(kindsOf)).toEqual([['comment'], ['plain']]);
});

test('scripts in HTML are highlighted, and come to an end however they nest', () => {
  expect(highlight('<script>return</script>', 'html')[0]).toContainEqual({ text: 'return', kind: 'keyword' });
  const nested = '<script>(<a>\n'.repeat(60) + '</a>)'.repeat(60);
  expect(textOf(highlight(nested, 'html'))).toBe(nested);
});

test('no text is lost or moved to another line', () => {
  const bits = ['\n', '\n\n', '\r', ' ', '"', '`', '${', '/*', '<a>', '#', 'def f(', '😀', 'x'.repeat(480)];
  const code = fc.array(fc.constantFrom(...bits), { maxLength: 200, size: 'max' }).map((all) => all.join(''));
  fc.assert(
    fc.property(code, fc.constantFrom('js', 'py', 'html', 'md', 'sh'), (text, language) => {
      expect(textOf(highlight(text, language))).toBe(text);
    }),
    { seed: 1, numRuns: 40 },
  );
});
