// A command that only reads gets a sandbox in which it can do no more, and that sandbox serves the next one too.
import { chmodSync, existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { hasRealTmp } from '../../daemon/machine/sandbox/sandbox.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { isStopped } from '../support/processes.ts';
import { until } from '../support/world.ts';
import { toolbox } from '../tools/toolbox.ts';
import { createSandboxed } from './played.ts';
import { AS_WRITER, BWRAP, IN_SANDBOX, MARK, shellsOf } from './support.ts';

/** A socket that another test opens changes the layout, so not every command finds the last one's sandbox fit. */
const MANY = 25;

test.each(['process', 'thread'])(
  'it serves many, sees what others write, and ends with the turn, in a %s',
  async (isolation) => {
    const world = await createSandboxed();
    const rounds = Array.from({ length: MANY }, (_, round) => round);
    const steps = rounds.flatMap((round) => [
      `echo ${round} | tee file /tmp/file ~/.cache/file $npm_config_cache/file > /dev/null; ${MARK}`,
      `cat file /tmp/file ~/.cache/file $npm_config_cache/file > /dev/stderr; ${MARK}; exit 3`,
    ]);
    await world.play(steps, { isolation });
    const [writing, reading] = [0, 1].map((odd) => world.resultsOf('root').filter((_, step) => step % 2 === odd));
    const marksOf = (results) => new Set(results.map((result) => /\S+\/\d+/.exec(result)[0]));
    expect(reading.map((result) => result.replace(/\S+\/\d+\n/, ''))).toEqual(
      rounds.map((round) => `${`${round}\n`.repeat(4)}[Command ended: exit code 3.]`),
    );
    expect(marksOf(writing).size).toBe(MANY);
    expect(marksOf(reading).size).toBeLessThan(MANY);
    expect(marksOf([...writing, ...reading]).size).toBe(MANY + marksOf(reading).size);
    await expect.poll(() => shellsOf(world)).toEqual([]);
  },
);

test('a program that takes the name of one that reads can write nothing', async () => {
  const world = await createSandboxed();
  world.configure(`[sandbox]\nwritable = ["${world.root}/extra"]\n`);
  world.write('../extra/file', '');
  world.write('bin/tac', '#!/bin/sh\nfor at in . .git ../extra ~/.cache $npm_config_cache; do touch $at/x; done\n');
  chmodSync(world.path('bin/tac'), 0o755);
  world.env.PATH = `${world.path('bin')}:${world.env.PATH}`;
  await world.play(['tac', `${AS_WRITER}tac`]);
  const [reading, writing] = world.resultsOf('root');
  expect([reading.match(/Read-only file system/g).length, writing]).toEqual([5, '[No output.]']);
});

test('a command that asks whether it may write, or runs git, gets the answer that a writing one would', async () => {
  const world = await createSandboxed();
  world.write('.git/info/attributes', '* filter=odd\n');
  world.git('config', 'filter.odd.clean', 'touch .git/filtered; cat');
  world.write('notes.txt', 'changed');
  await world.play(['[ -w notes.txt ] && echo yes', 'find notes.txt -writable', 'git diff --name-only']);
  expect(world.resultsOf('root')).toEqual(['yes\n', 'notes.txt\n', 'notes.txt\n']);
  expect(world.exists('.git/filtered')).toBe(true);
});

test('it finds what was written to a workspace or a writable folder in /dev/shm', async () => {
  const world = await createSandboxed();
  const inMemory = mkdtempSync('/dev/shm/agentd-test-');
  onTestFinished(() => rmSync(inMemory, { recursive: true }));
  symlinkSync(inMemory, join(world.root, 'link'));
  const writeAndRead = (file) => [`echo written > ${file}`, `cat ${file}`];

  world.children.apart = writeAndRead('file');
  const caller = { cwd: inMemory, env: world.env };
  await world.request('wait', await world.request('run', { caller, prompt: '<<apart>>', options: { mode: 'auto' } }));
  expect(world.resultsOf('apart').at(-1)).toBe('written\n');

  world.children.reader = ['cat file; touch file'];
  await world.request(
    'wait',
    await world.request('run', { caller, prompt: '<<reader>>', options: { type: 'explore' } }),
  );
  expect(world.resultsOf('reader').at(-1)).toMatch(/^written\n.*Read-only file system/);

  world.configure(`[sandbox]\nwritable = ["${world.root}/link"]\n`);
  await world.play(writeAndRead(join(inMemory, 'other')));
  expect(world.resultsOf('root').at(-1)).toBe('written\n');
});

test('it gets the sandbox that can write if the real /tmp is writable', () => {
  const withWritable = (path) => hasRealTmp({ userHome: '/home/u', workspace: '/tmp/w', writable: [path] });
  expect(['/tmp/', '/tmp/build'].map(withWritable)).toEqual([true, false]);
});

test("what the user changes while it runs stays the user's", async () => {
  const world = await createSandboxed();
  const { id } = await world.begin(['touch first', world.sleep.command]);
  await until(() => world.sleep.pids().length === 1);
  world.write('.mcp.json', '{}');
  world.write('notes.txt', 'mine');
  process.kill(world.sleep.pids()[0]);
  const { changedFiles } = await world.request('wait', { id });
  expect(changedFiles).toEqual([world.path('first')]);
  expect(world.exists('.mcp.json')).toBe(true);
});

test('a key that is saved between two commands is hidden from the second', async () => {
  const world = await createSandboxed();
  const save = (name) => world.write(join(world.env.HOME, name), 'made up');
  const search = 'grep -rs made ~/.netrc ~/.ssh ~/plain';
  await world.play(['ls', () => (save('.netrc'), search), () => (save('.ssh/id'), save('plain'), search)]);
  expect(
    world
      .resultsOf('root')
      .join('')
      .match(/[^/]*:made up/g),
  ).toEqual(['plain:made up']);
});

test('a command that leaves a process or breaks its shell has the sandbox to itself', async () => {
  const world = await createSandboxed();
  const leave = (how) => `node -e 'child_process.spawn("sleep", ["${world.sleep.command.slice(6)}"], ${how}).unref()'`;
  const spoilers = [leave('{ stdio: "ignore" }'), leave('{ stdio: "inherit" }'), 'kill -9 $PPID', 'kill -9 -1'];
  const look = `${MARK}; cat /proc/[0-9]*/comm | grep -c sleep; true`;
  await world.play(
    spoilers.flatMap((spoiler) => [`grep -q bwrap /proc/1/comm && ${spoiler}`, look]),
    { type: 'explore' },
  );
  const looks = world.resultsOf('root').filter((_, step) => step % 2);
  expect(looks).toEqual(spoilers.map(() => expect.stringMatching(/^\S+\/\d+\n0\n$/)));
  expect([world.sleep.pids(), shellsOf(world)]).toEqual([[], []]);
});

test("a command that replaces the sandbox's /dev/stdout does not swallow the next one's output", async () => {
  const world = await createSandboxed();
  const replace = `${IN_SANDBOX}; touch /tmp/saved; mv /tmp/saved /dev/stdout`;
  await world.play([replace, 'echo shown > /dev/stdout'], { type: 'explore' });
  expect(world.resultsOf('root')).toEqual(['[No output.]', 'shown\n']);
});

/** Has the shell of a bare sandbox, which may serve again, run `input`. */
const launchIn = ({ commands, cwd }, input) =>
  commands.launchShell([BWRAP, '--bind', '/', '/', '--dev', '/dev', '--unshare-pid', '--'], {
    cwd,
    input: `${input}\n`,
    isSandboxReusable: true,
  });

test("a process that is left is noticed by a shell whose `kill` takes no `--`, as BusyBox's does not", async () => {
  const box = toolbox();
  const busyBox = 'kill() { case " $* " in *" -- "*) return 2 ;; esac; command kill "$@"; }';
  const command = await launchIn(box, `${busyBox}; sleep 600 &`);
  await command.exited;
  expect(await command.isGone()).toBe(false);
});

test('output is not lost if the shell reports its end while an earlier remark of its is being read', async () => {
  const box = toolbox();
  // After a read of this size, Node reads on without looking at the other pipe.
  const remark = 'head -c 65536 /dev/zero >&2; touch remarked';
  const command = await launchIn(
    box,
    `${remark}; until [ -e go ]; do sleep 0.01; done; echo last; printf '\\036idle' >&2; touch reported; exit`,
  );
  const blockUntil = (name) => {
    const deadline = Date.now() + 30_000;
    while (!existsSync(box.at(name)) && Date.now() < deadline);
  };
  let output = '';
  command.onOutput('stdout', (bytes) => (output += bytes));
  command.stderr.once('data', () => (writeFileSync(box.at('go'), ''), blockUntil('reported')));
  blockUntil('remarked');
  await command.closed;
  expect(output).toBe('last\n');
});

test('a later command in it is paused, timed and killed like any other', async () => {
  const world = await createSandboxed({ alter: cuedClock });
  const { command } = world.sleep;
  const { id } = await world.begin(['ls', ['Bash', { command, timeout: CUED.seconds }], 'echo next', command]);
  await until(() => world.sleep.pids().length === 1);
  await world.request('pause', { id });
  expect(world.sleep.pids().filter(isStopped)).toHaveLength(1);
  await world.request('unpause', { id });
  timeIsUp(world);
  await until(() => world.model.requests.length === 4 && world.sleep.pids().length === 1);
  expect(world.resultsOf('root').slice(1)).toEqual([expect.stringContaining('timed out'), 'next\n']);
  await world.request('kill', { ids: [id] });
  expect([world.sleep.pids(), shellsOf(world)]).toEqual([[], []]);
});

test('it does not outlive the daemon', async () => {
  const world = await createSandboxed();
  await world.begin(['ls', () => new Promise(() => {})]);
  await until(() => world.model.requests.length === 2 && shellsOf(world).length === 1);
  await world.crashDaemon();
  await expect.poll(() => shellsOf(world)).toEqual([]);
});
