// What only a process can suffer.
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { isAlive, isStopped } from '../support/processes.ts';
import { until } from '../support/world.ts';

test('a worker that is stopped or killed from outside leaves nothing, and the first cause of an end stands', async () => {
  const world = await createConnectedWorld(() => call('Bash', { command: world.sleep.stubborn }));
  async function startRunaway() {
    const { id } = await world.start('go');
    await until(() => world.sleep.pids().length === 4);
    return world.request('show', { id });
  }

  const stopped = await startRunaway();
  process.kill(stopped.pid, 'SIGSTOP');
  await until(() => isStopped(stopped.pid));
  await world.request('kill', { ids: [stopped.id], force: true });
  expect([isAlive(stopped.pid), world.sleep.pids()]).toEqual([false, []]);

  // One sleep ignores SIGTERM, so the kill comes while the crash is still being cleaned up.
  const { id, pid } = await startRunaway();
  process.kill(pid, 'SIGKILL');
  await until(() => world.sleep.pids().length < 4);
  await world.request('kill', { ids: [id], force: true });
  expect(await world.request('show', { id })).toMatchObject({
    reason: 'crash',
    error: expect.stringContaining('SIGKILL'),
  });
  expect(world.sleep.pids()).toEqual([]);
});

test('a warm worker that died or was stopped while idle costs no run', async () => {
  const world = await createConnectedWorld(
    ({ step, last }) => (step === 0 ? call('Read', { path: 'notes.txt' }) : last),
    {
      config: '[limits]\nwarm_workers = 0',
    },
  );
  async function runAndFindWorker() {
    const { id } = await world.start('go', { timeoutMs: 20_000 });
    expect(await world.request('wait', { id })).toMatchObject({ status: 'completed' });
    return world.residents().findLast((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('worker-process'));
  }

  const dead = await runAndFindWorker();
  process.kill(dead, 'SIGKILL');
  await until(() => !existsSync(`/proc/${dead}`));
  const stopped = await runAndFindWorker();
  process.kill(stopped, 'SIGSTOP');
  await until(() => isStopped(stopped));
  await runAndFindWorker();
});
