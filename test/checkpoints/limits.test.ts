import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createPlayWorld } from './support.ts';

const storeOf = (world) => join(world.env.AGENTD_HOME, 'checkpoints');
const objectsOf = (world) =>
  readdirSync(join(storeOf(world), 'store.git/objects'), { recursive: true }).filter((name) => name.includes('/'));

test('what git tracks is always held, and of what it ignores only the small', async () => {
  const world = await createPlayWorld({ root: ['rm -rf -- *'] }, { config: '[checkpoints]\nmax_file_size = "20MiB"' });
  const held = ['build/tracked.js', 'logs/today.log', 'src/dist/source.js', 'vendor/node_modules/tracked.js'];
  const omitted = ['big.log', 'data', 'dist', 'huge.bin', 'node_modules'];
  for (const file of [...held, 'dist/out.js', 'node_modules/a/index.js']) world.write(file, file);
  world.write('.gitignore', '/build\n/dist\n/data\nlogs\n*.log\n');
  world.sh('git add -f build vendor; mkdir data; cd data; touch $(seq 1001); cd ..');
  world.sh('truncate -s 11M big.log large.bin; truncate -s 21M huge.bin');

  const { id } = await world.finish('<<root>>');
  const { notes } = await world.undo(id);
  expect(held.map((file) => world.read(file))).toEqual(held);
  expect(statSync(world.path('large.bin')).size).toBe(11 * 2 ** 20);
  expect(notes).toEqual([expect.stringContaining(`not shown or undone: ${omitted.map(world.path).join(', ')}.`)]);
});

test('a folder outside git is covered, an inner repository comes back whole, and one that was made goes', async () => {
  const world = await createPlayWorld({ root: ['rm -rf inner notes.txt; git init -q made; echo x > made/x'] });
  world.sh('git clone -q . inner; rm -rf .git');
  const { id } = await world.finish('<<root>>');
  expect(await world.changed(id)).toEqual(['inner/notes.txt', 'made/x', 'notes.txt']);
  await world.undo(id);
  expect(world.sh('ls; git -C inner log --format=%s; git -C inner status --short')).toBe(
    'inner\nnotes.txt\nAdd the notes',
  );
});

test('the store is private, grows only with new content, leaves .git alone, and goes with the last agent', async () => {
  const world = await createPlayWorld({
    read: [call('Read', { path: 'notes.txt' })],
    idle: ['true'],
    write: ['echo new > new.txt'],
  });
  const gitFolder = () => world.sh('find .git -type f | sort | xargs cksum');
  const before = gitFolder();
  await world.finish('<<read>>');
  expect(world.exists(storeOf(world))).toBe(false);

  const first = await world.finish('<<idle>>');
  const stored = objectsOf(world);
  const second = await world.finish('<<idle>>');
  expect(objectsOf(world)).toEqual(stored);
  expect(statSync(storeOf(world)).mode & 0o777).toBe(0o700);

  const writer = await world.finish('<<write>>');
  await world.request('remove', { ids: [first.id, second.id] });
  await world.undo(writer.id);
  await world.redo(writer.id);
  expect([world.read('new.txt'), gitFolder()]).toEqual(['new\n', before]);
  await world.request('prune', {});
  expect(objectsOf(world)).toEqual([]);
});

test('in a workspace that is too large, a person is asked once, and with nobody there no command runs', async () => {
  const plays = { root: ['touch one', 'touch two', call('Write', { path: 'notes.txt', content: 'new' })] };
  const world = await createPlayWorld(plays, { config: '[checkpoints]\nmax_files = 2' });
  world.sh('touch a b c');
  const unattended = await world.finish('<<root>>', { onAsk: 'deny' });
  expect(unattended.notes).toEqual([expect.stringMatching(/more than 2 files.*raise max_files/)]);
  expect((await world.undo(unattended.id)).files).toEqual([world.path('notes.txt')]);

  const { id } = await world.start('<<root>>');
  const request = await until(async () => (await world.request('approvals', {})).requests[0]);
  expect([request.why, world.exists('one')]).toEqual([expect.stringContaining('cannot be undone'), false]);
  await world.request('decide', { id: request.id, decision: { verdict: 'approved' } });
  expect((await world.request('wait', { id })).status).toBe('completed');
  expect(['one', 'two'].map(world.exists)).toEqual([true, true]);
  expect((await world.undo(id)).notes).toEqual([expect.stringContaining(`not shown or undone: ${world.cwd}.`)]);
});

test.each([
  ['a command', 'rm notes.txt'],
  ['a file tool', call('Write', { path: 'notes.txt', content: 'gone' })],
])('%s is not run if its checkpoint cannot be stored', async (_, step) => {
  const world = await createPlayWorld({ root: [step] });
  mkdirSync(storeOf(world));
  world.write(join(storeOf(world), 'store.git'), 'in the way');
  expect(await world.finish('<<root>>')).toMatchObject({
    reason: 'storage',
    error: expect.stringContaining('No checkpoint could be taken'),
  });
  expect(world.git('status', '--short')).toBe('');
  rmSync(join(storeOf(world), 'store.git'));
  expect((await world.finish('<<root>>')).changedFiles).toEqual([world.path('notes.txt')]);
});

test('what crosses a limit is not lost, in either direction', async () => {
  const world = await createPlayWorld({
    root: [
      'mv app.db app.bak; mv data moved; echo build >> .gitignore; echo theirs > local/settings; cd local; touch $(seq 1001)',
      'rm -rf build local',
    ],
    later: ['rm -r cache'],
  });
  const held = ['build/run.sh', 'local/settings', 'local/untouched', 'data/kept', 'cache/kept'];
  for (const file of held) world.write(file, file);
  world.write('.gitignore', '*.db\ndata\nlocal\ncache\n');
  world.sh('truncate -s 11M app.db; for folder in data cache; do (cd $folder; touch $(seq 1001)); done');
  await world.undo((await world.finish('<<root>>')).id);
  expect([world.sh('echo *'), statSync(world.path('app.db')).size]).toEqual([
    'app.db build cache data local notes.txt',
    11 * 2 ** 20,
  ]);

  world.sh('cd cache; rm $(seq 1001)');
  await world.undo((await world.finish('<<later>>')).id);
  expect(held.map((file) => world.read(file))).toEqual(held);
});
