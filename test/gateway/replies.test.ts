// The shapes in which servers send a reply.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { delta } from '../support/model-server.ts';
import { connect, inTurn, serveRaw, setUp, sse, stream, user } from './support.ts';

const A = '{"path":"a"}';
const B = '{"path":"b"}';
const part = (more, json, name) => ({ ...more, function: { name, arguments: json } });

test.each([
  [
    'interleaved by index',
    [
      part({ index: 0, id: 'x' }, '', 'Read'),
      part({ index: 1, id: 'y' }, '', 'Read'),
      part({ index: 0 }, A),
      part({ index: 1 }, B),
    ],
    `x${A} y${B}`,
  ],
  ['no index', [part({ id: 'x' }, '{"pa', 'Read'), part({}, 'th":"a"}'), part({ id: 'y' }, B, 'Read')], `x${A} y${B}`],
  ['every index 0', [part({ index: 0, id: 'x' }, A, 'Read'), part({ index: 0, id: 'y' }, B, 'Read')], `x${A} y${B}`],
  ['no ids, from index 1', [part({ index: 1 }, A, 'Read'), part({ index: 2 }, B, 'Read')], `${A} ${B}`],
  ['neither index nor id', [part({}, A, 'Read'), part({}, B, 'Read')], `${A} ${B}`],
  ['an empty id later', [part({ index: 0, id: 'x' }, '', 'Read'), part({ index: 0, id: '' }, A, '')], `x${A}`],
  [
    'id and name repeated',
    [part({ index: 0, id: 'x' }, '{"path"', 'Read'), part({ index: 0, id: 'x' }, ':"a"}', 'Read')],
    `x${A}`,
  ],
  [
    'an id that changes',
    [part({ index: 0, id: 'x' }, '{"path"', 'Read'), part({ index: 0, id: 'y' }, ':"a"}')],
    `x${A}`,
  ],
  [
    'one id for two calls',
    [part({ index: 0, id: 'x' }, A, 'Read'), part({ index: 1, id: 'x' }, B, 'Read')],
    `x${A} x${B}`,
  ],
  ['arguments as an object', [part({ index: 0, id: 'x' }, { path: 'a' }, 'Read')], `x${A}`],
  ['empty arguments', [part({ index: 0, id: 'x' }, '', 'Read')], 'x{}'],
  ['malformed arguments', [part({ index: 0, id: 'x' }, '{"pa', 'Read')], 'x{"pa'],
  ['empty fragments', [null, { index: 3 }, part({ index: 0, id: 'x' }, A, 'Read')], `x${A}`],
])('calls with %s', async (_, fragments, expected) => {
  const { ask } = await setUp(() => stream(...fragments.map((fragment) => ({ tool_calls: [fragment] }))));
  const { calls } = (await ask()).message;
  expect(calls.map((call) => call.id + call.arguments).join(' ')).toBe(expected);
  expect(calls.every((call) => call.name === 'Read')).toBe(true);
});

const whole = { content: 'Hi', tool_calls: [part({ index: 0, id: 'x' }, A, 'Read')] };
const raw = (event) => JSON.stringify(event);

test.each([
  ['text and a call in one delta', { events: [delta(whole, 'tool_calls')] }],
  ['stop on every chunk', { events: [delta({ content: 'H' }, 'stop'), delta({ ...whole, content: 'i' }, 'stop')] }],
  [
    'chunks without choices or a delta',
    { events: [{ id: '', choices: [] }, delta(whole), { choices: [{}] }, delta(null, 'end')] },
  ],
  ['comments and blank lines', { events: [': PROCESSING\n\n', '\n\n', delta(whole, 'stop')] }],
  ['CRLF and no space', { events: [`data:${raw(delta(whole, 'stop'))}\r\n\r\n`] }],
  ['no [DONE] and no last line break', { events: [`data: ${raw(delta(whole, 'stop'))}`], end: 'cut' }],
  ['a connection left open after [DONE]', { events: [delta(whole, 'stop'), 'data: [DONE]\n\n'], end: 'hang' }],
  [
    'the old function_call',
    { events: [delta({ content: 'Hi', function_call: { name: 'Read', arguments: A } }, 'function_call')] },
  ],
  ['no stream at all', { status: 200, body: { choices: [{ message: whole, finish_reason: 'tool_calls' }] } }],
])('a reply with %s', async (_, sent) => {
  const { ask } = await setUp(() => sent);
  expect((await ask()).message).toMatchObject({ content: 'Hi', calls: [{ name: 'Read', arguments: A }] });
});

test('an unstreamed reply may follow blank lines', async () => {
  const body = raw({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] });
  const { ask } = await connect((await serveRaw((_, response) => response.end(`\n\n\n${body}`))).url);
  expect((await ask()).message.content).toBe('Hi');
});

test('the reply is the same wherever its bytes are split', async () => {
  const bytes = Buffer.from(sse('Zoë 李 😀'));
  let size;
  const server = await serveRaw((_, response) => {
    for (let start = 0; start < bytes.length; start += size) response.write(bytes.subarray(start, start + size));
    response.end();
  });
  const { ask } = await connect(server.url);
  const holds = fc.asyncProperty(fc.integer({ min: 1, max: 40 }), async (drawn) => {
    size = drawn;
    expect((await ask()).message.content).toBe('Zoë 李 😀');
  });
  await fc.assert(holds, { seed: 1, numRuns: 20 });
});

const said = (progress, wanted) => progress.flatMap(({ channel, text }) => (channel === wanted ? text : [])).join('');
const inPieces = (text, size) =>
  stream(...text.match(new RegExp(`.{1,${size}}`, 'gs')).map((content) => ({ content })));

test.each([
  ['<think>a < b</think>\n\nHi', 'a < b', 'Hi'],
  ['\n<thinking>Hm</thinking>Hi </think>', 'Hm', 'Hi </think>'],
  ['<think>Never closed</thi', 'Never closed</thi', ''],
  ['[THINK]a [b][/THINK]Hi', 'a [b]', 'Hi'],
  ['<|channel>thought<channel|>Hi', '', 'Hi'],
  ['<think></think>\n\nHi', '', 'Hi'],
  ...[
    '<thin',
    '<thinker>Hi',
    'Write <think>so</think>.',
    'It ends at </think>, or at `x</think>`.',
    'The tag **</think>** is never sent, and "a.</think>b" or a</think>b passes.',
    'So:\n```\nHm\n</think>\n```',
  ].map((text) => [text, '', text]),
])('the content %j is parted into thinking and answer, wherever it is split', async (content, thinking, answer) => {
  const { ask, progress } = await setUp(inTurn(...[1, 3, 99].map((size) => inPieces(content, size))));
  for (let round = 0; round < 3; round++) {
    const { message } = await ask();
    expect([message.thinking ?? '', message.content]).toEqual([thinking, answer]);
    expect([said(progress, 'thinking'), said(progress.splice(0), 'text')]).toEqual([thinking, answer]);
  }
});

test('a template that opens the tag itself is known from its first reply on', async () => {
  const cut = { events: [delta({ content: 'Hm, and' }, 'length')] };
  const { ask, progress } = await setUp(inTurn('Hm\n</think>\n\nHi', inPieces('So.</think>Yes', 2), cut, 'Plain'));
  const { message } = await ask();
  expect(message).toMatchObject({ thinking: 'Hm', content: 'Hi' });
  progress.length = 0;
  const messages = [user('Go.'), message, user('More.')];
  await ask({ messages });
  expect([said(progress, 'thinking'), said(progress, 'text')]).toEqual(['So.', 'Yes']);
  expect((await ask({ messages })).message).toMatchObject({ thinking: 'Hm, and', content: '' });
  expect((await ask({ messages })).message.content).toBe('Plain');
});

test.each([
  ['nothing', stream({ content: '\n' }), false],
  ['reasoning alone', { events: [delta({ reasoning_content: 'Hm' }, 'length')] }, true],
])('a reply of %s is handed on with its spend, and can be sent back', async (_, sent, truncated) => {
  const { server, ask } = await setUp(() => sent);
  const completion = await ask({ tries: 3 });
  expect(completion).toMatchObject({ message: { calls: [] }, spend: { usage: { input: 1 } }, truncated });
  await ask({ messages: [user('Go.'), completion.message, user('Well?')] });
  expect(server.requests.map(({ step }) => step)).toEqual([0, 1]);
});

const counts = { prompt_tokens: 1000, completion_tokens: 100 };
const details = { prompt_tokens_details: { cached_tokens: 600 } };

test.each([
  ['OpenAI', { choices: [], usage: { ...counts, ...details } }],
  ['DeepSeek', { choices: [], usage: { ...counts, prompt_cache_hit_tokens: 600 } }],
  ['Moonshot', { choices: [{ usage: { ...counts, cached_tokens: 600 } }] }],
  ['both spellings', { usage: { ...counts, ...details, cached_tokens: 600 } }],
])('usage and cost as in %s', async (_, chunk) => {
  const events = [delta({ content: 'Hi' }, 'stop'), chunk, { choices: [], usage: null }];
  const { ask } = await setUp(() => ({ events }), { prices: { input: 1000, output: 10_000, cached: 500 } });
  expect((await ask()).spend).toEqual({ usage: { input: 1000, output: 100, cached: 600 }, cost: 1.7 });
});

test('tokens written to the cache have their own price', async () => {
  const usage = { ...counts, prompt_tokens_details: { cached_tokens: 600, cache_write_tokens: 300 } };
  const prices = { input: 1000, output: 10_000, cached: 500, cacheWrite: 2000 };
  const { ask } = await setUp(() => ({ text: 'Hi', usage }), { prices });
  expect((await ask()).spend.cost).toBe(2);
});

test('usage that is not reported is estimated, and cost needs prices', async () => {
  const { ask } = await setUp(() => stream({ content: 'x'.repeat(40) }));
  const { spend } = await ask({ messages: [user('y'.repeat(400))] });
  expect(spend).toEqual({ usage: { input: 100, output: 10, cached: 0 }, cost: null });
});

test.each([
  ['says so', [delta(whole, 'length')]],
  ['only uses it all', [delta(whole, 'tool_calls'), { usage: counts }]],
])('a reply is truncated when the server reaches the output limit and %s', async (_, events) => {
  const { ask } = await setUp(() => ({ events }), { maxOutputTokens: 100 });
  expect((await ask()).truncated).toBe(true);
});

test.each([
  ['endless text', `data: ${raw(delta({ content: 'x'.repeat(60_000) }))}\n\n`],
  ['an endless line', 'x'.repeat(60_000)],
  ['endless calls', `data: ${raw(delta(whole))}\n\n`],
])('%s is cut off', async (_, piece) => {
  let isOpen = true;
  const server = await serveRaw((_, response) => {
    const more = () => response.write(piece, (error) => error || setImmediate(more));
    response.on('close', () => (isOpen = false));
    more();
  });
  const { fail } = await connect(server.url);
  expect((await fail({ tries: 3 })).message).toContain('too large');
  await expect.poll(() => isOpen).toBe(false);
});
