import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, HANG } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { createPlayWorld, waitFor } from './support.ts';

const NUMBERS = 'seq 1 20 > numbers.txt; git add numbers.txt; git commit -qm Numbers';

test('undo brings back uncommitted work, the stash and a branch, and redo reverses it', async () => {
  const world = await createPlayWorld({
    root: [
      'git stash drop; git branch -D topic; git checkout .; git clean -fdx; echo new > made.txt; git add .; git commit -m Mine',
    ],
  });
  world.sh('git branch topic; echo stashed >> notes.txt; git stash; echo edit >> notes.txt; mkdir -p drafts/empty');
  world.sh('echo draft > drafts/a.md; echo .env > .git/info/exclude; echo KEY=1 > .env; chmod 600 .env');
  const state = () =>
    world.sh('git status --short --ignored; git stash list; git show-ref --heads; cat notes.txt; find * | sort');
  const before = state();

  const { id, changedFiles } = await world.finish('<<root>>');
  const after = state();
  expect(changedFiles).toEqual(['.env', 'drafts/a.md', 'made.txt', 'notes.txt'].map(world.path));
  expect(await world.cli('undo', '--dry-run', id)).toMatchObject({
    exitCode: 0,
    stdout: '.env\ndrafts/a.md\nmade.txt\nnotes.txt',
  });
  expect(state()).toBe(after);

  expect((await world.cli('undo', id)).stderr).toContain('Took back 4 files, and in git');
  expect([state(), world.read('.env'), statSync(world.path('.env')).mode & 0o777]).toEqual([before, 'KEY=1\n', 0o600]);
  expect([await world.changed(id), (await world.undo(id)).isApplied]).toEqual([[], false]);
  await world.redo(id);
  expect(state()).toBe(after);
  expect((await world.redo(id)).isApplied).toBe(false);
});

test("a person's edits between steps and afterwards are in no diff, and stay", async () => {
  const world = await createPlayWorld({
    root: [
      'sed -i s/^1$/first/ numbers.txt',
      () => (world.sh('sed -i s/^10$/mine/ numbers.txt; echo mine > mine.txt'), 'sed -i s/^20$/last/ numbers.txt'),
    ],
  });
  world.sh(NUMBERS);
  const { id } = await world.finish('<<root>>');
  const { stdout: patch } = await world.cli('diff', id);
  expect(patch.match(/^[-+]\w+$/gm)).toEqual(['-1', '+first', '-20', '+last']);
  expect((await world.cli('diff', '--stat', id)).stdout).toBe(' +2  -2  numbers.txt\n1 file, +2 -2');

  world.sh('sed -i s/^last$/rewritten/ numbers.txt');
  const collided = world.read('numbers.txt');
  expect(await world.cli('undo', id)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('conflict: numbers.txt'),
  });
  expect(world.read('numbers.txt')).toBe(collided);

  world.sh('sed -i "s/^rewritten$/last/; s/^15$/later/" numbers.txt');
  await world.undo(id);
  expect(world.sh('git diff -U0 | grep "^+[a-z]"; cat mine.txt')).toBe('+mine\n+later\nmine');
});

test('one turn or one step is taken back with what subagents did in it, and the agent is told', async () => {
  const world = await createPlayWorld({
    root: [
      call('Write', { path: 'notes.txt', content: 'unread' }),
      { calls: [delegate('child')] },
      undefined,
      'echo 3 > three.txt',
    ],
    child: ['echo 2 > two.txt'],
  });
  const { id, changedFiles } = await world.finish('<<root>>');
  await world.resume(id, 'More.');
  expect(changedFiles).toEqual(['notes.txt', 'two.txt'].map(world.path));
  const selections = [{}, { turn: 1 }, { turn: 2 }, { step: 2 }];
  const listed = [];
  for (const selection of selections) listed.push((await world.changed(id, selection)).join(' '));
  expect(listed).toEqual(['notes.txt three.txt two.txt', 'notes.txt two.txt', 'three.txt', 'two.txt']);
  expect((await world.cli('logs', id)).stdout).toContain('Step 4, in turn 2, changed three.txt');
  await expect(world.undo(id, { turn: 3 })).rejects.toThrow('has had 2 turns');

  await world.undo(id, { step: 2 });
  expect(['two.txt', 'three.txt'].map(world.exists)).toEqual([false, true]);
  const child = await world.child('child');
  expect((await world.redo(child.id)).notes).toEqual([expect.stringContaining(`agentd redo ${id}`)]);
  await world.undo(id, { turn: 1 });
  expect([world.read('notes.txt'), world.exists('three.txt')]).toEqual([expect.stringContaining('walnut'), true]);

  await world.resume(id, 'And now?');
  await world.resume(id, 'Again.');
  const told = world.model
    .from('root')
    .at(-1)
    .text.match(/has undone changes of \w+\. Files: \S+/g);
  expect(told.map((line) => line.split('/').at(-1))).toEqual(['two.txt.', 'notes.txt.']);
});

test.each(['kill', 'crash'])('what a command had done before a %s is undone, and later work is not', async (how) => {
  const plays = { root: [] };
  const world = await createPlayWorld(plays);
  plays.root.push(`rm notes.txt; echo half > half.txt; ${world.sleep.command}`);
  const { id } = await world.start('<<root>>');
  await until(() => world.sleep.pids().length > 0);
  await expect(world.undo(id)).rejects.toThrow('still running');
  if (how === 'kill') await world.request('kill', { ids: [id] });
  else await world.crashDaemon().then(() => until(() => world.residents().length === 0));
  world.write('later.txt', 'mine');
  expect(await world.cli('undo', id)).toMatchObject({ exitCode: 0, stdout: 'half.txt\nnotes.txt' });
  expect(world.git('status', '--short')).toBe('?? later.txt');
});

test('what a hook formats, a background command writes and a file tool changes outside is covered too', async () => {
  const config = '[[hooks]]\nevent = "PostToolUse"\nmatcher = "Write"\ncommand = "echo formatted >> notes.txt"';
  const plays = { root: [] };
  const world = await createPlayWorld(plays, { config });
  const command = `${waitFor('go')}; echo late > late.txt; ${world.sleep.command}`;
  plays.root.push(
    call('Write', { path: '../outside/file.txt', content: 'new' }),
    call('Bash', { command, run_in_background: true }),
    async () => (world.write('../go', ''), await until(() => world.exists('late.txt')), HANG),
  );
  const { id } = await world.start('<<root>>');
  await until(() => world.sleep.pids().length > 0);
  await world.request('kill', { ids: [id] });

  expect((await world.cli('diff', id)).stderr).toContain(world.path('../outside/file.txt'));
  expect(await world.cli('undo', id)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('unsure: late.txt'),
  });
  const { files } = await world.undo(id, { unsure: 'take' });
  expect(files.toSorted()).toEqual(['../outside/file.txt', 'late.txt', 'notes.txt'].map(world.path));
  expect([world.git('status', '--short'), world.exists('../outside')]).toEqual(['', false]);
});

test('what a person changes while a command is paused is theirs', async () => {
  const world = await createPlayWorld({ root: [`echo 1 > before.txt; ${waitFor('go')}; echo 2 > after.txt`] });
  const { id } = await world.start('<<root>>');
  await until(() => world.exists('before.txt'));
  await world.request('pause', { id });
  await until(async () => (await world.changed(id)).length > 0);
  for (const file of ['mine.txt', '../go']) world.write(file, '');
  await world.request('unpause', { id });
  await world.request('wait', { id });
  expect(await world.changed(id)).toEqual(['after.txt', 'before.txt']);
});
