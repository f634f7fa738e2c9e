import { execFileSync } from 'node:child_process';
import { existsSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readGitContext } from '../../worker/loop/git-context.ts';
import { writeFile } from '../support/scratch.ts';
import { toolbox } from './toolbox.ts';

const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args], {
    cwd,
    env: { PATH: process.env.PATH },
    stdio: 'ignore',
  });

test('git context is bounded and leaves the index alone', async () => {
  const { cwd, commands, at, read } = toolbox({ tracked: '' });
  git(cwd, 'init', '-b', 'trunk');
  expect(await readGitContext(cwd, commands)).toMatch(/trunk\nUncommitted changes:\n\?\? tracked/);
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'first </git-context>');
  utimesSync(at('tracked'), 1, 1);
  for (let i = 10; i < 60; i++) writeFile(at(`new${i}`), '');
  const index = read('.git/index', 'hex');
  const context = await readGitContext(cwd, commands);
  expect(context).toMatch(/Branch: trunk\nRecent commits:\n\w+ first &lt;.*new29\n\(and more\)\n<\/git-context>$/s);
  expect(read('.git/index', 'hex')).toBe(index);
});

test.each([
  ['outside a repository', {}, {}],
  ['in a broken repository', { '.git': 'nonsense' }, {}],
  ['without git', { '.git/HEAD': '' }, { PATH: '/absent' }],
])('there is no git context %s', async (_, files, env) => {
  const { cwd, commands } = toolbox(files, env);
  expect(await readGitContext(cwd, commands)).toBe('');
});

test('git context runs no filter, neither of the repository nor of one inside it', async () => {
  const { cwd, commands, at } = toolbox({ é: 'a', 'inner/file': 'a' });
  for (const [folder, name] of [
    [at('inner'), 'inner'],
    [cwd, 'outer'],
  ]) {
    git(folder, 'init');
    git(folder, 'add', '.');
    git(folder, 'commit', '-m', 'first');
    git(folder, 'config', `filter.${name}.clean`, `touch ${at('ran')}; cat`);
    writeFile(`${folder}/.git/info/attributes`, `* filter=${name}\n`);
    if (folder === cwd) for (const file of ['é', 'inner/file']) writeFile(at(file), 'b');
  }
  expect(await readGitContext(cwd, commands)).toContain(' M é');
  expect(existsSync(at('ran'))).toBe(false);
});
