// What every host must do.
import { expect, test } from 'vitest';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { isAlive } from '../support/processes.ts';
import { delegate, relay, until } from '../support/world.ts';
import { brokenWorkers, cuedWorkers } from './faults.ts';

const bash = (command) => ['Bash', { command }];

/** `concurrency`, among the options of a world, is its runner's. */
export function testHost(isolation, createConnectedWorld) {
  test('a kill, a deadline and an answer each end every process, and any request in flight', async () => {
    const world = await createConnectedWorld(({ name, step }) => {
      if (name === 'thinker') return HANG;
      if (name === 'runaway') return calls(bash(world.sleep.stubborn));
      return step === 0 ? calls(bash(`nohup ${world.sleep.command} & setsid ${world.sleep.command} &`)) : finishLater();
    });
    const finishLater = () => until(() => world.sleep.pids().length === 2).then(() => 'Done.');
    async function startRunaway() {
      const { id } = await world.start('<<runaway>>', { isolation });
      await until(() => world.sleep.pids().length === 4);
      return id;
    }

    const killed = await startRunaway();
    const { pid } = await world.request('show', { id: killed });
    expect(pid === world.daemon.pid).toBe(isolation === 'thread');
    await world.request('kill', { ids: [killed] });
    expect(world.sleep.pids()).toEqual([]);
    expect(isAlive(pid)).toBe(isolation === 'thread');
    expect(await world.request('show', { id: killed })).toMatchObject({ status: 'killed', reason: 'user', pid: null });

    await world.request('kill', { ids: [await startRunaway()], force: true });
    expect(world.sleep.pids()).toEqual([]);

    const late = await Promise.all(
      ['<<runaway>>', '<<thinker>>'].map((prompt) => world.finish(prompt, { isolation, timeoutMs: 1500 })),
    );
    expect(late).toMatchObject(Array(2).fill({ status: 'failed', reason: 'timeout' }));
    expect(world.sleep.pids()).toEqual([]);
    await until(() => world.model.requests.every(({ closed }) => closed));

    expect(await world.finish('<<leaver>>', { isolation })).toMatchObject({
      status: 'completed',
      notes: [expect.stringContaining('ended with the agent')],
    });
    expect(world.sleep.pids()).toEqual([]);
  });

  test('a worker that crashes, spins or freezes takes nobody with it', async () => {
    const faults = ['EXIT', 'THROW', 'SPIN', 'FREEZE'];
    const world = await createConnectedWorld(
      (request) => {
        if (request.name === 'parent') return relay(request, ...[...faults, 'sound'].map((name) => delegate(name)));
        if (request.name === 'sound') return report('Fine.');
        return request.step === 0 ? calls(bash(`setsid ${world.sleep.command} &`), bash(request.name)) : HANG;
      },
      { alter: cuedWorkers(isolation) },
    );
    const parent = await world.start('<<parent>>', { isolation });
    const stuck = await Promise.all(
      ['SPIN', 'FREEZE'].map((name) => world.child(name, ({ detail }) => detail === `Bash ${name}`)),
    );
    await Promise.all(['EXIT', 'THROW', 'sound'].map((name) => world.child(name, ({ endedAt }) => endedAt)));
    await until(() => world.sleep.pids().length === 2);

    const [overdue] = await Promise.all([
      world.finish('<<FREEZE>>', { isolation, timeoutMs: 1000 }),
      world.request('kill', { ids: stuck.map(({ id }) => id), force: true }),
    ]);
    expect(overdue).toMatchObject({ reason: 'timeout' });
    expect(await world.request('wait', { id: parent.id })).toMatchObject({ status: 'completed' });
    expect(world.resultsOf('parent')).toEqual(
      [/"crash"[^]*code:? 7/, /"crash"[^]*a planted fault/, /"user"/, /"user"/, /"completed"/].map((text) =>
        expect.stringMatching(text),
      ),
    );
    expect(world.sleep.pids()).toEqual([]);
    expect(stuck.filter(({ pid }) => pid !== world.daemon.pid && isAlive(pid))).toEqual([]);
  });

  test.each(['SIGHUP', 'SIGKILL'])(
    'after %s to the daemon nothing is left, even of a frozen worker',
    async (signal) => {
      const world = await createConnectedWorld(() => calls(bash(`${world.sleep.stubborn} &`), bash('FREEZE')), {
        alter: cuedWorkers(isolation),
      });
      const { id } = await world.start('go', { isolation });
      await until(async () => (await world.request('show', { id })).detail === 'Bash FREEZE');
      await until(() => world.sleep.pids().length === 4);
      process.kill(world.daemon.pid, signal);
      await expect.poll(() => [...world.sleep.pids(), ...world.residents()]).toEqual([]);
    },
  );

  test('a worker serves again after a clean end, with nothing of the turn before, and never after a kill', async () => {
    const world = await createConnectedWorld(
      ({ name, step, last }) => {
        if (step === 0) return call(...bash('echo "WORKER_ID ${FLAVOUR-none}"'));
        return name === 'victim' ? HANG : last;
      },
      { alter: cuedWorkers(isolation), config: '[limits]\nwarm_workers = 0', concurrency: 1 },
    );
    const identify = async () => (await world.finish('go', { isolation })).result.split(/\s/).slice(0, 2);

    world.env.FLAVOUR = 'mint';
    const [worker, flavour] = await identify();
    delete world.env.FLAVOUR;
    expect([flavour, await identify()]).toEqual([isolation === 'remote' ? 'none' : 'mint', [worker, 'none']]);

    const { id } = await world.start('<<victim>>', { isolation });
    await until(() => world.model.from('victim').length === 2);
    expect(world.resultsOf('victim')[0]).toContain(worker);
    await world.request('kill', { ids: [id] });
    expect((await identify())[0]).not.toBe(worker);
  });

  test('with one slot, a parent that waits lets its children run, one at a time', async () => {
    const names = ['first', 'second', 'third'];
    const seen = [];
    const world = await createConnectedWorld(
      async (request) => {
        if (request.name === 'parent') return relay(request, ...names.map((name) => delegate(name)));
        await world.child('third');
        // A runner frees its slot a moment before the daemon records the end. Two that ran at once would wait here for ever.
        const activities = await until(async () => {
          const now = (await world.request('list', {})).records.map(({ activity }) => activity);
          return now.filter((activity) => activity === 'thinking').length === 1 && now;
        });
        seen.push(activities.toSorted((a, b) => a.localeCompare(b)).join(' '));
        return report('Done.');
      },
      { config: '[limits]\nmax_agents = 1', concurrency: 1 },
    );
    expect(await world.finish('<<parent>>', { isolation })).toMatchObject({ status: 'completed' });
    expect(seen).toEqual(['queued queued thinking waiting', 'queued thinking waiting', 'thinking waiting']);
    expect((await world.records()).map((record) => record.isolation)).toEqual(Array(4).fill(isolation));
  });

  test('when no worker can start, the run says why, and leaves no agent and no request', async () => {
    const world = await createConnectedWorld(() => 'Unused.', { alter: brokenWorkers(isolation) });
    const { exitCode, stderr } = await world.cli('run', '--isolation', isolation, 'go');
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringMatching(/could not be started.*a planted fault.*agentd doctor/),
    ]);
    expect([await world.records(), world.model.requests]).toEqual([[], []]);
  });
}
