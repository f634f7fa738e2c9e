// The gateway against a real llama-server, in all three dialects.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect, KEY, readCall, reply, result, user } from '../gateway/support.ts';
import { createWorld } from '../support/world.ts';
import { startLlama } from './server.ts';

const WINDOW = 32_768;
const ANSWER = 'The password is a nut 🌰.';
const READ = {
  name: 'Read',
  description: 'Reads a file.',
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
};

let llama;
beforeAll(async () => {
  llama = await startLlama({ key: KEY, window: WINDOW });
});
afterAll(() => llama?.stop());

test('the window is learnt from the list of models', async () => {
  const { gateway, model } = await connect(llama.url);
  await expect.poll(() => gateway.contextWindow(model)).toBe(WINDOW);
});

describe.each(['chat', 'responses', 'messages'])('api = %j', (api) => {
  async function setUp(settings) {
    const connection = await connect(llama.url, settings);
    connection.model.provider.api = api;
    return connection;
  }

  test('a call and its reasoning come in, go back with the result, and are answered', async () => {
    const { ask, progress } = await setUp();
    const first = await ask({ tools: [READ] });
    expect(first.message).toMatchObject({ content: '', thinking: 'I should look.', calls: [{ name: 'Read' }] });
    expect(JSON.parse(first.message.calls[0].arguments)).toEqual({ path: 'notes.txt' });

    const after = (message) => ask({ tools: [READ], messages: [user('Go.'), message, result(0, 'walnut')] });
    const second = await after(first.message);
    expect(second).toMatchObject({ message: { content: ANSWER, calls: [] }, truncated: false });
    expect(progress.flatMap(({ channel, text }) => (channel === 'text' ? text : [])).join('')).toBe(ANSWER);
    // Three pieces and the end: the server's count, which no estimate would give.
    expect(second.spend.usage.output).toBe(4);
    expect(second.spend.usage.cached).toBeGreaterThan(0);
    // The reasoning and its two tags are a token each.
    const unreasoned = await after({ ...first.message, echo: undefined });
    expect(second.spend.usage.input - unreasoned.spend.usage.input).toBe(3);
  });

  test('a history with a malformed call, an unanswered one and half a character is accepted', async () => {
    const { ask } = await setUp();
    const broken = reply('Looking.', [readCall('', '{"pa'), readCall('')]);
    const messages = [user('Go \ud83d'), broken, result(0, 'walnut'), user('And?'), reply(''), user('Well?')];
    expect((await ask({ tools: [READ], messages })).message.content).toBe(ANSWER);
  });

  test('a reply cut by the output limit says so', async () => {
    const { ask } = await setUp({ maxOutputTokens: 2 });
    expect(await ask({ messages: [user('walnut')] })).toMatchObject({
      message: { content: 'The password is a nut' },
      truncated: true,
    });
  });

  test('an overflow gives the window away', async () => {
    const { gateway, model, fail } = await setUp();
    expect((await fail({ messages: [user('x'.repeat(WINDOW))] })).kind).toBe('overflow');
    expect(gateway.contextWindow(model)).toBe(WINDOW);
  });

  test('a wrong key is named', async () => {
    const { gateway, model } = await setUp({ env: { OPENAI_API_KEY: 'wrong' } });
    await expect(gateway.probe(model)).rejects.toThrow(/valid key \(401\).*OPENAI_API_KEY/);
  });

  test('more requests than the server has slots all finish', async () => {
    const { ask } = await setUp();
    const replies = await Promise.all(Array.from({ length: 20 }, () => ask({ messages: [user('walnut')] })));
    expect(replies.map(({ message }) => message.content)).toEqual(Array(20).fill(ANSWER));
  });

  test('an agent with all its tools reads a file and answers', async () => {
    const world = await createWorld();
    world.env.LLAMA_KEY = KEY;
    world.configure(
      `[providers.llama]\nbase_url = "${llama.url}"\napi = "${api}"\napi_key_env = "LLAMA_KEY"\n[models.tiny]\nprovider = "llama"`,
    );
    expect(await world.run('What is the password?')).toMatchObject({ status: 'completed', result: ANSWER });
  });
});
