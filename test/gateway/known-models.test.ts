// What a model's name and host decide: window, price, vision and cache hints.
import { expect, test } from 'vitest';
import { lookUp } from '../../daemon/config/catalogue.ts';
import { chatDialect } from '../../daemon/gateway/dialects/chat/request.ts';
import { connect, inTurn, readCall, refusal, reply, result, setUp, user } from './support.ts';

const named = (name, more) => ({ env: { AGENTD_MODEL: name }, ...more });
const USAGE = { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 600 } };

test("a model is looked up at its host, and else by its exact name at its maker's", () => {
  expect(lookUp('openai/gpt-oss-120b', 'api.groq.com').isOnHost).toBe(true);
  expect(lookUp('openai/gpt-oss-120b', 'api.groq.com').tiers).not.toEqual(
    lookUp('openai/gpt-oss-120b', 'openrouter.ai').tiers,
  );
  expect(lookUp('gpt-4o', 'localhost')).toEqual({ ...lookUp('gpt-4o', 'api.openai.com'), isOnHost: false });
  expect(['gpt-4', 'GPT-4o', '', '#'].map((id) => lookUp(id, 'localhost')?.vision)).not.toContain(true);
});

test('a known model has its window and vision, unless its server knows better', async () => {
  const { gateway, model } = await setUp(
    () => 'ok',
    named('gpt-4.1', { models: [{ id: 'gpt-4.1', context_length: 9000 }] }),
  );
  expect([model.vision, gateway.contextWindow(model)]).toEqual([true, 1_047_576]);
  await expect.poll(() => gateway.contextWindow(model)).toBe(9000);
});

const tier = (above, input) => ({ above, input, output: 0 });

test.each([
  ['the catalogue', {}, {}, 0.00275],
  ['the tier that the input reaches', {}, { known: { tiers: [tier(0, 1), tier(999, 2), tier(1000, 3)] } }, 0.002],
  ['the provider', { cost: 0.25, cost_details: { upstream_inference_cost: 9 } }, {}, 0.25],
  ['the provider, for a free model', { cost: 0 }, {}, 0],
  ['a router and its upstream', { cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, {}, 5.25],
  ['the catalogue, if the report is nonsense', { cost: -1 }, {}, 0.00275],
  ['the configuration', { cost: 0.25 }, { prices: { input: 1000, output: 0 } }, 1],
])('the cost comes from %s', async (_, reported, settings, cost) => {
  const { ask } = await setUp(() => ({ text: 'ok', usage: { ...USAGE, ...reported } }), named('gpt-4o', settings));
  expect((await ask()).spend.cost).toBeCloseTo(cost, 9);
});

test.each([
  [1354, 354],
  [1100, 100],
  [1000, 100],
])('with a total of %i tokens, the output is %i', async (total_tokens, output) => {
  const { ask } = await setUp(() => ({ text: 'ok', usage: { ...USAGE, total_tokens } }), { maxOutputTokens: 200 });
  expect(await ask()).toMatchObject({ spend: { usage: { output } }, truncated: false });
});

const step = () => [reply('', [readCall('x')]), result(0, 'A')];
const HISTORY = [{ role: 'system', content: 'Be.' }, user('Go.'), ...step(), ...step()];
const marked = ({ messages }) => messages.flatMap(({ content }, index) => (content.at(-1)?.cache_control ? index : []));

test('Claude gets breakpoints on the system prompt and the last two exchanges, unless they are refused', async () => {
  const no = refusal(400, { message: 'Unknown field cache_control' });
  const { server, ask } = await setUp(inTurn('ok', 'ok', no, 'ok'), named('anthropic/claude-x'));
  for (const length of [4, 6, 6]) await ask({ messages: HISTORY.slice(0, length) });
  expect(server.requests.map(marked)).toEqual([[0, 1, 3], [0, 3, 5], [0, 3, 5], []]);
});

test("OpenAI's models get one cache key for all that grows from one opening, unless it is refused", async () => {
  const no = refusal(400, { message: 'Unrecognized request argument supplied: prompt_cache_key' });
  const { server, ask } = await setUp(inTurn('ok', 'ok', 'ok', no, 'ok'), named('gpt-4o'));
  for (const messages of [HISTORY.slice(0, 2), HISTORY, [HISTORY[0], user('Other.')], HISTORY]) await ask({ messages });
  const keys = server.requests.map(({ body }) => body.prompt_cache_key);
  expect(keys.map((key) => key && keys.indexOf(key))).toEqual([0, 0, 2, 0, undefined]);
});

test.each([
  ['https://openrouter.ai/api/v1', 'qwen/qwen3-max', [0, 3, 5]],
  ['http://localhost/v1', 'qwen/qwen3-max', []],
])('at %s, %s gets the breakpoints %j', async (url, name, expected) => {
  const { model } = await connect(url, named(name));
  expect(marked(JSON.parse(chatDialect.encode({ model, messages: HISTORY, tools: [] }, [])))).toEqual(expected);
});
