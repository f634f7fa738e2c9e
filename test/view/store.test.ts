import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../cli/daemon.ts';
import { connect } from '../../shared/client/connect.ts';
import { openConnection } from '../../shared/client/connection.ts';
import { Store } from '../../shared/client/store.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/version.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, delta, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';

const outline = ({ entries }) =>
  entries.map((entry) => (entry.kind === 'call' ? `${entry.name}${entry.result ? '' : '…'}` : entry.kind));

test('stores that join early and late agree, through a crash of the daemon', async () => {
  const world = await createConnectedWorld(({ name, step, text }) => {
    if (name === 'child') return report('found');
    if (step === 0) return { text: 'Looking.', ...calls(['Read', { path: 'notes.txt' }], delegate('child')) };
    return text.includes('go on now') ? 'All done.' : { events: [delta({ content: 'Half a rep' })], end: 'hang' };
  });
  const early = await openStore(world.env);
  onTestFinished(() => early.close());
  const { id } = await world.start('<<root>>');
  const conversation = await early.follow(id);
  await until(() => conversation.draft.text === 'Half a rep');
  await world.request('send', { id, text: 'by the way' });
  await until(() => conversation.unheard.length === 1);
  expect(outline(conversation)).toEqual(['prompt', 'reply', 'Read', 'Agent']);
  expect(early.agents.get(conversation.entries[3].taskId).status).toBe('completed');

  await world.crashDaemon();
  await until(() => !early.isConnected);
  await world.cli('resume', id, 'go on now');
  await until(() => early.agents.get(id).status === 'completed' && conversation.entries.length === 9);
  expect(outline(conversation).slice(4)).toEqual(['prompt', 'ended', 'prompt', 'reply', 'ended']);

  const late = await openStore(world.env);
  onTestFinished(() => late.close());
  expect(await late.follow(id)).toEqual(conversation);
  expect(early.agents.get(id)).toEqual(await late.request('show', { id }));

  // The new daemon has never loaded the child.
  await late.request('remove', { ids: [id] });
  await expect.poll(() => [...early.agents.keys()]).toEqual([]);
});

test('a daemon that comes back with another protocol is told from one that is gone', async () => {
  const world = await createConnectedWorld(() => 'Done.');
  let protocol = PROTOCOL_VERSION + 1;
  const store = new Store(await connect(world.env), async () => {
    const link = await openConnection(world.env.AGENTD_HOME);
    await link?.request('hello', { protocol, version: 'other' }).catch((error) => {
      link.close();
      throw error;
    });
    return link;
  });
  onTestFinished(() => store.close());
  let shown;
  store.subscribe(() => (shown = store.outage));

  await world.crashDaemon();
  await expect.poll(() => shown).toMatch('is gone');
  await world.cli('start');
  await expect.poll(() => shown).toMatch('another version');
  await expect(store.request('status', {})).rejects.toMatchObject({ code: 'version' });
  protocol = PROTOCOL_VERSION;
  await expect.poll(() => shown).toBeNull();
});

test("a large swarm's ended members crowd out no other ended agent", async () => {
  const ended = (id, swarmId, at) => ({ id, swarmId, status: 'completed', endedAt: new Date(at).toISOString() });
  const members = Array.from({ length: 3001 }, (_, index) => ended(`a${index}`, 's1', 1000 + index));
  const pages = {
    first: { records: [ended('old', null, 0)], swarms: [], problems: ['damaged'], next: 'second' },
    second: { records: members, swarms: [], problems: [], next: null },
  };
  const request = async (_, { after = 'first' }) => pages[after];
  const store = new Store({ request, listen() {}, closed: new Promise(() => {}), close() {} }, async () => null);
  expect(await store.loadEnded()).toEqual({ leftOut: 3, problems: ['damaged'] });
  expect(['old', 'a1', 'a2'].map((id) => store.agents.has(id))).toEqual([true, false, true]);
});
