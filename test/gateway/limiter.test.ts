// The limiter as requests to a server meet it.
import { setMaxListeners } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { pacingPath } from '../../shared/node/home.ts';
import { HANG } from '../support/model-server.ts';
import { scratchFolder } from '../support/scratch.ts';
import { createWorld, until } from '../support/world.ts';
import { connect, refusal, setUp } from './support.ts';

const withProvider = (model, more) => ({ ...model, provider: { ...model.provider, ...more } });
const times = (count, start) => Array.from({ length: count }, start);

test('an empty wallet fails those who wait with that key, unsent, and a later request is tried', async () => {
  let isEmpty = true;
  const { server, model, ask, fail } = await setUp(({ headers }) =>
    isEmpty && !headers.authorization.includes('other') ? refusal(402, { message: 'No credit.' }) : 'ok',
  );
  const failing = times(20, () => fail({ model: withProvider(model, { pacing: { requestsPerMinute: 1 } }) }));
  const other = ask({ model: withProvider(model, { apiKey: async () => 'other' }) });
  expect((await Promise.all(failing)).map(({ kind }) => kind)).toEqual(Array(20).fill('quota'));
  await other;
  expect(server.requests).toHaveLength(2);
  isEmpty = false;
  expect((await ask()).message.content).toBe('ok');
});

test('paused and killed agents hold no permit', async () => {
  const { server, ask, fail, progress } = await setUp(({ body }) => (server.requests.length <= 16 ? HANG : body.model));
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const killed = times(16, () => fail({ signal: controller.signal }));
  await expect.poll(() => server.requests.length).toBe(16);
  controller.abort('killed');
  await Promise.all(killed);
  await expect.poll(() => server.requests.every(({ closed }) => closed)).toBe(true);

  let pause = deferred();
  let asked = 0;
  const paused = times(30, () => ask({ whilePaused: () => (asked++, pause?.promise), onProgress() {} }));
  await expect.poll(() => asked, { timeout: 5000 }).toBe(30);
  await ask();
  expect(progress.map(({ type }) => type)).not.toContain('queued');
  expect(server.requests).toHaveLength(17);
  pause.resolve();
  pause = undefined;
  await Promise.all(paused);
});

test('a new gateway on the same home opens where the provider refused, and afresh if that note is damaged', async () => {
  const home = scratchFolder();
  let held = deferred();
  const { server } = await setUp(() => (server.requests.length === 7 ? refusal(429, {}) : held.promise));
  async function open(count) {
    const { ask, progress } = await connect(server.url, {}, home);
    const asking = times(count, () => ask().catch(() => {}));
    const seen = (...types) => progress.filter(({ type }) => types.includes(type)).length;
    await expect.poll(() => seen('sent', 'queued')).toBeGreaterThanOrEqual(count);
    return { asking, seen };
  }
  const first = await open(7);
  await expect.poll(() => first.seen('rate_limited')).toBe(1);
  held.resolve('ok');
  await Promise.all(first.asking);

  const [note] = readdirSync(pacingPath(home)).map((name) => join(pacingPath(home), name));
  held = deferred();
  expect((await open(16)).seen('queued')).toBeGreaterThan(0);
  writeFileSync(note, 'damaged');
  expect((await open(16)).seen('queued')).toBe(0);
});

test('a request that waits is queued, and rate limited only once the provider has refused', async () => {
  const refused = deferred();
  const { model, fail } = await setUp(() => refused.promise);
  const slow = withProvider(model, { pacing: { requestsPerMinute: 1 } });
  const shown = [];
  void fail({ model: slow });
  void fail({ model: slow, onProgress: ({ type }) => shown.push(type) });
  await expect.poll(() => shown).toEqual(['queued']);
  refused.resolve(refusal(429, {}));
  await expect.poll(() => shown).toEqual(['queued', 'rate_limited']);
});

test("in a daemon, a single agent's request goes before those that a swarm had waiting", async () => {
  const first = deferred();
  const world = await createWorld(() => (world.model.requests.length === 1 ? first.promise : HANG));
  // One request's estimate uses up many minutes, until its usage corrects that.
  world.configure(
    `[providers.p]\nbase_url = "${world.model.url}"\ntokens_per_minute = 120\n[models.scripted]\nprovider = "p"`,
  );
  const queued = (count) =>
    until(async () => (await world.json('ps')).filter(({ detail }) => detail === 'for the provider').length === count);
  await world.cliWith({ input: 'a\nb\nc' }, 'swarm', '--detach', '--template', '<<member>> {{item}}', '--items', '-');
  await queued(2);
  await world.detach('<<single>>');
  await queued(3);
  first.resolve({ text: 'Done.', usage: { prompt_tokens: 1, completion_tokens: 1 } });
  await until(() => world.model.requests.length === 2);
  expect(world.model.requests.map(({ name }) => name)).toEqual(['member', 'single']);
});
