import { appendFileSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createStage, read, write } from '../permissions/stage.ts';
import { API_KEY } from '../support/world.ts';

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
  stage.write('read.md', 'A\nB\nC\n');
  for (const key of ['filter.a=b.clean', 'filter.a=b.smudge', 'merge.odd.driver', 'filter.mine.smudge'])
    stage.git('config', key, spy(key));
  stage.git('config', 'filter.a=b.required', 'true');
  stage.git('config', '--global', 'filter.mine.smudge', `env > ${stage.root}/filter-env; tr a-z A-Z`);
  stage.git('config', '--global', 'filter.mine.clean', 'tr A-Z a-z');

  stage.plays.root = [
    ['Edit', { path: 'read.md', old_string: 'A', new_string: 'AGENT' }],
    ['Edit', { path: 'notes.txt', old_string: 'one', new_string: '1' }],
  ];
  const { id } = await stage.finish('<<root>>', { worktree: true });
  appendFileSync(stage.path('read.md'), 'MINE\n');
  appendFileSync(stage.path('notes.txt'), 'four\n');
  expect(await stage.request('merge', { id, caller })).toMatchObject({ conflicts: [] });
  expect(stage.read('notes.txt')).toBe('1\nthe password is walnut\nthree\nfour\n');
  expect([stage.read('read.md'), stage.read('../ran')]).toEqual(['AGENT\nB\nC\nMINE\n', '']);
  // The user's own filter did run, marked for the janitor and with no key.
  expect(stage.read('../filter-env')).toMatch(/^AGENTD_MARK_\w+=git$/m);
  expect(stage.read('../filter-env')).not.toContain(API_KEY);

  stage.git('config', 'core.worktree', stage.root);
  const refusal = await stage.finish('<<root>>', { worktree: true }).then(({ error }) => error, String);
  expect(refusal).toContain('leads elsewhere');
});

test('file tools ask before they change what runs later, or read keys, in any letter case', async () => {
  const stage = await createStage();
  stage.git('config', 'core.hooksPath', '.husky/_');
  stage.git('config', 'includeIf.onbranch:other.path', '../team.config');
  stage.write('team.config', '[include] path = "more #1".config ; missing\n[Core]\n\thooksPath = team\\\n-hooks\n');
  symlinkSync('../../check.sh', stage.path('.git/hooks/pre-push'));
  stage.git('init', '--quiet', 'inner');
  stage.git('-C', 'inner', 'config', 'core.hooksPath', 'checks');
  stage.git('init', '--quiet', '--bare', 'store');
  const settings = [
    '.mcp.json',
    '.MCP.json',
    '.mcp.jſon',
    '.Agentd/hooks.toml',
    '.Claude/hooks/a',
    '.vscode/tasks.json',
  ];
  const hooks = ['.husky/_/pre-commit', '.Husky/pre-push', 'team-hooks/pre-commit', 'check.sh', 'inner/checks/update'];
  const configs = ['team.config', 'more #1.config', 'store/config', 'plain/HEAD'];
  const keys = ['../user/.SSH/config', '../user/Library/Keychains/login.keychain-db', '../HOME/web.json'];
  const guarded = [...[...settings, ...hooks, ...configs].map((path) => write(path)), ...keys.map(read)];
  expect(await stage.fates(guarded, { mode: 'auto' })).toEqual(guarded.map(() => 'asks'));
  const plain = ['.claude/notes.md', 'checks/a', 'inner/a', '.bashrc', 'bin/a'].map((path) => write(path));
  expect(await stage.fates(plain, { mode: 'auto' })).toEqual(plain.map(() => 'ran'));

  const atHome = ['.bashrc', '.gitconfig', '.config/autostart/a.desktop', 'a.txt'].map((path) => write(path));
  expect(await stage.fates(atHome, { mode: 'auto', cwd: stage.env.HOME })).toEqual(['asks', 'asks', 'asks', 'ran']);
});
