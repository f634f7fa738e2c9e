import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { loadConfig } from '../../daemon/config/load.ts';
import { resolveModel } from '../../daemon/config/models.ts';
import { Gateway } from '../../daemon/gateway/gateway.ts';
import { delta, serveModel } from '../support/model-server.ts';
import { scratchFolder } from '../support/scratch.ts';
import { freePort } from '../support/serve.ts';

export const KEY = 'sk-test-not-a-real-key-7733';

export const user = (content) => ({ role: 'user', content });
export const reply = (content, calls = [], more = {}) => ({ role: 'assistant', content, calls, ...more });
export const result = (index, content, more = {}) => ({ role: 'tool', index, name: 'Read', content, ...more });
export const readCall = (id, json = '{"path":"a"}') => ({ id, name: 'Read', arguments: json });

export const refusal = (status, error, headers) => ({ status, body: { error }, headers });
export const stream = (...deltas) => ({ events: [...deltas.map((fields) => delta(fields)), delta({}, 'stop')] });

/** A script that gives these replies in turn, and the last one from then on. */
export const inTurn =
  (...replies) =>
  () =>
    replies.length > 1 ? replies.shift() : replies[0];

/** A gateway in front of a scripted server. `settings` are the model's. */
export async function setUp(script, { models, ...settings } = {}) {
  const server = await serveModel(script, { models });
  return { server, ...(await connect(server.url, settings)) };
}

export async function connect(url, { env, ...settings } = {}, home) {
  const variables = { OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY, AGENTD_MODEL: 'scripted', ...env };
  const model = { ...resolveModel(await loadConfig(scratchFolder(), variables), variables, undefined), ...settings };
  const gateway = new Gateway(home);
  onTestFinished(() => gateway.close());
  const progress = [];
  const ask = (more = {}) =>
    gateway.complete({
      model,
      messages: [user('Go.')],
      tools: [],
      tries: 1,
      idleTimeoutMs: 30_000,
      outageTimeoutMs: 600_000,
      signal: new AbortController().signal,
      bulk: false,
      whilePaused: () => undefined,
      onProgress: (event) => progress.push(event),
      ...more,
    });
  const fail = (more) =>
    ask(more).then(
      (completion) => Promise.reject(new Error(`Got ${completion.message.content}`)),
      (error) => error,
    );
  return { gateway, model, progress, ask, fail };
}

/** For what the scripted server cannot do: odd bytes, odd timing, odd connections. */
export async function serveRaw(handle) {
  const server = createServer(handle);
  await once(server.listen(await freePort(), '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}/v1` });
}

export const sse = (text) => `data: ${JSON.stringify(delta({ content: text }, 'stop'))}\n\ndata: [DONE]\n\n`;
