import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';

test('a message is heard once whenever it comes, and compaction can be asked for at any time', async () => {
  let summary = 'The summary.';
  let gate;
  const world = await createConnectedWorld(async ({ body, text, step }) => {
    if (!body.tools || body.tool_choice === 'none') return summary;
    // It works on until it has been compacted, however late the request for that arrives.
    if (gate && text.includes('(0a)'))
      return gate.promise.then(() => call('Read', { path: 'notes.txt', n_lines: step }));
    return `${'Long answer. '.repeat(100)}`;
  });
  const { request, model } = world;
  const caller = { cwd: world.cwd, env: world.env };
  const { id } = await world.start('begin', { isolation: 'thread' });
  const say = (text) => request('say', { id, caller, text });
  const compact = () => request('compact', { id, caller });
  const wait = () => request('wait', { id });

  await wait();

  // Two at once, at ever later moments of a turn, and just as one is killed.
  const texts = [];
  for (let round = 0; round < 12; round++) {
    await new Promise((resolve) => setTimeout(resolve, round * 10));
    const killing = round % 4 === 3 && request('kill', { ids: [id] });
    texts.push(`(${round}a)`, `(${round}b)`);
    await Promise.all([killing, ...texts.slice(-2).map(say)]);
  }
  await wait();
  await say('done');
  const ended = await wait();
  expect(
    model.requests
      .at(-1)
      .text.match(/\(\d+[ab]\)/g)
      .toSorted(),
  ).toEqual(texts.toSorted());

  gate = deferred();
  await say('work');
  await until(() => model.requests.at(-1).last === 'work');
  const whileRunning = compact();
  gate.resolve();
  expect(await whileRunning).toEqual({ compacted: true });
  await wait();
  expect(model.requests.at(-1).text).not.toContain('(0a)');

  await say('more');
  const before = await wait();
  expect(await compact()).toEqual({ compacted: true });
  const after = await request('show', { id });
  expect(after).toMatchObject({ status: 'completed', result: ended.result, endedAt: before.endedAt });
  expect(after.usage.input).toBe(before.usage.input + 100);

  // A turn that starts meanwhile takes the compaction over.
  await say('again');
  await wait();
  summary = HANG;
  const overtaken = compact();
  await until(() => !model.requests.at(-1).body.tools);
  summary = 'The last summary.';
  await say('meanwhile');
  expect(await overtaken).toEqual({ compacted: true });
  await wait();
  await say('finally');
  await wait();
  expect(model.requests.at(-1).text).toMatch(/The last summary.[^]*meanwhile[^]*finally/);
});
