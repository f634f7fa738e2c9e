// The history that is sent to the server. The scripted server fails the test on any history that a strict server refuses.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inTurn, readCall, refusal, reply, result, setUp, stream, user } from './support.ts';

const system = (content) => ({ role: 'system', content });
const IMAGE = { mediaType: 'image/png', base64: 'AAAA' };
const CALL = { index: 0, id: 'x', function: { name: 'Read', arguments: '{}' } };

async function sentHistory(messages, settings) {
  const { server, ask } = await setUp(() => 'ok', settings);
  await ask({ messages });
  return server.requests[0].messages;
}

test('any history, however it grows and is compacted, is accepted', async () => {
  const text = fc.constantFrom('', ' ', 'text', 'half \ud83d', '"\n');
  const call = fc.record({
    id: fc.constantFrom('', 'x', 'y'),
    name: fc.constantFrom('Read', 'no such.tool'),
    arguments: fc.constantFrom('', '{"a', '[]', '{"a":1}', '{"a":"\\ud83d"}'),
  });
  const message = fc.oneof(
    text.map(system),
    text.map(user),
    fc.tuple(text, fc.array(call, { maxLength: 3 })).map(([content, calls]) => reply(content, calls)),
    fc.tuple(fc.nat(2), text, fc.constantFrom({}, { image: IMAGE })).map((parts) => result(...parts)),
  );
  const { server, ask } = await setUp(() => 'ok', { vision: true });
  const holds = fc.asyncProperty(fc.array(message, { maxLength: 12 }), fc.nat(12), async (messages, cut) => {
    for (const history of [messages.slice(0, cut), messages, messages.slice(cut)]) {
      await ask({ messages: history });
      await ask({ messages: structuredClone(history) });
      expect(server.requests.at(-2).body).toEqual(server.requests.at(-1).body);
      expect(JSON.stringify(server.requests.at(-1).body)).not.toContain('ud83d');
    }
  });
  await fc.assert(holds, { seed: 1, numRuns: 60 });
});

test('neighbouring messages are merged, and a late system message is the user’s', async () => {
  expect(
    await sentHistory([system('A'), system('B'), user('C'), user('D'), reply('E'), system('F'), user('G')]),
  ).toEqual([system('A\n\nB'), user('C\n\nD'), { role: 'assistant', content: 'E' }, user('F\n\nG')]);
});

test("the server's ids and the model's arguments go back untouched, even ids that repeat across replies", async () => {
  const step = () => [reply('', [readCall('Read:0', '{ "path": "a" }')]), result(0, 'A')];
  const sent = await sentHistory([user('Go'), ...step(), ...step()]);
  expect(sent.slice(1, 3)).toEqual(sent.slice(3));
  expect(sent[3].tool_calls).toEqual([
    { id: 'Read:0', type: 'function', function: { name: 'Read', arguments: '{ "path": "a" }' } },
  ]);
});

test.each([[''], ['same']])('two calls with the id %j each get their own result', async (id) => {
  const sent = await sentHistory([user('Go'), reply('', [readCall(id), readCall(id)]), result(0, 'A'), result(1, 'B')]);
  expect(sent.slice(2).map((message) => message.content)).toEqual(['A', 'B']);
  expect(sent[2].tool_call_id).not.toBe(sent[3].tool_call_id);
});

test('an image follows all the results in a user message, if the model can see', async () => {
  const messages = [
    user('Go'),
    reply('', [readCall('x'), readCall('y')]),
    result(0, 'A', { image: IMAGE }),
    result(1, 'B'),
    user('Also'),
  ];
  expect((await sentHistory(messages, { vision: true })).at(-1).content.slice(1)).toEqual([
    { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
    { type: 'text', text: 'Also' },
  ]);
  expect(JSON.stringify(await sentHistory(messages))).not.toContain('AAAA');
});

const detail = (more) => ({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...more }] });
const sealed = { type: 'reasoning.encrypted', index: 0, data: 'SECRET' };
const block = (text) => ({ type: 'thinking', thinking: [{ type: 'text', text }] });
const signature = { extra_content: { google: { thought_signature: 'SECRET' } } };

test.each([
  ['reasoning_content', [{ reasoning_content: 'SEC' }, { reasoning_content: 'RET' }], { reasoning_content: 'SECRET' }],
  ['reasoning', [{ reasoning: 'SEC', reasoning_content: null }, { reasoning: 'RET' }], { reasoning: 'SECRET' }],
  [
    'reasoning_details',
    [
      { reasoning: 'SEC', ...detail({ text: 'SEC' }) },
      detail({ text: 'RET' }),
      detail({ signature: 's' }),
      { reasoning_details: [sealed] },
    ],
    { reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'SECRET', signature: 's' }, sealed] },
  ],
  [
    'thinking blocks',
    [{ content: [block('SEC')] }, { content: [block('RET')] }],
    { content: [block('SECRET'), { type: 'text', text: 'Hi' }] },
  ],
  ['tags', [{ content: '<think>SEC' }, { content: 'RET</think>\n' }], { content: '<think>SECRET</think>\nHi' }],
  [
    'a signature',
    [{ reasoning: 'SECRET' }, { tool_calls: [{ index: 0, ...signature }] }],
    { tool_calls: [{ id: 'x', ...signature }] },
  ],
])('%s goes back as it came, and only where it came from', async (_, deltas, expected) => {
  const { server, model, ask } = await setUp(inTurn(stream(...deltas, { content: 'Hi', tool_calls: [CALL] }), 'ok'));
  const { message } = await ask();
  expect(message).toMatchObject({ content: 'Hi', thinking: 'SECRET' });
  const messages = [user('Go'), JSON.parse(JSON.stringify(message)), result(0, 'A')];
  await ask({ messages });
  expect(server.requests[1].messages[1]).toMatchObject(expected);
  await ask({ messages, model: { ...model, id: 'other' } });
  expect(JSON.stringify(server.requests[2].body)).not.toContain('SEC');
});

test('a signature that comes alone, with no index, stays with the call before it', async () => {
  const [first, second] = ['x', 'y'].map((id) => ({ tool_calls: [{ id, function: CALL.function }] }));
  const { ask } = await setUp(() => stream(first, { tool_calls: [signature] }, second));
  expect((await ask()).message.calls.map(({ echo }) => echo)).toEqual([signature, undefined]);
});

const MAP_TOOL = {
  name: 'Map',
  description: 'Maps.',
  parameters: { type: 'object', properties: { map: { type: 'object', additionalProperties: { type: 'string' } } } },
};
const replies = (body) => body.messages.filter(({ role }) => role === 'assistant');
const calls = (body) => replies(body).flatMap((message) => message.tool_calls ?? []);

test.each([
  [
    'reasoning_content is missing in assistant tool call message at index 2',
    (body) => replies(body).every((message) => message.reasoning_content),
  ],
  [
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
    (body) => replies(body).every((message) => message.reasoning_content),
  ],
  ["property 'reasoning_content' is unsupported", (body) => !JSON.stringify(body).includes('reasoning_content')],
  [
    'Function call is missing a thought_signature in functionCall parts',
    (body) => calls(body).every((call) => call.extra_content),
  ],
  [
    'Tool call id was x but must be a-z, A-Z, 0-9, with a length of 9.',
    (body) => calls(body).every(({ id }) => /^[a-z\d]{9}$/.test(id)),
  ],
  ['`tool_use` ids must be unique', (body) => new Set(calls(body).map(({ id }) => id)).size === 2],
  ["Unexpected role 'user' after role 'tool'", (body) => body.messages.at(-2).role === 'assistant'],
  ['Conversation roles must alternate', (body) => body.messages.at(-2).role === 'assistant'],
  [
    "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    (body) => body.max_completion_tokens === 500 && !body.max_tokens,
  ],
  ["Unsupported parameter: 'reasoning_effort'", (body) => !body.reasoning_effort],
  ['Unknown name "stream_options"', (body) => !body.stream_options],
  [
    'Unknown name "additionalProperties" at tools[0].function_declarations[0]',
    (body) => JSON.stringify(body.tools).includes('"map":{"type":"object"}'),
  ],
])('adapts to %j, and remembers that for the model', async (message, accepts) => {
  const { server, model, ask } = await setUp(({ body }) => (accepts(body) ? 'ok' : refusal(400, { message })), {
    maxOutputTokens: 500,
    reasoningEffort: 'high',
  });
  const echo = { origin: `${server.url} scripted chat`, fields: { reasoning_content: 'Hm' } };
  const messages = [
    user('Go'),
    reply('', [readCall('x')], { echo }),
    result(0, 'A'),
    reply('', [readCall('x')]),
    result(0, 'B'),
    user('Also'),
  ];
  await ask({ messages, tools: [MAP_TOOL] });
  await ask({ messages, tools: [MAP_TOOL] });
  expect(server.requests.map(({ body }) => Boolean(accepts(body)))).toEqual([false, true, true]);
  await ask({ messages, tools: [MAP_TOOL], model: { ...model, id: 'other' } });
  expect(server.requests[3].body.stream_options).toBeDefined();
});

test.each([
  [
    402,
    'This requires more credits, or fewer max_tokens. You requested up to 64000 tokens, but can only afford 5000.',
    [4500, 64_000],
  ],
  [400, 'max_tokens is too large: 64000. This model supports at most 16384 completion tokens', [16_384, 16_384]],
  [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', [8192, 8192]],
  [400, '`max_tokens` must be less than or equal to `8192`', [8192, 8192]],
])('%i %j lowers the output limit', async (status, message, limits) => {
  const { server, ask } = await setUp(inTurn(refusal(status, { message }), 'ok'), { maxOutputTokens: 64_000 });
  await ask();
  await ask();
  expect(server.requests.map(({ body }) => body.max_tokens)).toEqual([64_000, ...limits]);
});

test('a request for text keeps its tools, and forbids their use where that costs nothing', async () => {
  const no = refusal(400, { message: 'tool_choice is not supported' });
  const { server, model, ask } = await setUp(inTurn(no, 'ok'));
  await ask({ tools: [MAP_TOOL], textOnly: true });
  await ask({ tools: [MAP_TOOL], textOnly: true, model: { ...model, id: 'claude-x' } });
  expect(server.requests.map(({ body }) => `${body.tools.length} ${body.tool_choice}`)).toEqual([
    '1 none',
    '1 undefined',
    '1 undefined',
  ]);
});

test('arguments that are no JSON object go back as text, within bounds', async () => {
  const sent = await sentHistory([
    user('Go'),
    reply('', [readCall('x', '{"a": "\\d'), readCall('y', 'z'.repeat(9000))]),
  ]);
  const [short, long] = sent[1].tool_calls.map((call) => JSON.parse(call.function.arguments).invalid_json);
  expect(short).toBe('{"a": "\\d');
  expect(long.length).toBeLessThan(2100);
});

test('a change that did not help is tried once, and forgotten', async () => {
  const no = refusal(400, { message: 'Unknown name "stream_options"' });
  const { server, ask, fail } = await setUp(inTurn(no, no, 'ok'));
  await fail({ tries: 3 });
  await ask();
  expect(server.requests.map(({ body }) => 'stream_options' in body)).toEqual([true, false, true]);
});

test.each([
  [
    400,
    'maximum context length is 9000 tokens. However, you requested 9500 (1500 in the messages, 8000 in the completion)',
  ],
  [413, 'Request too large on tokens per minute (TPM): Limit 6000, Requested 9500'],
])('an output limit that does not fit (%i) is left out of that request only', async (status, message) => {
  const { server, ask } = await setUp(inTurn(refusal(status, { message }), 'ok'), {
    maxOutputTokens: 8000,
    reasoningEffort: 'low',
  });
  await ask();
  await ask();
  expect(server.requests.map(({ body }) => body.max_tokens)).toEqual([8000, undefined, 8000]);
  expect(server.requests[0].body.reasoning_effort).toBe('low');
});
