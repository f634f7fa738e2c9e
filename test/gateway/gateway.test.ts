import { getEventListeners, once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../daemon/config/load.ts';
import { resolveModel } from '../../daemon/config/models.ts';
import { delta, HANG } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { serveSocks } from '../support/socks.ts';
import { connect, inTurn, KEY, refusal, serveRaw, setUp, sse, stream } from './support.ts';

/** The server is in this process, and stalls when it does. So timers count only the time in which the process runs. */
function discountStalls() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

test('streams a reply, and sends no field that was not asked for', async () => {
  const { server, ask, progress } = await setUp(() => stream({ content: 'Hel' }, { content: 'lo' }));
  const { signal } = new AbortController();
  expect(await ask({ signal })).toMatchObject({ message: { content: 'Hello', calls: [] }, truncated: false });
  expect(progress.map(({ type, text }) => text ?? type)).toEqual(['sent', 'Hel', 'lo']);
  expect(server.requests[0].body).toEqual({
    model: 'scripted',
    stream: true,
    stream_options: { include_usage: true },
    messages: [{ role: 'user', content: 'Go.' }],
  });
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test("nothing from the daemon's own environment reaches a server", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'ambient');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Api-Key: ambient\nX-Extra: ambient\nAuthorization: ambient\nAccept: ambient');
  const { server, ask } = await setUp(() => 'ok', { env: { OPENAI_API_KEY: '' } });
  await ask();
  expect(server.requests[0].headers).not.toHaveProperty('authorization');
  expect(JSON.stringify(server.requests[0].headers)).not.toContain('ambient');
});

test('retries a cut stream and a stalled one, asking leave before each try', async () => {
  discountStalls();
  const half = [delta({ content: 'Half' })];
  const { ask, progress } = await setUp(inTurn({ events: half, end: 'cut' }, { events: half, end: 'hang' }, 'Whole'));
  const whilePaused = vi.fn();
  expect((await ask({ tries: 3, idleTimeoutMs: 1000, whilePaused })).message.content).toBe('Whole');
  expect(progress.map(({ type }) => type).join(' ')).toBe('sent delta retry sent delta retry sent delta');
  expect(progress[5].reason).toMatch(/sent nothing for 1s.*stream_idle_timeout/);
  expect(whilePaused).toHaveBeenCalledTimes(3);
});

test('gives up after the last try, and says how many there were', async () => {
  const { server, fail } = await setUp(() => refusal(500, { message: 'Boom.' }));
  expect(await fail({ tries: 2 })).toMatchObject({
    kind: 'model_error',
    message: expect.stringContaining('(500): Boom. Tried 2 times.'),
  });
  expect(server.requests).toHaveLength(2);
});

test('comments keep a slow stream alive', async () => {
  discountStalls();
  const server = await serveRaw((_, response) => {
    let beats = 0;
    const timer = setInterval(
      () => (++beats < 30 ? response.write(': keep-alive\n\n') : response.end(sse('Late'))),
      50,
    );
    response.on('close', () => clearInterval(timer));
  });
  const { ask } = await connect(server.url);
  expect((await ask({ idleTimeoutMs: 1000 })).message.content).toBe('Late');
});

test('a server that never sends headers runs into the idle timer', async () => {
  const { fail } = await connect((await serveRaw(() => {})).url);
  expect((await fail({ idleTimeoutMs: 50 })).message).toContain('sent nothing for 50ms');
});

test('an abort drops the request in flight, and rejects with its reason', async () => {
  const { server, fail } = await setUp(() => HANG);
  const controller = new AbortController();
  const failing = fail({ signal: controller.signal, tries: 3 });
  await expect.poll(() => server.requests.length).toBe(1);
  controller.abort('killed');
  expect(await failing).toBe('killed');
  await expect.poll(() => server.requests[0].closed).toBe(true);
});

test('an abort while paused rejects at once, and nothing is sent afterwards', async () => {
  const { server, ask, fail } = await setUp(() => 'ok');
  const controller = new AbortController();
  let unpause;
  const failing = fail({ signal: controller.signal, whilePaused: () => new Promise((resolve) => (unpause = resolve)) });
  await expect.poll(() => unpause).toBeDefined();
  controller.abort('killed');
  expect(await failing).toBe('killed');
  unpause();
  await ask();
  expect(server.requests).toHaveLength(1);
});

test('closing ends a request that is waiting out a rate limit', async () => {
  const { gateway, fail, progress } = await setUp(() => refusal(429, {}, { 'retry-after': '600' }));
  const failing = fail();
  await expect.poll(() => progress.at(-1)?.type).toBe('rate_limited');
  await gateway.close();
  expect((await failing).message).toContain('stopping');
});

test('keeps its connection, and replaces a stale one without using a try', async () => {
  const sockets = [];
  const server = await serveRaw((incoming, response) =>
    sockets.push(incoming.socket) === 3 ? incoming.socket.destroy() : response.end(sse('ok')),
  );
  const { ask } = await connect(server.url);
  for (let step = 0; step < 3; step++) await ask().then(() => new Promise(setImmediate));
  expect(sockets.map((socket) => sockets.indexOf(socket))).toEqual([0, 0, 0, 3]);
});

test('a request gets through when every kept connection is stale', async () => {
  const used = new Set();
  const server = await serveRaw(({ socket }, response) =>
    used.has(socket) ? socket.destroy() : used.add(socket) && response.end(sse('ok')),
  );
  const { ask } = await connect(server.url);
  await Promise.all([ask(), ask(), ask()]).then(() => new Promise(setImmediate));
  expect((await ask({ tries: 1 })).message.content).toBe('ok');
});

test('a key command runs once, and again when its key has expired', async () => {
  let valid = 'Bearer key-1';
  const { server, ask } = await setUp(({ headers }) => (headers.authorization === valid ? 'ok' : refusal(401, {})));
  const home = scratchFolder();
  const command = 'echo >> runs; echo key-$(grep -c "" runs)';
  writeFile(
    join(home, 'config.toml'),
    `[providers.p]\nbase_url = "${server.url}"\napi_key_command = '${command}'\n[models.m]\nprovider = "p"`,
  );
  const env = { PATH: process.env.PATH };
  const model = resolveModel(await loadConfig(home, env), env, 'm');
  await Promise.all([ask({ model }), ask({ model })]);
  valid = 'Bearer key-2';
  await Promise.all([ask({ model }), ask({ model })]);
  expect(await model.provider.apiKey()).toBe('key-2');
  valid = 'none';
  await expect(ask({ model })).rejects.toThrow(/wants a valid key.*providers\.p\.api_key_command/);
});

test.each([
  ['through HTTPS_PROXY', '', 1],
  ['directly when NO_PROXY names it', '127.0.0.1', 0],
])('an https server is approached %s', async (_, noProxy, tunnels) => {
  const target = new URL((await serveRaw(() => {})).url).host;
  const asked = [];
  const proxy = (await serveRaw(() => {})).on('connect', (incoming, socket) => {
    asked.push(incoming.url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const { fail } = await connect(`https://${target}/v1`, {
    env: { HTTPS_PROXY: new URL(proxy.url).host, NO_PROXY: noProxy },
  });
  expect((await fail({ outageTimeoutMs: 0 })).message).toMatch(tunnels ? /HTTPS_PROXY/ : /does not speak TLS/);
  expect(asked).toEqual(Array(tunnels).fill(target));
});

test.each([
  ['llama.cpp, under any name', [{ id: 'model.gguf', meta: { n_ctx: 8192, n_ctx_train: 32_768 } }]],
  [
    'vLLM',
    [
      { id: 'other', max_model_len: 1000 },
      { id: 'scripted', max_model_len: 8192 },
    ],
  ],
  ['OpenRouter', [{ id: 'scripted', context_length: 8192 }, null]],
])('learns the context window from the list of %s', async (_, models) => {
  const { gateway, model } = await setUp(() => 'ok', { models });
  expect(gateway.contextWindow(model)).toBe(128_000);
  await expect.poll(() => gateway.contextWindow(model)).toBe(8192);
  expect(gateway.contextWindow({ ...model, contextWindow: 5000 })).toBe(5000);
});

test('a list that never comes holds up no request, and is asked for once', async () => {
  let lists = 0;
  const server = await serveRaw((incoming, response) =>
    incoming.method === 'GET' ? lists++ : response.end(sse('ok')),
  );
  const { gateway, model, ask } = await connect(server.url);
  for (let step = 0; step < 3; step++) {
    expect(gateway.contextWindow(model)).toBe(128_000);
    await ask();
  }
  expect(lists).toBe(1);
});

test('a probe passes at the first token, and names the fix when it fails', async () => {
  const script = inTurn(
    { events: [delta({ content: 'O' })], end: 'hang' },
    refusal(401, {}),
    refusal(404, { code: 'model_not_found' }),
  );
  const { gateway, model } = await setUp(script, { models: [{ id: 'big' }, { id: 'small' }] });
  await gateway.probe(model);
  await expect(gateway.probe(model)).rejects.toThrow('Check OPENAI_API_KEY');
  await expect(gateway.probe(model)).rejects.toThrow(/no model "scripted".*It lists: big, small/);
});

test('a server that is down is named, with the setting to check', async () => {
  const server = await serveRaw(() => {});
  await once(server.close(), 'close');
  const { fail } = await connect(server.url);
  expect((await fail({ outageTimeoutMs: 0 })).message).toMatch(/v1 cannot be reached.*ECONNREFUSED.*OPENAI_BASE_URL/);
});

test('replies and errors are read alike on the connections used when a proxy is set', async () => {
  const { server, model, ask, fail } = await setUp(inTurn('Zoë', refusal(401, { message: 'Not Zoë' })));
  const proxy = () => ({ httpsProxy: new URL(server.url).origin, noProxy: '127.0.0.1' });
  const proxied = { ...model, provider: { ...model.provider, proxy } };
  expect((await ask({ model: proxied })).message.content).toBe('Zoë');
  expect((await fail({ model: proxied })).message).toContain('(401): Not Zoë');
});

test('ALL_PROXY may name a SOCKS proxy', async () => {
  const { port } = new URL((await serveRaw(() => {})).url);
  const proxy = await serveSocks(port);
  const { fail } = await connect(`https://localhost:${port}/v1`, { env: { ALL_PROXY: proxy.url } });
  expect((await fail()).message).toContain('does not speak TLS');
  expect(proxy.asked).toEqual([Number(port)]);
});

test.each([
  ['a key', KEY, KEY],
  ["a login's token", 'eyJ.a.b', undefined],
])("Azure's version is kept, also where a proxy is set, and %s goes in its header", async (_, key, apiKey) => {
  const seen = [];
  const server = await serveRaw(({ url, headers }, response) => {
    seen.push([url, headers['api-key'], headers.authorization]);
    response.end(sse('ok'));
  });
  const { model, ask } = await connect(`${server.url}/chat/completions?api-version=2024-10-21`, {
    env: { OPENAI_API_KEY: key },
  });
  const proxy = () => ({ httpsProxy: new URL(server.url).origin, noProxy: '127.0.0.1' });
  await ask();
  await ask({ model: { ...model, provider: { ...model.provider, proxy } } });
  expect(seen).toEqual(Array(2).fill(['/v1/chat/completions?api-version=2024-10-21', apiKey, `Bearer ${key}`]));
});
