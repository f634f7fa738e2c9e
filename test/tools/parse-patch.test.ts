import { expect, test } from 'vitest';
import { parsePatch, pathsOf } from '../../shared/tools/parse-patch.ts';

const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
const UPDATE = '*** Update File: a\n@@\n-one\n+two';

test('gives each file its operation and text', () => {
  const moved = '*** Update File: c\n*** Move to: d\n@@ class A\n@@  def b():\n x\n\n-y\n\n@@\n+z\n*** End of File';
  const files = parsePatch(patch(`*** Add File: a b\n+1\n\n+2\n\n*** Delete File: b\n${moved}`));
  const kept = (text) => ({ sign: ' ', text });
  expect(files).toEqual([
    { operation: 'add', path: 'a b', content: '1\n\n2\n', text: '*** Add File: a b\n+1\n\n+2' },
    { operation: 'delete', path: 'b', text: '*** Delete File: b' },
    {
      operation: 'update',
      path: 'c',
      moveTo: 'd',
      text: moved,
      hunks: [
        {
          anchors: ['class A', ' def b():'],
          lines: [kept('x'), kept(''), { sign: '-', text: 'y' }],
          isAtEnd: false,
          number: 10,
        },
        { anchors: [], lines: [{ sign: '+', text: 'z' }], isAtEnd: true, number: 16 },
      ],
    },
  ]);
  expect(pathsOf(files)).toEqual(['a b', 'b', 'c', 'd']);
});

test.each([
  `apply_patch <<'EOF'\n${patch(UPDATE)}\nEOF\n`,
  `\`\`\`diff\n${patch(UPDATE)}\n\`\`\``,
  `${patch(UPDATE)}\n`.replaceAll('\n', '\r\n'),
  `\n  ${patch(UPDATE)} \n*** End Patch`,
  `${UPDATE}\n*** End Patch`,
  patch(UPDATE.replace('@@\n', '')),
  patch(UPDATE.replace('@@', '--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@')),
])('takes %j', (input) => {
  const lines = [
    { sign: '-', text: 'one' },
    { sign: '+', text: 'two' },
  ];
  expect(parsePatch(input)).toMatchObject([{ path: 'a', hunks: [{ anchors: [], lines }] }]);
});

test.each([
  [`*** Begin Patch\n${UPDATE}`, /cut off.*End Patch/],
  [`${patch(UPDATE)}\n*** Add File: b\n+half`, /cut off/],
  [patch(''), /names no file/],
  [`cd sub && apply_patch <<EOF\n${patch(UPDATE)}\nEOF`, /^Line 1 .*belongs to no file/],
  ['--- a/a\n+++ b/a\n@@\n-one\n+two', /^Line 1 .*Update File: PATH/],
  [patch(`${UPDATE}\nthree`), /^Line 6 .*"three", must start with a space/],
  [patch('*** Add File: a\none'), /^Line 3 .*must start with "\+"/],
  [patch('*** Add File:\n+one'), /^Line 2 .*names no file/],
  [patch('*** Update File: a\n one'), /^Line 2 .*no change/],
  [patch('*** Delete File: a\n+one'), /^Line 3 .*takes no lines/],
  [patch('*** Delete File: a\n'.repeat(201)), /at most 200 files/],
  [patch(UPDATE + '\n@@\n+x'.repeat(2000)), /at most 2000 hunks/],
])('refuses patch %#', (input, reason) => {
  expect(() => parsePatch(input)).toThrow(reason);
});
