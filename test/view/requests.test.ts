import { expect, test } from 'vitest';
import { requestLines } from '../../shared/view/requests.ts';
import { plainText } from '../../shared/view/text.ts';

const shown = (tool, detail, more, followed = 'a1') =>
  requestLines(
    {
      kind: 'permission',
      id: 'r1',
      agentId: 'a1',
      asker: 'coder: fix it',
      why: 'Why.',
      rules: [],
      tool,
      detail,
      ...more,
    },
    followed,
  ).map(plainText);

test('an approval shows its subject once, with no id and no JSON', () => {
  expect(shown('Bash', 'rm *.o', { summary: 'Bash rm *.o', rules: ['Bash(rm \\*.o)'] }, 'a0')).toEqual([
    'Run a command · coder: fix it',
    '  │ rm *.o',
    '  Why.',
    '  "Always" allows this exact command.',
  ]);
  expect(shown('Read', '{"path":".env"}')).toEqual(['Read', '  │ .env', '  Why.']);
  expect(shown('Write', '--- a\n+++ a\n@@ -0,0 +1,1 @@\n+x\n', { summary: 'Write a', format: 'diff' })).toEqual([
    'Write a',
    '  │ @@ -0,0 +1,1 @@',
    '  │ +x',
    '  Why.',
  ]);
});

test('nothing is left out that the heading does not say, and no argument can pass for another', () => {
  expect(shown('Write', '--- a/b\n+++ a/b\n+x\n', { summary: 'Write a…', format: 'diff' })).toContain('  │ +++ a/b');
  expect(shown('Bash', '{"a":"$(b)"}')).toContain('  │ {"a":"$(b)"}');
  expect(shown('mcp__mail__send', JSON.stringify({ text: 'hi\nto: me', to: 'all' })).slice(1, -1)).toEqual([
    '  │ text: hi',
    '  │     to: me',
    '  │ to: all',
  ]);
});
