import { chmodSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { toolbox } from './toolbox.ts';

const patch = (...lines) => ({ input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') });
const TWINS = 'def a():\n\tx = 1\n\treturn x\n\ndef b():\n\tx = 1\n\treturn x\n';
const second = (text) => `def a():\n\tx = 1\n\treturn x\n\ndef b():\n${text}`;

test('adds, updates, moves and deletes, and shows each change', async () => {
  const { run, read, at, cwd } = toolbox({ 'a.json': '[\n1\n]\n', script: 'old\n', gone: 'bye\n' });
  chmodSync(at('script'), 0o751);
  const { content, diff, file } = await run(
    'apply_patch',
    patch(
      '*** Add File: new/b\n+hello',
      '*** Update File: a.json\n 1\n+2',
      '*** Update File: script\n*** Move to: bin/script\n-old\n+new',
      '*** Delete File: gone',
      '*** Update File: ./new/b\n+again',
    ),
  );
  expect(readdirSync(cwd).sort()).toEqual(['a.json', 'bin', 'new']);
  expect(['new/b', 'a.json', 'bin/script'].map((path) => read(path))).toEqual([
    'hello\nagain\n',
    '[\n1\n2\n]\n',
    'new\n',
  ]);
  expect(statSync(at('bin/script')).mode & 0o777).toBe(0o751);
  expect(content).toMatch(
    /^Created new\/b.\nUpdated a.json.\nMoved script to bin\/script.\nDeleted gone.*no longer parses/s,
  );
  expect(diff).toMatch(/\+hello.*\+2.*-old.*\+new.*-bye/s);
  expect(file.map(({ path }) => path)).toEqual(['new/b', 'a.json', 'bin/script'].map(at));
});

test.each([
  [TWINS, '@@ def b():\n-\tx = 1\n+\tx = 2', second('\tx = 2\n\treturn x\n')],
  [TWINS, '@@ def a\n-\tx = 1\n+\tx = 2', TWINS.replace('1', '2')],
  [TWINS, '@@ def b():\n def b():\n-    x = 1\n+    if y:\n+        x = 2', second('\tif y:\n\t\tx = 2\n\treturn x\n')],
  [TWINS, '@@ def b():\n-\tx = 1\n@@ def b():\n-\treturn x\n+\tpass', second('\tpass\n')],
  [TWINS, '@@ def b():\n+\t"Doc"', second('\t"Doc"\n\tx = 1\n\treturn x\n')],
  [TWINS, '-\treturn x\n+\tpass\n*** End of File', second('\tx = 1\n\tpass\n')],
  [TWINS, '@@\n-\tx = 1\n+\tx = 2\n@@\n-\tx = 1\n+\tx = 3', TWINS.replace('1', '2').replace('1', '3')],
  ['a\nb', '-b\n+c\n+d', 'a\nc\nd'],
  ['a:\n x \nb:\n x\n', '@@ a:\n- x', 'a:\nb:\n x\n'],
  ['a\nb', '+c', 'a\nb\nc'],
  ['ba\na\n', '-a', 'ba\n'],
  ['', '+a', 'a\n'],
])('in %j, places %j', async (before, hunks, after) => {
  const { text, read } = toolbox({ a: before });
  expect(await text('apply_patch', patch('*** Update File: a', hunks))).toMatch(/^Updated a\./);
  expect(read('a')).toBe(after);
});

test.each([
  ['*** Update File: a\n-\tx = 1\n+\tx = 2', /line 8 of the patch matches a more than once: at lines 2, 6/],
  ['*** Update File: a\n def b():\n-\tx = 3', /not found in a.*\n6\t\tx = 1/s],
  ['*** Update File: a\n@@ def c():\n-\tx = 1', /"@@ def c\(\):", which is not in a/],
  ['*** Update File: a\n-def b():\n@@\n-def a():', /at line 1, but must come after/],
  ['*** Update File: a\n@@ -1,0 +2,1 @@\n+x', /only line numbers/],
  ['*** Update File: A\n+x', /on A: no such file.*Did you mean a\?/],
  ['*** Update File: a\n*** Move to: b', /b exists already/],
  ['*** Delete File: link', /symbolic link/],
  ['*** Delete File: .', /is a folder/],
  ['*** Add File: a/below\n+x', /not a folder/],
  // Fails only as the files are put in place.
  ['*** Add File: made/deep\n+x', /made\/deep is a folder/],
  ['*** Add File: late\n+x\n*** Add File: late/below\n+x', /apply_patch failed|EISDIR/],
])('changes no file if it cannot do %j', async (part, reason) => {
  const { run, read, at, cwd } = toolbox({ a: TWINS, b: 'one\n', c: 'kept\n' });
  symlinkSync('a', at('link'));
  const result = await run(
    'apply_patch',
    patch('*** Update File: b\n+two\n*** Delete File: c\n*** Add File: made/deep/d\n+x', part),
  );
  expect(result).toEqual({ isError: true, content: expect.stringMatching(reason) });
  expect([readdirSync(cwd).sort(), read('a'), read('b'), read('c')]).toEqual([
    ['a', 'b', 'c', 'link'],
    TWINS,
    'one\n',
    'kept\n',
  ]);
});
