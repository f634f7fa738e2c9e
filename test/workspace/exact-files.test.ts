// A worktree has just the checkout's files, and a merge brings back just the agent's changes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { contentsOf, createTreeWorld } from './support.ts';

test("a shell that still stands in a removed worktree cannot write into the next agent's", async () => {
  const world = await createTreeWorld();
  world.write('lib/file', 'content\n');
  let shell;
  const enter = ({ text }) => void (shell = spawn('sh', { cwd: `${/git worktree (\S+),/.exec(text)[1]}/lib` }));
  onTestFinished(() => void shell?.kill());
  world.plays.first = [enter];
  await world.finish('<<first>>', { worktree: true });
  const { id } = await world.apart('touch new');
  shell.stdin.end('touch stray\n');
  await once(shell, 'close');
  expect((await world.merge(id)).files).toEqual(['new']);
});

test('a merge deletes nothing from a folder that the agent has had git ignore, and that checkpoints then leave out', async () => {
  const world = await createTreeWorld();
  world.sh('mkdir -p out/deep; echo one > out/deep/kept; echo two > out/deep/gone; git add -A; git commit -qm Out');
  const { id } = await world.apart(
    'echo out > .gitignore; git rm -rq --cached out; cd out; rm deep/gone; seq 1100 | xargs touch',
  );
  expect((await world.merge(id)).files).toEqual(['.gitignore', 'out/deep/gone']);
});

test('git finds a file unchanged whose line ends it converts', async () => {
  const world = await createTreeWorld();
  world.write('.gitattributes', '*.bat text eol=crlf\n');
  world.write('run.bat', 'echo\r\n');
  world.sh('git add -A; git commit -qm Batch');
  const { worktree } = await world.apart('touch new');
  expect(world.sh('git diff-index --name-only HEAD', worktree.root)).toBe('');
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
