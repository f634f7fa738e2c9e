// A scripted chat-completions server on loopback. Like a real provider, it refuses a malformed history.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { findHistoryFault, textOf } from './history.ts';

/** A reply that makes these calls, each `[name, arguments]`. */
export const calls = (...list) => ({ calls: list });
export const call = (name, args) => calls([name, args]);

/** A reply that never comes. */
export const HANG = { events: [': thinking\n\n'], end: 'hang' };

/** An answer long enough for the summary floor. */
export const report = (finding) => `${finding}\n${'The evidence for this follows, file by file. '.repeat(6)}`;

/** One streamed event, for scripts that spell out the wire. */
export const delta = (fields, finishReason = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason: finishReason }],
});

/**
 * `script(request)` returns, or promises, one of:
 * a string; `{text, calls, usage}`; `{status, body, headers}`;
 * `{events, end}`, where an event is an object or raw text, and `end` is `cut`, `hang` or left out.
 * A request's `name` is the first `<<name>>` in its user messages, and `step` counts the replies in its history.
 */
export async function serveModel(script, { models } = {}) {
  const requests = [];
  const faults = [];
  let callCount = 0;

  const eventsOf = ({ text = '', calls: list = [], usage = { prompt_tokens: 100, completion_tokens: 10 } }) => [
    delta({ role: 'assistant', content: text }),
    ...list.map(([name, args], index) => {
      const json = typeof args === 'string' ? args : JSON.stringify(args);
      return delta({
        tool_calls: [{ index, id: `c${++callCount}`, type: 'function', function: { name, arguments: json } }],
      });
    }),
    delta({}, list.length ? 'tool_calls' : 'stop'),
    { choices: [], usage },
  ];

  async function replyTo(incoming, response) {
    if (models && incoming.url.endsWith('/models')) return { status: 200, body: { data: models } };
    if (!incoming.url.endsWith('/chat/completions'))
      return { status: 404, body: { error: { message: 'No such path.' } } };
    const request = describe(await buffer(incoming), incoming.headers);
    requests.push(request);
    response.on('close', () => {
      request.closed = true;
    });
    const fault = findHistoryFault(request.messages);
    if (!fault) return script(request);
    faults.push(fault);
    return { status: 400, body: { error: { message: fault } } };
  }

  function send(response, reply) {
    if (reply.status) {
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      return response.end(JSON.stringify(reply.body ?? {}));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const events = reply.events ?? eventsOf(typeof reply === 'string' ? { text: reply } : reply);
    response.write(
      events.map((event) => (typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`)).join(''),
    );
    if (reply.end !== 'hang') response.end(reply.end === 'cut' ? '' : 'data: [DONE]\n\n');
  }

  const server = createServer((incoming, response) => {
    replyTo(incoming, response)
      .then((reply) => send(response, reply))
      .catch((error) => {
        // A client that is killed while it sends is no fault of the script's.
        if (incoming.complete) faults.push(`the script failed: ${error.stack}`);
        response.destroy();
      });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
    if (faults.length) throw new Error(`The model server refused a request: ${faults[0]}`);
  });

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    from: (name) => requests.filter((request) => request.name === name),
  };
}

function describe(raw, headers) {
  const body = JSON.parse(raw);
  const texts = (role) => body.messages.filter((message) => message.role === role).map(textOf);
  return {
    body,
    headers,
    bytes: raw.length,
    closed: false,
    messages: body.messages,
    name: /<<(.+?)>>/.exec(texts('user').join('\n'))?.[1],
    step: texts('assistant').length,
    system: texts('system')[0],
    results: texts('tool'),
    last: textOf(body.messages.at(-1)),
    text: body.messages.map(textOf).join('\n'),
    tools: Object.fromEntries((body.tools ?? []).map((tool) => [tool.function.name, tool.function])),
  };
}
