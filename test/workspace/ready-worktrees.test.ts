import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addSubmodules, contentsOf, createTreeWorld } from './support.ts';

const write = (path, content) => ['Write', { path, content }];
const bash = (command) => ['Bash', { command }];

test('submodules come as they are in the checkout, and an untouched one is no change', async () => {
  const world = await createTreeWorld();
  addSubmodules(world);
  const before = contentsOf(world.cwd);
  const status =
    'git status -s; git submodule status --recursive | cut -c1,42-50; git -C lib log --format=%s; cat lib/deep/core';
  const expected = world.sh(status);
  const { result, worktree, dir } = await world.apart(`${status}; git submodule update --init lib; touch lib/a.o`);
  expect([result, worktree.state]).toEqual([expect.stringContaining(`${expected}\n\n`), 'unchanged']);
  expect([readdirSync(join(dir, 'output/ignored/lib')), contentsOf(world.cwd)]).toEqual([['a.o'], before]);
});

test('work in a submodule keeps the worktree, is named, and is never merged', async () => {
  const world = await createTreeWorld();
  addSubmodules(world);
  world.plays.writer = [write('lib/new', 'new'), write('own', 'own')];
  const [, ...members] = await world.swarm(
    '<<writer>>',
    '$ echo more >> lib/deep/core',
    '$ rm lib/.gitignore',
    '$ git -C lib commit -q --allow-empty -m More',
    '$ git -C lib commit -q --allow-empty -m Gone; rm -r lib',
  );
  const remover = members.pop();
  expect((await world.merge(remover.id)).warnings).toEqual([expect.stringContaining('then removed its folder')]);
  expect(world.sh(`git -C ${remover.cwd}.git/modules/lib --work-tree=/ log -1 --format=%s`)).toBe('Gone');
  const merged = [];
  for (const { id, cwd } of members) {
    const { files, kept } = await world.merge(id);
    merged.push([files, kept.map((path) => path.slice(cwd.length))]);
  }
  expect(merged).toEqual([
    [['own'], ['/lib']],
    [[], ['/lib/deep']],
    [[], ['/lib']],
    [[], ['/lib']],
  ]);
  expect(world.exists('lib/new')).toBe(false);

  const fork = await world.json('fork', members[1].id, '--worktree', '$ cat lib/deep/core');
  expect([fork.result, fork.worktree.state]).toEqual([expect.stringContaining('mine\nmore'), 'unmerged']);
});

test('.worktreeinclude brings ignored files, which never become changes', async () => {
  const world = await createTreeWorld();
  world.write('.gitignore', '.env\n*.local\nbuild/\nnode_modules/\n');
  world.write('.worktreeinclude', '.env\n*.local\n!not.local\nbuild/config.json\n');
  world.write('.env', 'API_TOKEN=f3a9c1d27be04a6d\nMODE=one\n');
  for (const file of ['a.local', 'not.local', 'build/config.json', 'build/other', '../outside']) world.write(file, '');
  world.sh('ln -s a.local in.local; ln -s ../outside out.local; ln -s "$PWD/a.local" back.local');

  const looked = await world.apart('ls *.local build; cat .env');
  expect(looked.result).toMatch(/^a.local\nin.local\n\nbuild:\nconfig.json\nAPI_TOKEN=.*masked/);
  expect([looked.worktree.state, looked.notes]).toEqual([
    'unchanged',
    [expect.stringMatching(/: back.local, out.local\.$/)],
  ]);

  world.write(
    '.worktreeinclude',
    Buffer.from('\uFEFF# Windows\r\n.env\r\n*.local \r\nbuild/config.json\r\n', 'utf16le'),
  );
  world.plays.editor = [write('a.local', 'edited'), bash('echo MODE=two >> .env; echo build/ > .gitignore')];
  const { id, dir } = await world.finish('<<editor>>', { worktree: true });
  expect(await world.merge(id)).toMatchObject({ files: ['.gitignore'], warnings: [] });
  expect(readdirSync(join(dir, 'output/ignored'))).toEqual(['.env', 'a.local']);
  expect(readFileSync(join(dir, 'output/ignored/.env'), 'utf8')).toMatch(/masked[^]*MODE=two/);

  world.sh('truncate -s 2G build/config.json');
  await expect(world.apart('true')).rejects.toThrow('Narrow its patterns');
});
