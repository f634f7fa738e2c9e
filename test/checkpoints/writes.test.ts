// How merges and undos write. test/recovery/keep.test.ts does the same with random trees and kills.
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, test, vi } from 'vitest';
import { timelineOf } from '../../daemon/features/checkpoints/timeline.ts';
import { look } from '../../daemon/machine/checkpoints/disk.ts';
import { UNLIMITED } from '../../daemon/machine/checkpoints/limits.ts';
import { Objects } from '../../daemon/machine/checkpoints/objects.ts';
import { operationsOn, performerOf } from '../../daemon/machine/checkpoints/operations.ts';
import { discardTemporaries, writeEdits } from '../../daemon/machine/checkpoints/write.ts';
import { connect } from '../../shared/client/connect.ts';
import { temporaryPrefixOf } from '../../shared/tools/files/save.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { BIN, createWorld, until } from '../support/world.ts';
import { asReply, createPlayWorld, waitFor } from './support.ts';

const FOLDER = { kind: 'folder', mode: 0o755, id: '' };
const LISTING = `find . -name .git -prune -o -printf '%p %m\\n' -type f -exec cksum {} + | sort`;
const OWN_MOUNTS = ['--user', '--map-root-user', '--mount'];
const canMount = execaSync('unshare', [...OWN_MOUNTS, 'mount', '-t', 'tmpfs', 'none', '/tmp'], { reject: false });

function createFolder() {
  const [objects, root] = [new Objects(scratchFolder()), scratchFolder()];
  const file = (text) => ({ kind: 'file', mode: 0o644, id: objects.put(Buffer.from(text)) });
  const write = (path, text) => writeFile(join(root, path), text);
  return { objects, root, file, write, read: (path) => readFileSync(join(root, path), 'utf8') };
}

test('a file that a person saves while the drafts are written is neither replaced nor deleted', async () => {
  const { objects, root, file, write, read } = createFolder();
  for (const path of ['deleted', 'replaced']) write(path, 'old');
  const [old] = await look(objects, root, ['deleted']);
  const edits = [
    { path: 'deleted', before: old, after: null },
    { path: 'made', before: null, after: file('new') },
    { path: 'replaced', before: old, after: file('new') },
  ];
  const paths = edits.map(({ path }) => path);
  const copyTo = objects.copyTo.bind(objects);
  objects.copyTo = (id, fd) => copyTo(id, fd).then(() => paths.forEach((path) => write(path, 'saved')));

  expect(await writeEdits(objects, root, edits, 'tag')).toEqual(paths);
  expect(readdirSync(root).map(read)).toEqual(['saved', 'saved', 'saved']);
});

test('after a crash, a folder that a person has replaced does not keep the rest from being written', async () => {
  const { objects, root, file, write, read } = createFolder();
  write('was-folder', 'mine');
  symlinkSync(scratchFolder(), join(root, 'linked'));
  const made = ['linked/a', 'rest', 'was-folder/deep/a'].map((path) => ({ path, before: null, after: file('new') }));
  const edits = [...made, { path: 'was-folder/deep', before: null, after: FOLDER }];

  expect(await writeEdits(objects, root, edits, 'tag')).toEqual(['linked/a', 'was-folder/deep', 'was-folder/deep/a']);
  expect([read('rest'), read('was-folder'), readdirSync(join(root, 'linked'))]).toEqual(['new', 'mine', []]);
});

test('what a killed file tool left beside its file is removed, and what another is writing stays', () => {
  const { root, write } = createFolder();
  const [left, inUse] = ['killed', 'other'].map((name) => `${temporaryPrefixOf(name)}1.tmp`);
  for (const name of [left, inUse, 'killed']) write(`folder/${name}`, 'text');
  discardTemporaries(root, ['folder/killed', 'folder', 'gone/file']);
  expect(readdirSync(join(root, 'folder'))).toEqual([inUse, 'killed']);
});

test('a large file comes back whole, and needs no room to be looked at again', async () => {
  const { objects, root, write, read } = createFolder();
  write('large', 'some text '.repeat(900_001));
  const [entry] = await look(objects, root, ['large']);
  expect(entry.id).toBe(execaSync('git', ['hash-object', '--no-filters', 'large'], { cwd: root }).stdout);
  const { mtimeMs } = statSync(objects.folder);
  await writeEdits(objects, root, [{ path: 'copy', before: null, after: entry }], 'tag');
  expect(await look(objects, root, ['copy'])).toEqual([entry]);
  expect([read('copy') === read('large'), statSync(objects.folder).mtimeMs]).toEqual([true, mtimeMs]);
});

test.runIf(process.getuid() === 0)("what root makes in a person's folder is that person's", async () => {
  const { objects, root, file } = createFolder();
  execaSync('chown', ['1234:1234', root]);
  const made = { new: FOLDER, 'new/file': file('a'), 'new/link': { ...file('file'), kind: 'link', mode: 0o777 } };
  const edits = Object.entries(made).map(([path, after]) => ({ path, before: null, after }));
  await writeEdits(objects, root, edits, 'tag');
  expect(execaSync('find', [root, '-printf', '%U ']).stdout).toBe('1234 '.repeat(4));
});

test("undo restores folders around a person's edits, read-only folders, and half of an inner repository", async () => {
  const world = await createPlayWorld({
    root: [
      String.raw`sed -i s/^1$/first/ private/f swapped/f; echo more >> locked/f; echo run > "$(printf '\377.log')"`,
      () => {
        world.sh('sed -i s/^9$/mine/ private/f swapped/f');
        return 'rm -r private swapped inner/.git/objects; echo file > swapped';
      },
    ],
  });
  world.sh('for d in private swapped locked; do mkdir $d; seq 1 9 > $d/f; done; chmod 700 private; chmod 555 locked');
  world.sh('echo "*.log" > .gitignore; git clone -q . inner');
  const { id } = await world.finish('<<root>>');
  world.sh(String.raw`echo again > "$(printf '\377.log')"`);

  expect(await world.undo(id)).toMatchObject({ isApplied: true, conflicts: [] });
  const modes = ['private', 'locked'].map((folder) => statSync(world.path(folder)).mode & 0o777);
  world.sh('chmod 755 locked; git -C inner fsck');
  expect(modes).toEqual([0o700, 0o555]);
  const lines = '1\n2\n3\n4\n5\n6\n7\n8\n';
  expect(['private/f', 'swapped/f', 'locked/f'].map((file) => world.read(file))).toEqual(
    ['mine\n', 'mine\n', '9\n'].map((last) => lines + last),
  );
  expect(world.sh('cat *.log')).toBe('again');
});

test('a merge makes a file executable under the name that a person has given it', async () => {
  const world = await createPlayWorld({ root: ['chmod +x notes.txt'] });
  const { id } = await world.finish('<<root>>', { worktree: true });
  world.sh('mv notes.txt renamed.txt; chmod 640 renamed.txt');
  await world.request('merge', { id, caller: { cwd: world.cwd, env: world.env } });
  expect([world.exists('notes.txt'), statSync(world.path('renamed.txt')).mode & 0o777]).toEqual([false, 0o751]);
});

test('a change is on record once, though the crash came before its note was forgotten', async () => {
  const world = await createPlayWorld({ root: [`echo new > made.txt; ${waitFor('go')}`] });
  const { id } = await world.start('<<root>>');
  await until(() => world.exists('made.txt'));
  const folder = join(world.env.AGENTD_HOME, 'checkpoints/unfinished');
  const note = readFileSync(join(folder, readdirSync(folder)[0]));
  world.write('../go', '');
  await world.request('wait', { id });
  await world.cli('stop');
  writeFileSync(join(folder, 'left.json'), note);

  expect((await world.events(id)).filter(({ type }) => type === 'changes.recorded')).toHaveLength(1);
  expect(readdirSync(folder)).not.toContain('left.json');
});

test("the temporary file of one agent's save is not put down to another's command", async () => {
  const [home, { root, write }] = [scratchFolder(), createFolder()];
  const operations = operationsOn(home);
  const putDelta = vi.spyOn(operations, 'putDelta');
  const store = { use: (action) => action(), perform: performerOf(operations), keep() {} };
  const timeline = timelineOf({ home, store, registry: { index: new Set() } }, root);
  const command = { id: 'other', moments: {}, witnessed: new Map() };
  const git = { env: { PATH: process.env.PATH }, mark: { variable: 'MARK', value: '' } };
  await timeline.start(command, { git, limits: UNLIMITED, skipped: [] });
  const { release } = await timeline.claim(['saved'], async () => {});
  for (const name of [`${temporaryPrefixOf('saved')}1.tmp`, 'made']) write(name, 'text');
  await timeline.end(command);
  await release(async () => []);
  expect(putDelta.mock.calls.flatMap(([{ edits }]) => edits.map(({ path }) => path))).toEqual(['made']);
});

// `small` is a disk of 256 KiB that only the daemon sees. Without one, the checkout itself is made read-only.
test.runIf(!canMount.failed || process.getuid() !== 0)(
  'a merge or an undo that cannot write changes nothing',
  async () => {
    const work = 'mkdir new; echo new > new/a; echo more >> notes.txt; rm small/old; yes new | head -c 50000 > small/z';
    const world = await createWorld((request) => asReply([work][request.step], request));
    mkdirSync(world.path('small'));
    const mount = [
      'unshare',
      ...OWN_MOUNTS,
      'sh',
      '-c',
      'mount -t tmpfs -o size=256k,mode=755 none small && exec "$@"',
      'sh',
    ];
    const [program, ...args] = [...(canMount.failed ? [] : mount), process.execPath, BIN, 'start'];
    await execa(program, args, { cwd: world.cwd, env: world.env, extendEnv: false });
    const { request, close, daemon } = await connect(world.env);
    const inside = canMount.failed ? world.cwd : `/proc/${daemon.pid}/root${world.cwd}`;
    const sh = (script) => execaSync('sh', ['-c', script], { cwd: inside, reject: false }).stdout;
    const [block, unblock, reason] = canMount.failed
      ? ['chmod 555 .', 'chmod 755 .', /Nothing was changed, since .* \(EACCES: permission denied\)/]
      : [
          'yes > small/filler',
          'rm small/filler',
          /Nothing was changed, since small\/\w+ could not be written \(ENOSPC/,
        ];
    sh('yes old | head -c 50000 > small/old');
    const caller = { cwd: world.cwd, env: world.env };
    const { id } = await request('run', { caller, prompt: 'Go.', options: { mode: 'yolo', worktree: true } });
    await request('wait', { id });

    const start = sh(LISTING);
    for (const method of ['merge', 'undo']) {
      sh(block);
      const before = sh(LISTING);
      await expect(request(method, { id, caller })).rejects.toThrow(reason);
      expect(sh(LISTING)).toBe(before);
      sh(unblock);
      expect((await request(method, { id, caller })).files).toHaveLength(4);
    }
    expect(sh(LISTING)).toBe(start);
    close();
  },
);

test('a file that the agent has renamed keeps the mode that a person has given it', async () => {
  const world = await createPlayWorld({ root: ['mv notes.txt renamed.txt'] });
  const { id } = await world.finish('<<root>>', { worktree: true });
  world.sh('echo private >> notes.txt; chmod 600 notes.txt');
  await world.request('merge', { id, caller: { cwd: world.cwd, env: world.env } });
  expect([world.sh('tail -1 renamed.txt'), statSync(world.path('renamed.txt')).mode & 0o777]).toEqual([
    'private',
    0o600,
  ]);
});
