import { expect, test } from 'vitest';
import { createStage, read, write } from './stage.ts';

const shIn = (cwd, command) => ['Bash', { command, cwd }];

test('a command is judged in its cwd, and ~ is the home in a path', async () => {
  const stage = await createStage();
  for (const file of ['sub/private/file', 'sub/open', '../user/.ssh/config', '../user/mine']) stage.write(file, 'x\n');
  const rows = [
    [shIn('sub', 'cat open'), 'ran'],
    [shIn('sub', 'touch allowed'), 'ran'],
    [shIn('sub', 'touch other'), 'asks'],
    [shIn('sub', 'cat private/file'), 'refused'],
    [shIn('sub/private', 'ls'), 'refused'],
    [shIn('~', 'cat mine'), 'ran'],
    [shIn('~', 'cat .ssh/config'), 'asks'],
    [read('~/mine'), 'ran'],
    [read('~/.ssh/config'), 'asks'],
    [write('~/new'), 'asks'],
  ];
  const options = { mode: 'auto', allow: ['Bash(touch allowed)'], deny: ['Read(sub/private)'] };
  const calls = rows.map(([call]) => call);
  expect((await stage.fates(calls, options)).map((fate, place) => [calls[place], fate])).toEqual(rows);
  expect(['sub/allowed', 'allowed', '~'].filter(stage.exists)).toEqual(['sub/allowed']);

  stage.plays.asker = [shIn('sub', 'touch other')];
  await stage.start('<<asker>>', { mode: 'auto' });
  expect(await stage.open()).toMatchObject([
    { summary: 'Bash (in sub) touch other', detail: '# in "sub"\ntouch other' },
  ]);
});

test('a path in a folder that does not exist gets the real one, and nobody is asked', async () => {
  const stage = await createStage();
  stage.write('src/index.js', 'x\n');
  const path = '/made/up/project/src/index.js';
  const advice = `${path} does not exist. Did you mean src/index.js?`;
  const calls = [read(path), ['Edit', { path, old_string: 'x', new_string: 'y' }], write(path), read('/made/up/other')];
  expect(await stage.fates(calls, { mode: 'auto' })).toEqual([
    advice,
    advice,
    'asks',
    expect.stringContaining('no such'),
  ]);
});
