import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/world.ts';
import { createTreeWorld } from './support.ts';

test("a read-only fork sees the original's work in each turn, and leaves nothing to merge", async () => {
  const world = await createTreeWorld();
  world.write('.gitignore', '*.log\n');
  world.plays.maker = [
    ['Write', { path: 'out.log', content: 'ignored\n' }],
    ['Bash', { command: 'echo one > one.txt; git add one.txt; git commit -qm One; echo two > two.txt' }],
  ];
  const original = await world.finish('<<maker>>', { worktree: true });
  delete world.plays.maker;
  const look = '$ cat one.txt two.txt';
  const fork = await world.json('fork', original.id, '--type', 'explore', look);
  for (const record of [fork, await world.json('resume', fork.id, look)]) {
    expect(record).toMatchObject({
      result: expect.stringContaining('one\ntwo'),
      worktree: { state: 'unchanged' },
      notes: [],
    });
    expect(existsSync(record.worktree.root)).toBe(false);
  }
  const writer = await world.json('fork', fork.id, '--type', 'coder', '$ touch three.txt');
  expect((await world.merge(writer.id)).files).toEqual(['one.txt', 'out.log', 'three.txt', 'two.txt']);
});

test('a resume tells the person and the model that the worktree was deleted, and where its changes are', async () => {
  const world = await createTreeWorld();
  const { id, worktree } = await world.apart('echo one > one.txt');
  rmSync(worktree.root, { recursive: true });
  const { notes } = await world.json('resume', id, '$ ls');
  expect(notes).toEqual([expect.stringMatching(/had been moved or deleted.*--turn N/)]);
  expect(world.model.requests.at(-1).text).toContain('lacks the unmerged changes');
  expect(await world.diff(id, { turn: 1 })).toEqual(['+one']);
});

test('a write does not bring back a worktree that is deleted during the turn', async () => {
  const world = await createTreeWorld();
  world.plays.writer = [
    ({ text }) => {
      rmSync(/git worktree (\S+),/.exec(text)[1], { recursive: true });
      return ['Write', { path: 'new.txt', content: 'new' }];
    },
  ];
  const record = await world.finish('<<writer>>', { worktree: true });
  expect(record).toMatchObject({ status: 'failed', error: expect.stringContaining('deleted while it worked') });
  expect(existsSync(record.worktree.root)).toBe(false);
});

test('git applies the diff of work in a shared checkout, also from a folder below its root', async () => {
  const world = await createTreeWorld();
  world.write('src/a b.txt', 'old\r\n');
  const command = String.raw`$ printf 'new\r\n' > 'a b.txt'; printf '\0' > é.bin; rm ../notes.txt`;
  const { id } = await world.finish(command, { cwd: world.path('src') });
  const { stdout } = await world.cliWith({ stripFinalNewline: false }, 'diff', id);
  world.write('../patch', stdout);
  world.git('apply', '--reverse', '../patch');
  expect([world.read('src/a b.txt'), world.exists('src/é.bin'), world.exists('notes.txt')]).toEqual([
    'old\r\n',
    false,
    true,
  ]);
});

test('a merged worktree is deleted in the background, and so is what an earlier daemon left in the trash', async () => {
  const world = await createTreeWorld();
  const trash = join(world.env.AGENTD_HOME, 'trash');
  const { id, worktree } = await world.apart('mkdir closed; touch closed/file; chmod 500 closed');
  await world.merge(id);
  world.sh('chmod 700 closed');
  expect([worktree.root, worktree.gitDir].filter(existsSync)).toEqual([]);
  await until(() => readdirSync(trash).length === 0);

  await world.cli('stop');
  mkdirSync(join(trash, 'left/behind'), { recursive: true });
  await world.cli('start');
  await until(() => readdirSync(trash).length === 0);
});

test('what cannot be deleted fails only the removal of its own agent', async ({ skip }) => {
  const world = await createTreeWorld();
  const trash = join(world.env.AGENTD_HOME, 'trash');
  const [stuck, other] = [await world.apart('touch fixed'), await world.apart('touch new')];
  const chattr = (...args) => execaSync('chattr', args, { reject: false });
  skip(chattr('+i', join(stuck.worktree.root, 'fixed')).failed, 'only root can make a file immutable');
  onTestFinished(() => void chattr('-R', '-i', trash, stuck.worktree.root));
  const remove = ({ id }) => world.request('remove', { ids: [id], force: true });
  await expect(remove(stuck)).rejects.toThrow(new RegExp(`trash/${stuck.id}.* could not be deleted`));
  await remove(other);
  await world.request('prune', { olderThanMs: 0 });
  expect(readdirSync(trash)).toEqual([expect.stringContaining(stuck.id)]);
});
