// From an agent's third command on, the sandbox of the next one is built ahead.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isStopped } from '../support/processes.ts';
import { until } from '../support/world.ts';
import { createSandboxed } from './played.ts';
import { IN_SANDBOX } from './support.ts';

const WARM_UP = ['echo 1', 'echo 2', 'echo 3'];
const MARK = 'env | sed -n "s/^AGENTD_MARK_.*=//p"';

function read(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** The marks of this world's shells that are inside a finished sandbox. */
const shellsOf = (world) =>
  readdirSync('/proc')
    .filter((pid) => read(pid, 'cmdline') === '/bin/sh\0-s\0')
    .map((pid) => read(pid, 'environ'))
    .filter((variables) => variables.includes(`\0PWD=${world.cwd}\0`))
    .map((variables) => /AGENTD_MARK_\w+=([^\0]*)/.exec(variables)?.[1]);

/** A step that lets the user act once a sandbox stands ready for it. */
const onceReady = (world, act, command) => async () => {
  act(await until(() => shellsOf(world).find((mark) => Number(mark?.split('/')[1]) > WARM_UP.length)));
  return command;
};

test.each(['process', 'thread'])('it serves one command, and ends with the turn, in a %s', async (isolation) => {
  const world = await createSandboxed();
  let ahead;
  await world.play(
    [
      ...WARM_UP,
      onceReady(world, (mark) => (ahead = mark), `${IN_SANDBOX}; ${MARK}; touch /dev/shm/left; exit 3`),
      `${IN_SANDBOX}; ls /dev/shm; cat; echo "it's $((1 + 1))"`,
    ],
    { isolation },
  );
  expect(world.resultsOf('root').slice(3)).toEqual([`${ahead}\n[Command ended: exit code 3.]`, "it's 2\n"]);
  expect(shellsOf(world)).toEqual([]);
});

test('a command in it is paused and killed like any other', async () => {
  const world = await createSandboxed();
  const { id } = await world.begin([...WARM_UP, onceReady(world, () => {}, world.sleep.command)]);
  await until(() => world.sleep.pids().length === 1);
  await world.request('pause', { id });
  expect(world.sleep.pids().filter(isStopped)).toHaveLength(1);
  await world.request('kill', { ids: [id] });
  expect([world.sleep.pids(), shellsOf(world)]).toEqual([[], []]);
});

const CHANGES = {
  'git has replaced its configuration': [
    (world) => execFileSync('git', ['config', 'user.name', 'Other'], { cwd: world.cwd, env: world.env }),
    'echo >> .git/config',
  ],
  'the hook folder was deleted and made again': [
    (world) => (rmSync(world.path('.git/hooks'), { recursive: true }), mkdirSync(world.path('.git/hooks'))),
    'touch .git/hooks/pre-commit',
  ],
  'the hook folder was moved away for another': [
    (world) => (renameSync(world.path('.git/hooks'), world.path('old')), mkdirSync(world.path('.git/hooks'))),
    'touch .git/hooks/pre-commit',
  ],
  'a guarded file is new': [(world) => world.write('.mcp.json', '{}'), 'echo >> .mcp.json'],
  'a key file was written anew': [
    (world) => (rmSync(join(world.env.HOME, '.netrc')), world.write(join(world.env.HOME, '.netrc'), 'made up')),
    'grep -q made ~/.netrc',
  ],
};

test.each(Object.keys(CHANGES))('the next command is confined although %s', async (name) => {
  const [change, forbidden] = CHANGES[name];
  const world = await createSandboxed();
  world.write(join(world.env.HOME, '.netrc'), 'made up');
  const attempt = `${IN_SANDBOX}; if (${forbidden}) 2>/dev/null; then echo worked; else echo failed; fi`;
  await world.play([...WARM_UP, onceReady(world, () => change(world), attempt)]);
  expect(world.resultsOf('root')[3]).toBe('failed\n');
});

test('the next command sees a folder that has taken the place of one that was mounted', async () => {
  const world = await createSandboxed();
  const folder = join(world.root, 'extra');
  mkdirSync(folder);
  world.configure(`[sandbox]\nwritable = ["${folder}"]\n`);
  const swap = () => (renameSync(folder, `${folder}.old`), world.write(join(folder, 'new'), ''));
  await world.play([...WARM_UP, onceReady(world, swap, `ls ${folder}`)]);
  expect(world.resultsOf('root')[3]).toBe('new\n');
});
