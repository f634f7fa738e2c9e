// The shapes in which servers say no.
import { expect, test } from 'vitest';
import { delta } from '../support/model-server.ts';
import { connect, inTurn, KEY, refusal, serveRaw, setUp, stream, user } from './support.ts';

const says = (status, message, more) => refusal(status, { message, ...more });
const inStream = (...events) => ({ events: [delta({ content: 'Half' }), ...events], end: 'cut' });
const gemini = (details) => ({
  status: 429,
  body: [{ error: { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'You exceeded your current quota', details } }],
});

test.each([
  ['a wrong key', says(401, 'No.'), 'model_error', /valid key \(401\): No\. Check OPENAI_API_KEY/],
  [
    'a wrong key under 400',
    { status: 400, body: [{ error: { message: 'API key not valid.' } }] },
    'model_error',
    /not valid\. Check OPENAI_API_KEY/,
  ],
  ['a forbidden client', says(403, 'Only available for Coding Agents'), 'model_error', /denied access/],
  ['a wrong path', says(404, 'Not found'), 'model_error', /OPENAI_BASE_URL: most end in \/v1/],
  [
    'a wrong path under 200',
    refusal(200, 'Unexpected endpoint or method. (POST /chat/completions)'),
    'model_error',
    /end in \/v1/,
  ],
  ['a redirect', refusal(308, {}, { location: '/api/v1' }), 'model_error', /\/api\/v1.*OPENAI_BASE_URL/],
  [
    'an unknown model',
    says(404, 'model "scripted" not found, try pulling it first'),
    'model_error',
    /no model "scripted"/,
  ],
  ['an unknown model under 400', says(400, 'Model Not Exist'), 'model_error', /no model "scripted"/],
  ['a model without tools', says(400, 'gemma does not support tools'), 'model_error', /cannot call tools/],
  [
    'too many tools',
    says(400, "'tools' : maximum number of items is 128"),
    'model_error',
    /items is 128.*disabled_tools/,
  ],
  ['a body with no error key', { status: 422, body: { message: { detail: ['odd field'] } } }, 'rejected', /odd field/],
  [
    "an upstream's error",
    says(400, 'Provider error', { metadata: { raw: '{"error":{"message":"The cause"}}' } }),
    'rejected',
    /: The cause\./,
  ],
  ['a filtered reply', { events: [delta({ content: 'Ha' }, 'content_filter')] }, 'rejected', /withheld/],
  ['a damaged image', says(400, 'Could not process image'), 'rejected', /what the conversation holds/],
  ['a damaged image under 500', says(500, 'Failed to load image or audio file'), 'rejected', /holds/],
  ['a flagged prompt', says(403, 'This model requires moderation. Your input was flagged'), 'rejected', /holds/],
  ['a bad value', says(400, 'Too high', { param: 'top_p' }), 'model_error', /model's settings/],
  [
    "OpenAI's empty wallet",
    says(429, 'You exceeded your current quota', { code: 'insufficient_quota' }),
    'quota',
    /resume/,
  ],
  ["Moonshot's empty wallet", says(403, 'Suspended', { type: 'exceeded_current_quota_error' }), 'quota', /resume/],
  ['a used-up plan', says(403, "You've reached your usage limit for this billing cycle"), 'quota', /resume/],
  ['402', says(402, 'Pay'), 'quota', /resume/],
  ['402 inside a stream', inStream({ error: { code: 402, message: 'Pay' } }), 'quota', /resume/],
  [
    'a daily quota',
    gemini([{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }, { retryDelay: '5s' }]),
    'quota',
    /resume/,
  ],
  ...[
    'Rate limit exceeded: free-models-per-day',
    'Rate limit reached on tokens per day (TPD): Limit 500000, Used 499000, Requested 2000. Try again in 2m.',
    'Weekly/Monthly Limit Exhausted',
    'You exceeded your current quota, please check your plan and billing details.',
    'Free tier quota has been exhausted.',
    'Your resource package has expired',
    'You have reached your session usage limit',
    'Your team has used all available credits',
    'Budget has been exceeded!',
  ].map((words) => [words, says(429, words), 'quota', /resume/]),
  ['a far reset', refusal(429, {}, { 'x-ratelimit-reset': '4102444800' }), 'quota', /wait of/],
  [
    'a far reset in the body',
    says(429, 'No', { headers: { 'X-RateLimit-Reset': '4102444800000' } }),
    'quota',
    /wait of/,
  ],
  [
    'credit for a few tokens',
    says(402, 'More credits, or fewer max_tokens. You can only afford 90.'),
    'quota',
    /resume/,
  ],
  ['a wait of a day in the text', says(429, 'Please retry after 86400 seconds.'), 'quota', /wait of 24h/],
  ['a wait until a date', refusal(429, {}, { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }), 'quota', /wait of/],
  ['a bad parameter', says(422, 'Invalid parameter'), 'model_error', /refused the request/],
  ['a wait of a day', refusal(429, {}, { 'retry-after': '86400' }), 'quota', /wait of 24h/],
])('%s is not retried', async (_, sent, kind, message) => {
  const { server, fail } = await setUp(() => sent);
  expect(await fail({ tries: 3 })).toMatchObject({ kind, message: expect.stringMatching(message) });
  expect(server.requests).toHaveLength(1);
});

test.for([
  ['408', says(408, 'Timeout')],
  ['500', { status: 500, body: '<html><title>Server error</title>' }],
  ['an error inside a stream', inStream({ error: { code: 502, message: 'Upstream left' } })],
  ['an error field', inStream('error: {"code":500,"message":"Slot lost"}\n\n')],
  [
    'a rejected call',
    says(400, 'Bad call', { code: 'tool_use_failed', failed_generation: 'grep "rate limit" insufficient_quota' }),
  ],
  [
    'a rejected call inside a stream',
    inStream('event: error\ndata: {"error":{"code":"tool_use_failed","status_code":400}}\n\n'),
  ],
  ['no finish reason', { events: [delta({ content: 'Half' })] }],
  ['a network error as finish reason', inStream(delta({}, 'network_error'))],
  ['half an event', inStream('data: {"choi')],
  ['a call with no name', stream({ tool_calls: [{ index: 0, function: { arguments: '{}' } }] })],
])('%s uses up a try', async ([, sent]) => {
  const { ask, fail } = await setUp(inTurn(sent, sent, 'Whole'));
  expect((await fail({ tries: 1 })).kind).toBe('model_error');
  expect((await ask({ tries: 2 })).message.content).toBe('Whole');
});

test.each([
  ['Retry-After', refusal(429, {}, { 'retry-after': '0.6' }), 600],
  ['retry-after-ms', refusal(429, {}, { 'retry-after-ms': '600' }), 600],
  ['a reset header', refusal(429, {}, { 'x-ratelimit-reset-tokens': '0.6s' }), 600],
  ['retryDelay', gemini([{ retryDelay: '0.6s' }]), 600],
  ['a wait in the text', says(429, 'please try again after 0.6 seconds'), 600],
  ['a rolling daily limit', says(429, 'Rate limit reached on tokens per day (TPD). Try again in 20ms.'), 20],
  ['a link to billing', says(429, 'Rate limit reached. Try again in 20ms. See /account/billing'), 20],
  ['a word on the daily limit', says(429, 'Limit: 3 per minute, 200 per day. Try again in 20ms.'), 20],
  ['an overloaded engine', inStream({ error: { type: 'engine_overloaded_error', message: 'Busy' } }), 200],
  ['503 from an overloaded server', says(503, 'Server overloaded'), 200],
  ['tokens used up for now', says(429, 'Limit 9000, Used 8000, Requested 2000. Try again in 20ms.'), 20],
  ['words like an overflow', says(400, 'Too many tokens, please wait before trying again.'), 200],
])('a rate limit with %s is waited out, and uses no try', async (_, sent, leastMs) => {
  const times = [];
  const { ask, progress } = await setUp(() => (times.push(performance.now()) === 1 ? sent : 'Whole'));
  expect((await ask({ tries: 1 })).message.content).toBe('Whole');
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(leastMs);
  const expected = sent.events ? 'sent delta retry rate_limited sent delta' : 'sent rate_limited sent delta';
  expect(progress.map(({ type }) => type).join(' ')).toBe(expected);
});

test.each([
  [says(400, 'Input tokens exceed the configured limit of 9000 tokens', { code: 'context_length_exceeded' }), 9000],
  [says(400, "This model's maximum context length is 9000 tokens. However, you requested 9500 tokens"), 9000],
  [says(400, 'Your request exceeded model token limit: 9000 (requested: 9500)'), 9000],
  [says(500, 'Too big', { type: 'exceed_context_size_error', n_prompt_tokens: 9500, n_ctx: 9000 }), 9000],
  [inStream({ error: { code: 400, type: 'exceed_context_size_error', n_ctx: 9000 } }), 9000],
  [says(400, 'prompt is too long: 9500 tokens > 9000 maximum'), 9000],
  [says(400, 'The input token count (9500) exceeds the maximum number of tokens allowed (9000)'), 9000],
  [says(400, "This model's maximum prompt length is 9000"), 9000],
  [says(400, 'Prompt contains 9500 tokens, too large for model with 9000 maximum context length'), 9000],
  [says(400, 'Range of input length should be [1, 9000]'), 9000],
  [says(413, 'Limit 9000, Requested 12328', { type: 'tokens', code: 'rate_limit_exceeded' }), 9000],
  [says(429, 'Request too large on tokens per min (TPM): Limit 9000, Requested 9500.'), 9000],
  [says(400, "This endpoint's maximum context length is 9000 tokens"), 9000],
  [says(400, 'input length and `max_tokens` exceed context limit: 8000 + 4000 > 9000, decrease input length'), 9000],
  [says(400, "The input (9500 tokens) is longer than the model's context length (9000 tokens)."), 9000],
  [says(400, 'prompt token count of 9500 exceeds the limit of 9000'), 9000],
  [says(422, '`inputs` tokens + `max_new_tokens` must be <= 9000'), 9000],
  [says(400, 'the prompt is longer than the context length currently available to the model'), 128_000],
  [says(400, 'Input is too long for requested model.'), 128_000],
  [{ events: [delta({ content: 'Half' }, 'model_context_window_exceeded')] }, 128_000],
  [says(413, 'Too large', { type: 'request_too_large' }), 128_000],
  [says(400, 'Please reduce the length of the messages or completion'), 128_000],
  [refusal(400, 'The number of tokens to keep is greater than the context length'), 128_000],
  [inStream({ error: { message: 'Context size has been exceeded.' } }), 128_000],
  [{ text: 'Whatever', usage: { prompt_tokens: 4096, completion_tokens: 2 } }, 4096],
])('overflow %#, and the window that it gives away', async (sent, window) => {
  const { server, gateway, model, fail } = await setUp(() => sent);
  expect((await fail({ tries: 3, messages: [user('word '.repeat(8000))] })).kind).toBe('overflow');
  expect([server.requests.length, gateway.contextWindow(model)]).toEqual([1, window]);
});

test('an empty reply to a full window is an overflow', async () => {
  const { fail } = await setUp(() => stream(), { contextWindow: 1000 });
  expect((await fail({ messages: [user('word '.repeat(1000))] })).kind).toBe('overflow');
});

test('an error is one short line, with no key and nothing for a terminal to act on', async () => {
  const { fail, progress } = await setUp(() => says(500, `Key ${KEY}\n\u001b[2J\u0007is bad ${'x'.repeat(100_000)}`));
  const { message } = await fail({ tries: 2 });
  expect(message.length).toBeLessThan(500);
  expect(message + JSON.stringify(progress)).not.toMatch(new RegExp(`${KEY}|\\p{Cc}`, 'u'));
});

test('a web page is a wrong address', async () => {
  const server = await serveRaw((_, response) =>
    response.setHeader('content-type', 'text/html').end('<html>Chat</html>'),
  );
  const { fail } = await connect(server.url);
  expect((await fail({ tries: 3 })).message).toMatch(/web page\. Check OPENAI_BASE_URL/);
});
