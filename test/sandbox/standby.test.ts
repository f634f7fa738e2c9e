// From an agent's third command that may write on, the sandbox of the next one is built ahead.
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isStopped } from '../support/processes.ts';
import { until } from '../support/world.ts';
import { toolbox } from '../tools/toolbox.ts';
import { createSandboxed } from './played.ts';
import { AS_WRITER, BWRAP, IN_SANDBOX, MARK, shellsOf } from './support.ts';

/**
 * Commands that print their marks, until a sandbox stands ready. `next` then gives the command for it, or nothing to go on.
 * It may take more than three, since a socket that another test opens changes the layout.
 */
function onceReady(world, next) {
  let isOver = false;
  async function step({ results }) {
    if (isOver) return undefined;
    const isAhead = (mark) => Number(mark?.split('/')[1]) > Number(results.at(-1)?.match(/\/(\d+)/)?.[1]);
    let looks = results.length < 3 ? 0 : 20;
    await until(() => shellsOf(world).some(isAhead) || looks-- === 0);
    const ahead = shellsOf(world).find(isAhead);
    const command = ahead && next(ahead, results);
    isOver = Boolean(command);
    return command ? AS_WRITER + command : `${IN_SANDBOX}; ${MARK}; ls /dev/shm; touch /dev/shm/left; cat`;
  }
  return Array(60).fill(step);
}

test.each(['process', 'thread'])('it serves one command, and ends with the turn, in a %s', async (isolation) => {
  const world = await createSandboxed();
  const seen = [];
  const last = (ahead, results) => {
    seen.push(`${ahead}\n`);
    return results.some((result) => seen.includes(result)) && `echo "it's $((1 + 1))"; exit 3`;
  };
  await world.play(onceReady(world, last), { isolation });
  const results = world.resultsOf('root');
  expect(results.pop()).toBe("it's 2\n[Command ended: exit code 3.]");
  expect(results.join('')).toMatch(/^(\S+\/\d+\n)+$/);
  await expect.poll(() => shellsOf(world)).toEqual([]);
});

test('a command in it is paused and killed like any other', async () => {
  const world = await createSandboxed();
  const { id } = await world.begin(onceReady(world, () => world.sleep.command));
  await until(() => world.sleep.pids().length === 1);
  await world.request('pause', { id });
  expect(world.sleep.pids().filter(isStopped)).toHaveLength(1);
  await world.request('kill', { ids: [id] });
  expect([world.sleep.pids(), shellsOf(world)]).toEqual([[], []]);
});

test('it does not run a command that was cancelled on its way', async () => {
  const { commands, cwd } = toolbox();
  const sandbox = [BWRAP, '--dev-bind', '/', '/', '--unshare-pid', '--'];
  const launch = (signal) => commands.launchShell(sandbox, { cwd, input: ':', signal });
  for (let count = 0; count < 3; count++) {
    const command = await launch();
    command.stdout.resume();
    await command.drained;
  }
  await setImmediate();
  const call = new AbortController();
  const launching = launch(call.signal);
  call.abort(new Error('cancelled'));
  await expect(launching.then(() => 'started')).rejects.toThrow('cancelled');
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
  await world.play(onceReady(world, () => (change(world), attempt)));
  expect(world.resultsOf('root').at(-1)).toBe('failed\n');
});

test('the next command is confined although a guarded file is new', async () => {
  const world = await createSandboxed();
  let isOver = false;
  const [warmUp] = onceReady(world, () => 'echo ready');
  function step(request) {
    const last = request.results.at(-1);
    if (isOver) return undefined;
    isOver = last === 'there\n';
    if (isOver) return 'echo >> .mcp.json';
    if (request.step === 0 || /\/\d+\n/.test(last)) return warmUp(request);
    // One that is made right after a command counts as that command's, and is set aside. Looking leaves the ready one be.
    world.write('.mcp.json', '{}');
    return 'test -e .mcp.json && echo there';
  }
  await world.play(Array(90).fill(step));
  expect(world.resultsOf('root').at(-1)).toContain('Read-only file system');
});

test('the next command sees a folder that has taken the place of one that was mounted', async () => {
  const world = await createSandboxed();
  const folder = join(world.root, 'extra');
  mkdirSync(folder);
  world.configure(`[sandbox]\nwritable = ["${folder}"]\n`);
  const swap = () => (renameSync(folder, `${folder}.old`), world.write(join(folder, 'new'), ''));
  await world.play(onceReady(world, () => (swap(), `ls ${folder}`)));
  expect(world.resultsOf('root').at(-1)).toBe('new\n');
});
