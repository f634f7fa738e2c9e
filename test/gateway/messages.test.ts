// The Messages API, against a scripted server.
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { connect, inTurn, KEY, readCall, refusal, reply, result, serveRaw, user } from './support.ts';

const READ = { name: 'Read', description: 'Reads.', parameters: { properties: { path: { type: 'string' } } } };
const MARK = { cache_control: { type: 'ephemeral' } };
const USAGE = { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, output_tokens: 1 };

const text = (words) => ({ type: 'text', text: words });
const used = (id) => ({ type: 'tool_use', id, name: 'Read', input: { path: 'a' } });
const thought = (thinking) => ({ type: 'thinking', thinking, signature: `SIGNED ${thinking}` });

function eventsOf(block, index) {
  const [start, ...deltas] = {
    text: () => [text(''), { type: 'text_delta', text: block.text }],
    redacted_thinking: () => [block],
    thinking: () => [
      { type: 'thinking', thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: block.thinking },
      { type: 'signature_delta', signature: block.signature },
    ],
    tool_use: () => [
      { ...block, input: {} },
      ...['', '{"pa', 'th":"a"}'].map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ],
  }[block.type]();
  return [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

const streamed = (blocks, stop_reason = 'end_turn') => [
  { type: 'message_start', message: { content: [], stop_reason: null, usage: USAGE } },
  { type: 'ping' },
  ...blocks.flatMap(eventsOf),
  { type: 'message_delta', delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 100 } },
  { type: 'message_stop' },
];
const OK = streamed([text('ok')]);

/** `script(body, headers)` gives a list of events, or a status and a body. */
async function setUp(script, settings) {
  const bodies = [];
  const server = await serveRaw(async (incoming, response) => {
    const { url, headers } = incoming;
    if (headers['x-api-key'] !== KEY || !headers['anthropic-version']) return response.writeHead(401).end();
    if (url.startsWith('/v1/models'))
      return response.end('{"data":[{"id":"scripted","max_input_tokens":200000},{"id":"b"}]}');
    if (url !== '/v1/messages') return response.writeHead(404).end();
    bodies.push(await json(incoming));
    const sent = script(bodies.at(-1), headers);
    if (sent.status) return response.writeHead(sent.status).end(JSON.stringify(sent.body));
    response.end(sent.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  });
  const variables = { ANTHROPIC_BASE_URL: new URL(server.url).origin, ANTHROPIC_API_KEY: KEY };
  return { bodies, ...(await connect('', { env: { ...variables, OPENAI_API_KEY: '' }, ...settings })) };
}

test('streams text and thinking, and prices the cache apart', async () => {
  const { bodies, ask, progress } = await setUp(() => streamed([thought('Hm'), text('Hello')]), {
    reasoningEffort: 'low',
    prices: { input: 1000, output: 10_000, cached: 500, cacheWrite: 2000 },
  });
  const messages = [{ role: 'system', content: 'Be.' }, user('Go.')];
  expect(await ask({ messages, tools: [READ], textOnly: true })).toMatchObject({
    message: { content: 'Hello', thinking: 'Hm', calls: [] },
    spend: { usage: { input: 1000, output: 100, cached: 600 }, cost: 2 },
    truncated: false,
  });
  expect(progress.slice(1).map((event) => `${event.channel} ${event.text}`)).toEqual(['thinking Hm', 'text Hello']);
  expect(bodies[0]).toEqual({
    model: 'scripted',
    stream: true,
    max_tokens: 32_000,
    thinking: { type: 'adaptive', display: 'summarized' },
    output_config: { effort: 'low' },
    system: [{ ...text('Be.'), ...MARK }],
    tools: [{ name: 'Read', description: 'Reads.', input_schema: { type: 'object', ...READ.parameters } }],
    messages: [user([{ ...text('Go.'), ...MARK }])],
  });
});

test('the window comes from the list of models, and the output limit fits it and the model', async () => {
  const { bodies, gateway, model, ask } = await setUp(() => OK);
  await expect.poll(() => gateway.contextWindow(model)).toBe(200_000);
  await ask({ model: { ...model, contextWindow: 8000 } });
  await ask({ model: { ...model, known: { maxOutputTokens: 4096, tiers: [] } } });
  expect(bodies.map((body) => body.max_tokens)).toEqual([2000, 4096]);
});

const BLOCKS = [
  thought('One'),
  text('Looking.'),
  used('a'),
  { type: 'redacted_thinking', data: 'SIGNED' },
  thought(''),
  used('b'),
];
const sequel = (message) => [user('Go.'), JSON.parse(JSON.stringify(message)), result(0, 'A'), result(1, 'B')];

test.each([
  ['streamed', streamed(BLOCKS, 'tool_use')],
  ['unstreamed', { status: 200, body: { type: 'message', content: BLOCKS, stop_reason: 'tool_use' } }],
])('blocks that come %s go back in their order, and thinking only where it came from', async (_, sent) => {
  const { bodies, model, ask } = await setUp(() => sent);
  const { message } = await ask();
  await ask({ messages: sequel(message) });
  expect(bodies[1].messages[1].content).toEqual(BLOCKS);
  await ask({ messages: sequel(message), model: { ...model, id: 'other' } });
  expect(bodies[2].messages[1].content).toEqual([text('Looking.'), used('a'), used('b')]);
  await ask({ messages: sequel({ ...message, content: 'Cut.' }) });
  expect(bodies[3].messages[1].content.slice(3)).toEqual([text('Cut.'), used('a'), used('b')]);
});

test('a reply of thinking alone goes back with some text', async () => {
  const { bodies, ask } = await setUp(() => streamed([thought('Hm')], 'max_tokens'));
  const { message, truncated } = await ask();
  await ask({ messages: [user('Go.'), message] });
  expect([truncated, bodies[1].messages[1].content]).toEqual([true, [thought('Hm'), text('(no reply)')]]);
});

test('a broken history is repaired, and images follow the results', async () => {
  const { bodies, ask } = await setUp(() => OK, { vision: true });
  const image = { mediaType: 'image/png', base64: 'AAAA' };
  const calls = [readCall('Read:0', '{"a'), readCall('b', `{"a":${'['.repeat(9000)}${']'.repeat(9000)}}`)];
  await ask({
    messages: [user('Go \ud83d'), reply(' ', calls), result(1, 'B', { image, isError: true }), user('Also')],
  });
  const [opening, [first, second], answers] = bodies[0].messages.map(({ content }) => content);
  expect(opening[0].text).toBe('Go \ufffd');
  expect(first).toMatchObject({ id: expect.stringMatching(/^\w+$/), input: { invalid_json: '{"a' } });
  expect(answers).toMatchObject([
    { type: 'tool_result', tool_use_id: first.id, content: expect.stringContaining('interrupted') },
    { type: 'tool_result', tool_use_id: second.id, content: 'B', is_error: true },
    { type: 'text' },
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
    text('Also'),
  ]);
});

test("the user's image goes with their message", async () => {
  const { bodies, ask } = await setUp(() => OK, { vision: true });
  const image = { mediaType: 'image/png', base64: 'AAAA' };
  await ask({ messages: [user('Look.'), { ...user('It is attached.'), image, attached: { label: 'a.png' } }] });
  expect(bodies[0].messages[0].content).toMatchObject([
    text('The image a.png, from the user:'),
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
    text('Look.\n\nIt is attached.'),
  ]);
});

test('the breakpoints move on with the conversation', async () => {
  const { bodies, ask } = await setUp(() => OK);
  const messages = [user('Go.')];
  for (const id of 'abc') {
    messages.push(reply('', [readCall(id)]), result(0, 'A'));
    await ask({ messages });
  }
  const marked = (body) => body.messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []));
  expect(bodies.map((body) => marked(body).join())).toEqual(['0,2', '2,4', '4,6']);
});

const error = (type, message) => ({ type: 'error', error: { type, message } });
const invalid = (message) => ({ status: 400, body: error('invalid_request_error', message) });

test.each([
  ['a refusal', streamed([], 'refusal'), 'rejected', /withheld/],
  ['a full window', streamed([text('Half')], 'model_context_window_exceeded'), 'overflow', /out of context/],
  ['a stream that just ends', OK.slice(0, -2), 'model_error', /before it was finished/],
  ['an error event', [error('api_error', 'Why')], 'model_error', /failed: Why/],
  ['a wrong model', { status: 404, body: error('not_found_error', 'model: x') }, 'model_error', /It lists: scripted/],
  ['a wrong key', refusal(401, {}), 'model_error', /Check ANTHROPIC_API_KEY/],
  ['a server without this API', refusal(404, {}), 'model_error', /no Messages API.*ANTHROPIC_BASE_URL/],
  ['a spent allowance', invalid('You have reached your specified API usage limits.'), 'quota', /resume/],
  [
    'a large image',
    invalid('messages.2.content.1.image.source.base64: image exceeds 5 MB maximum'),
    'rejected',
    /holds/,
  ],
])('%s fails the request', async (_, sent, kind, message) => {
  const { fail } = await setUp(() => sent);
  expect(await fail()).toMatchObject({ kind, message: expect.stringMatching(message) });
});

test('an overloaded server is waited for, also in mid-stream', async () => {
  const { ask, progress } = await setUp(inTurn([...OK.slice(0, 4), error('overloaded_error', 'Retry in 5ms')], OK));
  await ask();
  expect(progress.map(({ type }) => type).join(' ')).toBe('sent delta retry rate_limited sent delta');
});

test.each([
  [
    'adaptive thinking is not supported on this model',
    (body) => body.thinking.budget_tokens === 2048 && !body.output_config,
    true,
  ],
  ["'old' does not support thinking.", (body) => !body.thinking, true],
  ['cache_control: Extra inputs are not permitted', (body) => !JSON.stringify(body).includes('cache_control'), true],
  ['`tool_use` ids must be unique', (body) => body.messages[1].content[2].id !== 'a', true],
  [
    'max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens',
    (body) => body.max_tokens === 8192,
    true,
  ],
  [
    'Invalid `signature` in `thinking` block. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior`',
    (body, headers) =>
      body.thinking.block_binding?.prefix_mismatch_behavior === 'drop_block' && 'anthropic-beta' in headers,
    true,
  ],
  ['Invalid `signature` in `thinking` block', (body) => !JSON.stringify(body).includes('SIGNED'), false],
])('adapts to %j', async (message, accepts, isRemembered) => {
  const accepted = [];
  function script(body, headers) {
    if (body.messages.length > 1) accepted.push(accepts(body, headers));
    return accepted.at(-1) === false ? invalid(message) : streamed(BLOCKS);
  }
  const { ask } = await setUp(script, { reasoningEffort: 'low' });
  const messages = sequel((await ask()).message);
  await ask({ messages });
  await ask({ messages });
  expect(accepted.slice(0, 3)).toEqual([false, true, isRemembered]);
});
