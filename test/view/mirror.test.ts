import { expect, onTestFinished, test } from 'vitest';
import { openMirror } from '../../shared/client/open-mirror.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, delta, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';

const outline = ({ entries }) =>
  entries.map((entry) => (entry.kind === 'call' ? `${entry.name}${entry.result ? '' : '…'}` : entry.kind));

test('mirrors that join early and late agree, through a crash of the daemon', async () => {
  const world = await createConnectedWorld(({ name, step, text }) => {
    if (name === 'child') return report('found');
    if (step === 0) return { text: 'Looking.', ...calls(['Read', { path: 'notes.txt' }], delegate('child')) };
    return text.includes('go on now') ? 'All done.' : { events: [delta({ content: 'Half a rep' })], end: 'hang' };
  });
  const early = await openMirror(world.env);
  onTestFinished(() => early.close());
  const { id } = await world.start('<<root>>');
  const conversation = await early.follow(id);
  await until(() => conversation.draft.text === 'Half a rep');
  await world.request('send', { id, text: 'by the way' });
  await until(() => conversation.entries.length === 5);
  expect(outline(conversation)).toEqual(['prompt', 'reply', 'Read', 'Agent', 'prompt']);
  expect(early.board.get(conversation.entries[3].taskId).record.status).toBe('completed');

  await world.crashDaemon();
  await until(() => !early.isConnected);
  await world.cli('resume', id, 'go on now');
  await until(() => early.board.get(id).record.status === 'completed' && conversation.entries.length === 9);
  expect(outline(conversation).slice(5)).toEqual(['ended', 'prompt', 'reply', 'ended']);

  const late = await openMirror(world.env);
  onTestFinished(() => late.close());
  expect(await late.follow(id)).toEqual(conversation);
  expect(early.board.get(id).record).toEqual(await late.request('show', { id }));

  // The new daemon has never loaded the child.
  await late.request('remove', { ids: [id] });
  await expect.poll(() => [...early.board.keys()]).toEqual([]);
});
