import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf, createTreeWorld } from './support.ts';

const FOLDERS = ['plain', 'deep/er', 'logged', 'linked', 'touched', 'rewritten', 'stale'];

test('the next worktree takes only the folders that an unchanged one has left untouched', async () => {
  const world = await createTreeWorld();
  for (const folder of FOLDERS) world.write(`${folder}/file`, 'first\n');
  world.write('.gitignore', '*.log\n');
  world.sh('git add -A; git commit -qm Folders');
  const identify = (more) => `ls -i ${FOLDERS.map((folder) => `${folder}/file`).join(' ')} > ../../../${more}`;
  const first = await world.apart(
    `${identify('one')}; touch logged/a.log deep/b.log; ln linked/file ../../../hard; touch -t 200001010000 touched/file; echo first > rewritten/file`,
  );
  expect(first.worktree.state).toBe('unchanged');
  expect(existsSync(first.worktree.root)).toBe(false);
  world.write('stale/file', 'later\n');

  const second = await world.apart(`${identify('two')}; echo second > plain/file`);
  // The spare is deleted only afterwards, so no new file can have had the inode of an old one.
  const [before, after] = ['one', 'two'].map((name) => world.read(`../${name}`).match(/\d+ \S+/g));
  expect(after.filter((row) => before.includes(row)).map((row) => row.split(' ')[1])).toEqual([
    'deep/er/file',
    'plain/file',
  ]);
  expect(world.sh('git status --porcelain', second.worktree.root)).toBe(' M plain/file\n M stale/file');
  const theirs = contentsOf(second.worktree.root);
  expect((await world.merge(second.id)).files).toEqual(['plain/file']);
  expect(theirs).toEqual(contentsOf(world.cwd));
});

test('spares go when an agent is removed, and when the daemon stops', async () => {
  const world = await createTreeWorld();
  world.write('folder/file', 'content\n');
  const trash = join(world.env.AGENTD_HOME, 'trash');
  const spares = () => readdirSync(trash).filter((name) => existsSync(join(trash, name, 'folder/file')));
  const { id } = await world.apart('true');
  expect(spares()).toHaveLength(1);
  await world.request('remove', { ids: [id] });
  expect(readdirSync(trash)).toEqual([]);
  await world.apart('true');
  expect(spares()).toHaveLength(1);
  await world.cli('stop');
  expect(readdirSync(trash)).toEqual([]);
});

test('a tree that several threads write is exact, and git has the times of its files', async () => {
  const world = await createTreeWorld();
  for (let file = 0; file < 1100; file++) world.write(`${file % 3}/é${file % 7}/${file}`, `${file}\n`.repeat(file * 2));
  world.sh(`ln -s ../notes.txt 0/link; chmod 755 1/é1/1; chmod 600 2/é2/2; chmod 750 2
    head -c 300000 /dev/urandom > 1/large; git add -A; git commit -qm Many`);
  const { id, worktree } = await world.apart('touch new');
  expect(world.sh('git diff-files --name-only', worktree.root)).toBe('');
  const theirs = contentsOf(worktree.root);
  expect((await world.merge(id)).files).toEqual(['new']);
  expect(theirs).toEqual(contentsOf(world.cwd));
});
