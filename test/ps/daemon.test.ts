import { chmodSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { call, calls, HANG } from '../support/model-server.ts';
import { isAlive, isStopped, killAll } from '../support/processes.ts';
import { until } from '../support/world.ts';
import { createWorldWithoutProc } from './support.ts';

const bash = (command, more) => call('Bash', { command, ...more });
const agentd = (world, ...args) =>
  execa(process.execPath, [world.bin, ...args], { env: world.env, extendEnv: false, reject: false });

/** As macOS does with its own programs. */
const hideEnvironments = (code) => code.replace(/"-E" ?: ?"e"/, '"-w":"-w"');

test.each([
  ['whatever it has started', (sleep) => `(${sleep.stubborn})`, 4, String],
  [
    'a command whose environment ps does not show',
    (sleep) => `${sleep.command} | ${sleep.command}`,
    2,
    hideEnvironments,
  ],
])('TaskStop ends %s', async (_, command, count, everywhere) => {
  async function script({ step, last }) {
    if (step === 0) return bash(command(world.sleep), { run_in_background: true });
    if (step > 1) return `${world.sleep.pids().length} left`;
    await until(() => world.sleep.pids().length === count);
    return call('TaskStop', { task_id: /\bb[0-9a-f]{8}\b/.exec(last)[0] });
  }
  const world = await createWorldWithoutProc(script, { everywhere });
  expect((await world.finish('go')).result).toBe('0 left');
});

test("a command's timeout ends what has left its group", async () => {
  const world = await createWorldWithoutProc(({ step }) =>
    step === 0
      ? bash(`(setsid ${world.sleep.command} &); ${world.sleep.command}`, { timeout: 1 })
      : `${world.sleep.pids().length} left`,
  );
  expect((await world.finish('go')).result).toBe('0 left');
});

test('an agent is paused and measured, and stopped when it takes too much memory', async () => {
  const hog = (mebibytes) => `${process.execPath} -e 'held = Buffer.alloc(${mebibytes} * 2 ** 20, 1); for (;;);'`;
  const world = await createWorldWithoutProc(
    ({ name }) => bash(name === 'greedy' ? hog(400) : `${hog(100)} & ${world.sleep.stubborn}`),
    { config: '[limits]\nmemory = "400MiB"' },
  );
  const { id } = await world.start('go');
  await until(async () => {
    const { agents, daemon } = await world.request('resources', {});
    return agents[id]?.memoryBytes > 1e8 && agents[id].cpuPercent > 5 && agents[id].processes > 5 && daemon;
  });
  await world.request('pause', { id });
  expect(world.sleep.pids().map(isStopped)).toEqual([true, true, true, true]);
  await world.request('unpause', { id });
  expect(world.sleep.pids().map(isStopped)).toEqual([false, false, false, false]);
  await world.request('kill', { ids: [id], force: true });
  expect(await world.finish('<<greedy>>')).toMatchObject({ reason: 'memory' });
});

test("an agent's command is told from a person's by its ancestors, and a ps on the PATH is never run", async () => {
  const world = await createWorldWithoutProc(({ step, last }) =>
    step === 0 ? bash(`setsid -w env -i AGENTD_HOME="$AGENTD_HOME" ${process.execPath} ${world.bin} stop; :`) : last,
  );
  world.write('bin/ps', `#!/bin/sh\ntouch ${world.path('ran')}`);
  chmodSync(world.path('bin/ps'), 0o755);
  world.env.PATH = `${world.path('bin')}:${world.env.PATH}`;
  expect((await agentd(world, 'restart')).exitCode).toBe(0);
  expect((await agentd(world, 'run', '--mode', 'yolo', 'go')).stdout).toContain('not use "stop"');
  expect(world.exists('ran')).toBe(false);
});

test('the lock holds while its daemon lives, and the next one sweeps if even the janitor was killed', async () => {
  const world = await createWorldWithoutProc(() => bash(world.sleep.stubborn));
  await world.start('go', { isolation: 'thread' });
  await until(() => world.sleep.pids().length === 4);
  const second = execa(process.execPath, [world.bin.replace('agentd.cjs', 'daemon.cjs')], {
    env: { ...world.env, TZ: 'Asia/Tokyo' },
    extendEnv: false,
    reject: false,
  });
  await second;
  expect((await agentd(world, 'status')).stdout).toContain(`${world.daemon.pid}`);

  const janitor = world.residents().filter((pid) => world.read(`/proc/${pid}/cmdline`).includes('agentd-janitor'));
  killAll([...janitor, world.daemon.pid]);
  await until(() => !isAlive(world.daemon.pid));
  expect(world.sleep.pids()).toHaveLength(4);
  await agentd(world, 'start');
  await expect.poll(world.sleep.pids).toEqual([]);
});

test("when ps cannot list the processes, a kill still ends each command's group", async () => {
  const world = await createWorldWithoutProc(
    ({ step }) => (step === 0 ? calls(['Bash', { command: `${world.sleep.command} & ${world.sleep.command}` }]) : HANG),
    { everywhere: (code) => code.replace(/(["'`])-A\1\]/, '"--no-such-option"]') },
  );
  const { id } = await world.start('go');
  await until(() => world.sleep.pids().length === 2);
  expect((await world.request('resources', {})).daemon).toBeNull();
  await world.request('kill', { ids: [id] });
  expect(world.sleep.pids()).toEqual([]);
});
