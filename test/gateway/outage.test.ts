import { once } from 'node:events';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { until } from '../support/world.ts';
import { connect, inTurn, refusal, serveRaw, setUp, sse } from './support.ts';

const SOON = { 'retry-after-ms': '1' };
const LOADING = refusal(503, { message: 'Loading model' }, SOON);
const waitIn = (progress) => progress.find(({ type }) => type === 'offline')?.reason;

test('a server that has answered is waited for until it is back, which uses no try', async () => {
  const server = await serveRaw((_, response) => response.end(sse('ok')));
  const { ask, progress } = await connect(server.url);
  await ask();
  server.close();
  server.closeAllConnections();
  await once(server, 'close');
  const asking = ask({ tries: 1 });
  await expect.poll(() => waitIn(progress)).toMatch(/^waiting up to 10m: .*cannot be reached/);
  server.listen(Number(new URL(server.url).port), '127.0.0.1');
  expect((await asking).message.content).toBe('ok');
});

test('a server that was loading is asked for its window again', async () => {
  let isLoading = true;
  const server = await serveRaw((request, response) => {
    if (isLoading) response.writeHead(503, SOON).end(JSON.stringify(LOADING.body));
    else if (request.method === 'GET')
      response.end(JSON.stringify({ data: [{ id: 'scripted', context_length: 8192 }] }));
    else response.end(sse('ok'));
  });
  const { ask, gateway, model } = await connect(server.url);
  expect(await gateway.servedModels(model)).toEqual([]);
  await ask({ onProgress: ({ type }) => (isLoading &&= type !== 'offline') });
  await expect.poll(() => gateway.contextWindow(model)).toBe(8192);
});

test.each([
  ['says that it is loading', LOADING, '10m'],
  ['has never answered', refusal(502, {}, SOON), '3s'],
])('the wait for a server that %s', async (_, sent, wait) => {
  const { ask, progress } = await setUp(inTurn(sent, sent, 'ok'));
  await ask();
  expect(progress.map(({ type }) => type).join(' ')).toBe('sent retry offline sent offline sent delta');
  expect(waitIn(progress)).toContain(`up to ${wait}:`);
});

test.each([
  ['an outage', LOADING, 'model_error', /is loading the model.*Tried for \d+/],
  ['a rate limit', refusal(429, { message: 'No' }, SOON), 'quota', /took none for.*outage_timeout/],
  ['an overload', refusal(529, { message: 'Overloaded' }, SOON), 'model_error', /took none for/],
])('%s that does not end fails when the time is up', async (_, sent, kind, message) => {
  const { fail } = await setUp(() => sent);
  expect(await fail({ outageTimeoutMs: 100 })).toMatchObject({ kind, message: expect.stringMatching(message) });
});

test('a probe does not wait', async () => {
  const { server, gateway, model } = await setUp(() => LOADING);
  await expect(gateway.probe(model)).rejects.toThrow('is loading');
  expect(server.requests).toHaveLength(1);
});

test('an agent that waits shows as offline, and then goes on', async () => {
  let isUp = false;
  const world = await createConnectedWorld(() => (isUp ? 'Back.' : { ...LOADING, headers: { 'retry-after': '0.5' } }));
  const { id } = await world.start('Go.');
  await until(async () => /offline/.test((await world.cli('ps')).stdout));
  isUp = true;
  expect(await world.request('wait', { id })).toMatchObject({ status: 'completed', result: 'Back.' });
});
