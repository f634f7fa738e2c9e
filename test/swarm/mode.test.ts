import { expect, test } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, report } from '../support/model-server.ts';

const SWARM = call('AgentSwarm', { description: 'all', prompt_template: '<<{{item}}>>', items: ['a', 'b'] });
const reminders = ({ text }) => text.match(/Swarm mode (is on|has ended)/g) ?? [];

async function changesOf(world, id) {
  const { events } = await world.request('log', { id });
  return events.filter(({ type }) => type.startsWith('swarm_mode.')).map(({ trigger }) => trigger ?? 'exit');
}

test('task and tool end with the turn, and the model is told only of what it did not start', async () => {
  const world = await createConnectedWorld(({ name, step }) =>
    ['task', 'tool'].includes(name) && step === 0 ? SWARM : report('done'),
  );
  const caller = { cwd: world.cwd, env: world.env };
  for (const trigger of ['task', 'tool']) {
    const { id, swarmMode } = await world.finish(`<<${trigger}>>`, trigger === 'task' ? { swarmMode: 'task' } : {});
    expect([swarmMode, await changesOf(world, id)]).toEqual([null, [trigger, 'exit']]);
    await world.request('resume', { caller, id, prompt: 'more' });
    await world.request('wait', { id });
  }
  expect(reminders(world.model.from('task').at(-1))).toEqual(['Swarm mode is on', 'Swarm mode has ended']);
  expect(reminders(world.model.from('tool').at(-1))).toEqual([]);
  await expect(world.start('go', { type: 'coder', swarmMode: 'task' })).rejects.toThrow('cannot start swarms');
});

test('manual lasts until it is turned off, across turns and a crash, and clients hear of each change once', async () => {
  const world = await createConnectedWorld(() => 'done');
  const { id } = await world.finish('<<root>>');
  await world.request('swarmMode', { id, on: true });
  await world.request('swarmMode', { id, on: true });
  await world.crashDaemon();
  await world.cli('start');

  const client = await connect(world.env);
  const statuses = [];
  client.listen({ event: ({ event }) => event.type === 'status' && statuses.push(event.swarmMode) });
  await client.request('watch', { id });
  for (const prompt of ['one', 'two']) expect((await world.json('resume', id, prompt)).swarmMode).toBe('manual');
  await client.request('swarmMode', { id, on: false });
  await client.request('swarmMode', { id, on: false });

  expect(statuses).toEqual([null]);
  expect(await changesOf(client, id)).toEqual(['manual', 'exit']);
  expect(reminders(world.model.requests.at(-1))).toEqual(['Swarm mode is on']);
  client.close();
});
