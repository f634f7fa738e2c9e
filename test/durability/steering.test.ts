import { once } from 'node:events';
import { createConnection } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { socketPath } from '../../shared/node/home.ts';
import { VERSION } from '../../shared/node/package.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { isStopped } from '../support/processes.ts';
import { delegate, until } from '../support/world.ts';
import { gate, occurrences, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

test("a person reads a live child's transcript and corrects it, even as it gives its answer", async () => {
  const answer = gate(report('It is in the kitchen.'));
  const kid = [call('Read', { path: 'notes.txt' }), answer, ({ last }) => report(`Noted: ${last}`)];
  const stage = await daemon.stage(steps({ root: [calls(delegate('kid')), ({ last }) => last], kid }));
  const root = await stage.start('<<root>>');
  await until(() => stage.model.from('kid').length === 2);
  const [{ id }] = await stage.children(root);
  const follower = daemon.cli('logs', '-f', id);
  await once(follower.stdout, 'data');
  for (const text of ['Look in the cellar.', 'Take a lamp.']) await daemon.ask('send', { id, text });
  answer.open();

  expect((await stage.wait(root)).result).toContain('Noted: Look in the cellar.\n\nTake a lamp.');
  expect((await follower).stdout).toMatch(/walnut[^]*Noted: Look in the cellar/);
  await expect(daemon.ask('send', { id, text: 'Too late.' })).rejects.toThrow(`agentd resume ${id}`);
});

test('a message wakes a parent that waits for background work, and one not yet seen outlives a kill', async () => {
  const background = calls(delegate('kid', { run_in_background: true }));
  let isResumed = false;
  const stage = await daemon.stage(
    steps({ root: [background, 'Waiting.', () => (isResumed ? 'Done.' : HANG)], kid: [HANG] }),
  );
  const root = await stage.start('<<root>>');
  await stage.reaches(root, 'waiting');
  await daemon.ask('send', { id: root.id, text: 'Are you there?' });
  expect((await until(() => stage.model.from('root')[2])).last).toBe('Are you there?');
  await daemon.ask('send', { id: root.id, text: 'Mind the step.' });
  await daemon.ask('kill', { ids: [root.id] });
  isResumed = true;
  await stage.resume(root);
  expect(occurrences(stage.model.from('root')[3].text, 'Mind the step.')).toBe(1);
});

test("a pause freezes a tree's processes and clocks, and a paused tree can be killed", async () => {
  const stage = await daemon.stage(
    steps({
      root: [calls(delegate('kid'))],
      kid: [() => call('Bash', { command: `setsid ${stage.sleep.command} & ${stage.sleep.command}` })],
    }),
  );
  const root = await stage.start('<<root>>');
  await until(() => stage.sleep.pids().length === 2);
  const frozen = () => stage.sleep.pids().map(isStopped);
  const paused = { activity: 'paused', deadlineAt: null };

  expect(await daemon.ask('pause', { id: root.id })).toMatchObject(paused);
  expect(await stage.children(root)).toMatchObject([paused]);
  expect(frozen()).toEqual([true, true]);
  expect(await daemon.ask('unpause', { id: root.id })).toMatchObject({ activity: 'waiting' });
  expect(frozen()).toEqual([false, false]);

  await daemon.ask('pause', { id: root.id });
  await daemon.ask('kill', { ids: [root.id] });
  expect(frozen()).toEqual([]);
});

test('a paused agent neither times out nor ends, so it can still be steered', async () => {
  const answer = gate('Too hasty.');
  const script = steps({ root: [answer, ({ last }) => last], clock: [HANG] });
  const world = await createConnectedWorld(script, { alter: cuedClock });
  const { id } = await world.start('<<root>>', { timeoutMs: CUED.ms });
  await until(() => world.model.requests.length);
  await world.request('pause', { id });
  answer.open();
  await until(async () => (await world.request('show', { id })).steps === 1);
  timeIsUp(world);
  // An agent that starts later with the same deadline is the proof that the time has passed.
  expect((await world.finish('<<clock>>', { timeoutMs: CUED.ms })).reason).toBe('timeout');
  expect(await world.request('show', { id })).toMatchObject({ activity: 'paused', steps: 1 });

  await world.request('send', { id, text: 'Think again.' });
  await world.request('unpause', { id });
  expect(await world.request('wait', { id })).toMatchObject({ status: 'completed', result: 'Think again.' });
});

test('a client that stops reading holds up nobody, and is told to start afresh', async () => {
  const link = new WebSocket('ws://localhost', { createConnection: () => createConnection(socketPath(daemon.home)) });
  onTestFinished(() => link.terminate());
  const frames = [];
  link.on('message', (data) => frames.push(JSON.parse(data)));
  await once(link, 'open');
  const send = (id, method, params) => link.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }));
  send(1, 'hello', { protocol: PROTOCOL_VERSION, version: VERSION });
  send(2, 'watch', {});
  await until(() => frames.some(({ id }) => id === 2));
  link.pause();

  const stage = await daemon.stage(() => 'x'.repeat(1_000_000));
  for (let run = 0; run < 6; run++) expect((await stage.run('Talk.')).status).toBe('completed');
  link.resume();
  await until(() => frames.some(({ method }) => method === 'reset'));
  expect(frames.filter(({ params }) => params?.event?.type === 'turn.ended').length).toBeLessThan(3);
});
