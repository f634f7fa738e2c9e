import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createStage, write } from '../permissions/stage.ts';

test("agentd's own git runs nothing that a repository configures, and is not led elsewhere", async () => {
  const stage = await createStage();
  const caller = { cwd: stage.cwd, env: stage.env };
  const spy = (name) => `echo ${name} >> ${stage.root}/ran; cat`;
  stage.write('../ran', '');
  stage.write('inner/file', 'a');
  for (const args of ['init', 'add .', 'commit -m Inner']) stage.git('-C', 'inner', ...args.split(' '));
  stage.git('add', 'inner');
  stage.git('-C', 'inner', 'config', 'filter.inner.clean', spy('inner'));
  stage.write('inner/.gitattributes', '* filter=inner\n');
  stage.write('inner/file', 'b');
  stage.write('.gitattributes', '*.txt filter=a=b merge=odd\n*.md filter=mine\n');
  stage.write('read.md', 'quiet\n');
  for (const key of ['filter.a=b.clean', 'filter.a=b.smudge', 'merge.odd.driver', 'filter.mine.smudge'])
    stage.git('config', key, spy(key));
  stage.git('config', 'filter.a=b.required', 'true');
  stage.git('config', '--global', 'filter.mine.smudge', 'tr a-z A-Z');
  stage.git('config', '--global', 'filter.mine.clean', 'tr A-Z a-z');

  stage.plays.root = [
    ['Read', { path: 'read.md' }],
    ['Edit', { path: 'notes.txt', old_string: 'one', new_string: '1' }],
  ];
  const { id } = await stage.finish('<<root>>', { worktree: true });
  expect(stage.resultsOf('root')[0]).toContain('QUIET');
  appendFileSync(stage.path('notes.txt'), 'four\n');
  expect(await stage.request('merge', { id, caller })).toMatchObject({ conflicts: [] });
  expect(stage.read('notes.txt')).toBe('1\nthe password is walnut\nthree\nfour\n');
  expect(stage.read('../ran')).toBe('');

  stage.git('config', 'core.worktree', stage.root);
  const refusal = await stage.finish('<<root>>', { worktree: true }).then(({ error }) => error, String);
  expect(refusal).toContain('leads elsewhere');
});

test('file tools ask before they change the settings that the sandbox guards', async () => {
  const stage = await createStage();
  const paths = ['.mcp.json', '.agentd/hooks.toml', '.claude/settings.json', '.claude/notes.md'];
  expect(
    await stage.fates(
      paths.map((path) => write(path)),
      { mode: 'auto' },
    ),
  ).toEqual(['asks', 'asks', 'asks', 'ran']);
});
