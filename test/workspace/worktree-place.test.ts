import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { makeWorkFolder, workFolder } from '../../shared/node/work-folders.ts';
import { trustIn } from '../../shared/node/writable-places.ts';
import { scratchFolder } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';
import { shell } from './support.ts';

test('each home has a folder of its own for worktrees, with no dot folder in its path', () => {
  const user = scratchFolder();
  const homes = ['.agentd', '.agentd/other', '.local/share/agentd', '.local/share/other', 'plain'];
  const folders = homes.map((home) => workFolder(join(user, home), 'worktrees'));
  expect([folders[0], folders[4]]).toEqual([join(user, 'agentd-worktrees'), join(user, 'plain/worktrees')]);
  expect(new Set(folders.filter((folder) => !folder.includes('/.'))).size).toBe(homes.length);
  expect(workFolder(join(user, '.agentd'), 'runners')).toBe(join(user, 'agentd-runners'));
  expect(trustIn(join(user, '.agentd'), user)(join(folders[0], 'a/bin/git'))).toBe(false);

  symlinkSync(user, folders[0]);
  expect(() => makeWorkFolder(folders[0])).toThrow('is a link');
});

test('worktrees lie beside the default home, and one that is inside it still resumes, merges and goes', async () => {
  const world = await createWorld(shell);
  const home = (world.env.AGENTD_HOME = join(world.env.HOME, '.agentd'));
  const beside = join(world.env.HOME, 'agentd-worktrees');
  symlinkSync('nowhere/at/all', beside);
  expect((await world.cli('run', '--worktree', '$ true')).stderr).toContain('is a link');
  rmSync(beside);

  const elsewhere = join(world.root, 'elsewhere');
  mkdirSync(elsewhere);
  symlinkSync(elsewhere, join(home, 'worktrees'));
  const first = await world.run('--worktree', '$ echo 1 > first');
  expect(first.worktree.root).toBe(join(elsewhere, first.id));
  await world.json('merge', first.id);
  rmSync(join(home, 'worktrees'));

  // As an earlier version left it.
  const [old, kept] = [await world.run('--worktree', '$ echo 1 > old'), await world.run('--worktree', '$ touch kept')];
  expect([old.worktree.root, statSync(beside).mode & 0o777]).toEqual([join(beside, old.id), 0o700]);
  await world.cli('stop');
  execaSync('sh', [
    '-c',
    `mv ${beside} ${home}/worktrees; perl -pi -e 's,${beside},${home}/worktrees,g' ${home}/sessions/*/*.json* ${home}/worktrees/*/.git`,
  ]);

  const resumed = await world.json('resume', old.id, '$ echo 2 >> old');
  expect(resumed.worktree.root).toBe(join(home, 'worktrees', old.id));
  expect((await world.cli('diff', old.id)).stdout).toContain('+2');
  await world.json('merge', old.id);
  expect(world.read('old')).toBe('1\n2\n');
  expect((await world.cli('rm', kept.id)).stderr).toContain('--force');
  await world.cli('rm', '--force', kept.id);
  expect([readdirSync(join(home, 'worktrees')), existsSync(beside)]).toEqual([[], false]);
});
