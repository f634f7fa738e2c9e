// The Responses API, against a scripted server.
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { delta } from '../support/model-server.ts';
import { connect, inTurn, readCall, refusal, reply, result, serveRaw, user } from './support.ts';

const READ = { name: 'Read', description: 'Reads.', parameters: { properties: { path: { type: 'string' } } } };
const USAGE = { input_tokens: 1000, output_tokens: 100, input_tokens_details: { cached_tokens: 600 } };

const thought = (id) => ({
  type: 'reasoning',
  id,
  summary: [{ type: 'summary_text', text: 'Hm' }],
  encrypted_content: `SEALED ${id}`,
});
const said = (text, more) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
  ...more,
});
const called = (n) => ({ type: 'function_call', id: `fc_${n}`, call_id: `call_${n}`, name: 'Read', arguments: '{}' });
const answered = (n) => ({ type: 'function_call_output', call_id: `call_${n}`, output: 'A' });
const asked = (content) => ({ type: 'message', role: 'user', content });

const text = (piece) => ({ type: 'response.output_text.delta', delta: piece });
const ending = (status, response) => ({ type: `response.${status}`, response: { error: null, ...response } });
const completed = (...output) => [ending('completed', { output, usage: USAGE })];

/** `script(body, path)` gives a list of events, or a status and a body. */
async function setUp(script, { api = 'responses', ...settings } = {}) {
  const bodies = [];
  const server = await serveRaw(async (incoming, response) => {
    if (incoming.method === 'GET') return response.writeHead(404).end();
    bodies.push(await json(incoming));
    const sent = script(bodies.at(-1), incoming.url);
    if (sent.status) return response.writeHead(sent.status).end(JSON.stringify(sent.body));
    response.end(sent.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  });
  const connection = await connect(server.url, settings);
  connection.model.provider.api = api;
  return { bodies, ...connection };
}

test('asks for nothing to be stored, streams text and thinking, and counts usage', async () => {
  const summary = { type: 'response.reasoning_summary_text.delta', delta: 'Hm' };
  const events = [summary, text('Hel'), text('lo'), ...completed(thought('rs_1'), said('Hello'))];
  const { bodies, ask, progress } = await setUp((_, path) => path === '/v1/responses' && events, {
    reasoningEffort: 'low',
    maxOutputTokens: 500,
  });
  expect(await ask({ messages: [{ role: 'system', content: 'Be.' }, user('Go.')], tools: [READ] })).toMatchObject({
    message: { content: 'Hello', thinking: 'Hm', calls: [] },
    spend: { usage: { input: 1000, output: 100, cached: 600 } },
    truncated: false,
  });
  expect(progress.slice(1).map((event) => `${event.channel} ${event.text}`)).toEqual([
    'thinking Hm',
    'text Hel',
    'text lo',
  ]);
  expect(bodies[0]).toEqual({
    model: 'scripted',
    stream: true,
    store: false,
    include: ['reasoning.encrypted_content'],
    reasoning: { effort: 'low', summary: 'auto' },
    max_output_tokens: 500,
    tools: [{ ...READ, type: 'function', strict: false, parameters: { type: 'object', ...READ.parameters } }],
    input: [{ type: 'message', role: 'system', content: 'Be.' }, asked('Go.')],
  });
});

const OUTPUT = [thought('rs_1'), said('Looking.', { phase: 'commentary' }), thought('rs_2'), called(1), called(2)];
const sequel = (message) => [user('Go.'), JSON.parse(JSON.stringify(message)), result(0, 'A'), result(1, 'A')];

test.each([
  ['in the last event', completed(...OUTPUT, thought('rs_that_led_nowhere'))],
  ['one by one', [...OUTPUT.map((item) => ({ type: 'response.output_item.done', item })), ...completed()]],
  ['unstreamed', { status: 200, body: { object: 'response', status: 'completed', error: null, output: OUTPUT } }],
])('items that come %s go back as they came, and only where they came from', async (_, sent) => {
  const { bodies, model, ask } = await setUp(() => sent);
  const messages = sequel((await ask()).message);
  await ask({ messages });
  expect(bodies[1].input).toEqual([asked('Go.'), ...OUTPUT, answered(1), answered(2)]);
  await ask({ messages, model: { ...model, id: 'other' } });
  expect(JSON.stringify(bodies[2])).not.toMatch(/SEALED|rs_|fc_|msg_/);
});

test('reasoning that the server did not hand over is not referred to', async () => {
  const { bodies, ask } = await setUp(() => completed({ ...thought('rs_1'), encrypted_content: null }, called(1)));
  await ask({ messages: sequel((await ask()).message) });
  expect(bodies[1].input).toEqual([asked('Go.'), { ...called(1), id: undefined }, answered(1)]);
});

test('a broken history is repaired, and images follow the results', async () => {
  const { bodies, ask } = await setUp(() => completed(said('ok')), { vision: true });
  const image = { mediaType: 'image/png', base64: 'AAAA' };
  await ask({
    messages: [user('Go \ud83d'), reply('', [readCall('', '{"a'), readCall('')]), result(1, 'B', { image })],
  });
  const [opening, first, second, ...rest] = bodies[0].input;
  expect([opening.content, first.arguments, first.call_id === second.call_id]).toEqual([
    'Go \ufffd',
    '{"invalid_json":"{\\"a"}',
    false,
  ]);
  expect(rest).toMatchObject([
    { call_id: first.call_id, output: expect.stringContaining('interrupted') },
    { call_id: second.call_id, output: 'B' },
    asked([{ type: 'input_text' }, { type: 'input_image', image_url: 'data:image/png;base64,AAAA', detail: 'auto' }]),
  ]);
});

test("the user's image goes with their message", async () => {
  const { bodies, ask } = await setUp(() => completed(said('ok')), { vision: true });
  const image = { mediaType: 'image/png', base64: 'AAAA' };
  await ask({ messages: [user('Go.'), reply('Done.', []), { ...user('Look.'), image, attached: { label: 'a.png' } }] });
  expect(bodies[0].input.at(-1).content).toMatchObject([
    { type: 'input_text', text: 'The image a.png, from the user:' },
    { type: 'input_image', image_url: 'data:image/png;base64,AAAA' },
    { type: 'input_text', text: 'Look.' },
  ]);
});

test('a refusal is the answer, and a reply cut by the output limit says so', async () => {
  const output = [said('', { content: [{ type: 'refusal', refusal: 'No.' }] })];
  const { ask } = await setUp(() => [
    ending('incomplete', { output, incomplete_details: { reason: 'max_output_tokens' } }),
  ]);
  expect(await ask()).toMatchObject({ message: { content: 'No.' }, truncated: true });
});

test('reasoning alone is an empty reply, which goes back without it', async () => {
  const { bodies, ask } = await setUp(() => completed(thought('rs_1')));
  const { message } = await ask();
  expect(message).toMatchObject({ content: '', thinking: 'Hm' });
  await ask({ messages: [user('Go.'), message], tools: [READ], textOnly: true });
  expect(bodies[1]).toMatchObject({ tool_choice: 'none', input: [{}, { content: '(no reply)' }, asked('Continue.')] });
});

const failed = (code, message = 'Why') => [text('Half'), ending('failed', { error: { code, message } })];

test.each([
  ['a server error', failed('server_error'), 'model_error', /failed: Why.*Resume/],
  ['a refused prompt', failed('invalid_prompt'), 'rejected', /refused what the conversation holds/],
  ['an overflow', failed('context_length_exceeded'), 'overflow', /too long/],
  ['an error event', [{ type: 'error', code: 'insufficient_quota', message: 'Why' }], 'quota', /Why/],
  ['a nested error event', [{ type: 'error', error: { code: 'insufficient_quota' } }], 'quota', /resume/],
  ['a stream that just ends', [text('Half')], 'model_error', /before it was finished/],
  ['a filter', [ending('incomplete', { incomplete_details: { reason: 'content_filter' } })], 'rejected', /withheld/],
  ['a call with no name', completed({ ...called(1), name: '' }), 'model_error', /no name/],
  ['too much', [text('x'.repeat(4_000_001))], 'model_error', /too large/],
  ['a server without this API', refusal(404, { message: 'No /v1/responses' }), 'model_error', /api = "chat"/],
])('%s fails the request', async (_, sent, kind, message) => {
  const { fail } = await setUp(() => sent);
  expect(await fail()).toMatchObject({ kind, message: expect.stringMatching(message) });
});

test('a rate limit inside the stream is waited out', async () => {
  const { ask, progress } = await setUp(
    inTurn(failed('rate_limit_exceeded', 'Try again in 20ms.'), completed(said('ok'))),
  );
  await ask();
  expect(progress.map(({ type }) => type).join(' ')).toBe('sent delta retry rate_limited sent');
});

test.each([
  ['Encrypted content is not supported with this model.', (body) => !body.include, true],
  ['Your organization must be verified to generate reasoning summaries.', (body) => !body.reasoning.summary, true],
  ['Unknown name "store"', (body) => !('store' in body), true],
  ["Invalid 'input[1].call_id': string too long.", (body) => !JSON.stringify(body).includes('call_1'), true],
  ['The encrypted content gAAA could not be verified.', (body) => !/SEALED|fc_|msg_/.test(JSON.stringify(body)), false],
])('adapts to %j', async (message, accepts, isRemembered) => {
  const script = (body) =>
    body.input.length === 1 || accepts(body) ? completed(...OUTPUT) : refusal(400, { message });
  const { bodies, ask } = await setUp(script, { reasoningEffort: 'low' });
  const messages = sequel((await ask()).message);
  await ask({ messages });
  await ask({ messages });
  expect(bodies.slice(1, 4).map(accepts)).toEqual([false, true, isRemembered]);
});

test.each([
  [404, 'This model is only supported in v1/responses and not in v1/chat/completions.'],
  [404, 'This is not a chat model'],
  [400, 'Function tools with reasoning_effort are not supported for scripted in /v1/chat/completions.'],
])('a model that refuses chat completions with %i %j is asked this way from then on', async (status, message) => {
  const script = (_, path) => (path === '/v1/responses' ? completed(...OUTPUT) : refusal(status, { message }));
  const { bodies, ask } = await setUp(script, { api: 'chat' });
  await ask({ messages: sequel((await ask()).message) });
  expect(bodies.map(({ input }) => input?.length)).toEqual([undefined, 1, 8]);
});

test.each([
  ['moves with the model', completed(said('ok')), ['high', 'high']],
  ['is dropped only where there is no such API', refusal(404, {}), ['high', 'high', undefined]],
])('an effort that chat completions refuse %s', async (_, onResponses, efforts) => {
  const message = 'Function tools with reasoning_effort are not supported. Please use /v1/responses instead.';
  const onChat = (body) => (body.reasoning_effort ? refusal(400, { message }) : [delta({ content: 'ok' }, 'stop')]);
  const script = (body, path) => (path === '/v1/responses' ? onResponses : onChat(body));
  const { bodies, ask } = await setUp(script, { api: 'chat', reasoningEffort: 'high' });
  expect((await ask()).message.content).toBe('ok');
  expect(bodies.map((body) => body.reasoning_effort ?? body.reasoning?.effort)).toEqual(efforts);
});
