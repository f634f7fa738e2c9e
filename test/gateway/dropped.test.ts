// Servers that drop part of a conversation in silence, and servers whose counts only look so.
import { expect, test } from 'vitest';
import { readCall, reply, result, setUp, user } from './support.ts';

const size = (value) => Math.ceil(JSON.stringify(value).length / 4);

function keptIn(window, [system, ...rest]) {
  while (size([system, rest]) > window) rest.shift();
  return [system, ...rest];
}

/** Takes twelve steps, or as many as it can. `count(messages)` is what the server reports. */
async function converse(count, { words = 400, step = () => [], ...settings } = {}) {
  const script = ({ messages }) => ({ text: 'ok', usage: { prompt_tokens: count(messages), completion_tokens: 1 } });
  const connection = await setUp(script, settings);
  await connection.gateway.servedModels(connection.model);
  const messages = [{ role: 'system', content: 'rule '.repeat(1500) }, user('THE-TASK')];
  for (let steps = 0; steps < 12; steps++) {
    const error = await connection.ask({ messages }).then(
      () => undefined,
      (thrown) => thrown,
    );
    if (error) return { ...connection, error };
    const thinking = { thinking: 'hm '.repeat(900), echo: { origin: '', fields: {} } };
    messages.push(reply('', [readCall('x')], thinking), result(0, 'word '.repeat(words)), ...step(steps));
  }
  return connection;
}

test.each([
  [4096, 400],
  [8192, 1300],
])('a window of %i is noticed within a step of the first loss, and learnt', async (window, words) => {
  const { server, gateway, model, progress, error, ask } = await converse((sent) => size(keptIn(window, sent)), {
    words,
  });
  expect(error.kind).toBe('overflow');
  expect(server.requests.filter(({ messages }) => size(messages) > window).length).toBeLessThanOrEqual(2);
  expect(gateway.contextWindow(model)).toBe(window);
  const note = { type: 'note', text: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') };
  expect(progress.splice(0)).toContainEqual(note);
  await ask();
  expect(progress).toContainEqual(note);
});

test('a window that was set too large is noticed too, and stays as set', async () => {
  const { gateway, model, error } = await converse((sent) => size(keptIn(4096, sent)), { contextWindow: 32_768 });
  expect([error.kind, gateway.contextWindow(model)]).toEqual(['overflow', 32_768]);
});

const sinceUser = (sent) => sent.length - 1 - sent.findLastIndex(({ role }) => role === 'user');

test.each([
  ['counts everything', size],
  ['has a thrifty tokenizer', (sent) => Math.ceil(size(sent) * 0.65)],
  ['reports a fixed figure', () => 3000],
  ['counts only what its cache lacked', (sent) => size(sent.slice(-2)), { words: 3000 }],
  [
    'leaves out the reasoning of earlier turns',
    (sent) => size(sent) + sinceUser(sent) * 450,
    { step: (steps) => (steps === 5 ? [user('Also')] : []) },
  ],
  ['routes a hosted model', (sent) => size(sent) * (sent.length === 12 ? 0.8 : 1), { id: 'claude-x' }],
  ['states its window', (sent) => size(keptIn(4096, sent)), { models: [{ id: 'scripted', max_model_len: 99_000 }] }],
])('a server that %s raises no alarm', async (_, count, settings) => {
  const { server, error } = await converse(count, settings);
  expect([error, server.requests.length]).toEqual([undefined, 12]);
});
