import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, report } from '../support/model-server.ts';
import { freePort, serve } from '../support/serve.ts';
import { delegate, relay } from '../support/world.ts';

const script = (request) => {
  if (request.name === 'root') return relay(request, delegate('child'));
  return request.step === 0 ? calls(['Read', { path: 'notes.txt' }], ['Invented', {}]) : report('found');
};

/** The length-delimited values of one field of a protobuf message. */
function fields(bytes, wanted) {
  let at = 0;
  const varint = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint());
  const values = [];
  while (at < bytes.length) {
    const tag = varint();
    const number = tag & 5 ? 0 : varint();
    const size = { 0: 0, 1: 8, 2: number, 5: 4 }[tag & 7];
    if (tag >> 3 === wanted) values.push(bytes.subarray(at, at + size));
    at += size;
  }
  return values;
}

test('traces hold a span for each agent, request and call, nested as they ran, and none of their text', async () => {
  const bodies = [];
  const collector = await serve(async (request, response) => {
    bodies.push({ url: request.url, team: request.headers['x-team'], bytes: await buffer(request) });
    response.end();
  });
  const world = await createConnectedWorld(script);
  await world.finish('<<root>>');
  world.configure(`[telemetry]\notlp_endpoint = "http://${collector}"\notlp_headers = { x-team = "tools" }`);
  await world.finish('<<root>>');
  await world.cli('stop');

  const spans = [1, 2, 2]
    .reduce(
      (messages, field) => messages.flatMap((message) => fields(message, field)),
      bodies.map(({ bytes }) => bytes),
    )
    .map((span) => ({
      id: fields(span, 2)[0].toString('hex'),
      parent: fields(span, 4)[0]?.toString('hex'),
      name: `${fields(span, 5)[0]}`,
    }));
  const pathOf = ({ name, parent }) => (parent ? `${pathOf(spans.find(({ id }) => id === parent))} > ${name}` : name);
  const child = 'invoke_agent agent > execute_tool Agent > invoke_agent coder';
  expect(spans.map(pathOf).toSorted((a, b) => a.localeCompare(b))).toEqual([
    'invoke_agent agent',
    'invoke_agent agent > chat scripted',
    'invoke_agent agent > chat scripted',
    'invoke_agent agent > execute_tool Agent',
    child,
    `${child} > chat scripted`,
    `${child} > chat scripted`,
    `${child} > execute_tool other`,
    `${child} > execute_tool Read`,
  ]);
  expect(bodies[0]).toMatchObject({ url: '/v1/traces', team: 'tools' });
  expect(bodies.map(({ bytes }) => bytes).join()).not.toMatch(/walnut|notes\.txt|<<root>>/);
});

test('metrics count what ran, and go when they are switched off; a dead collector harms no run', async () => {
  const [port, deadPort] = [await freePort(), await freePort()];
  const config = `[telemetry]\nprometheus = "127.0.0.1:${port}"\notlp_endpoint = "http://127.0.0.1:${deadPort}"`;
  const world = await createConnectedWorld(script, { config });
  expect((await world.finish('<<root>>')).status).toBe('completed');
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  expect((await scrape()).split('\n')).toEqual(
    expect.arrayContaining([
      'agentd_tokens_total{model="scripted",kind="input"} 400',
      'agentd_request_duration_seconds_count{model="scripted",outcome="ok"} 4',
      'agentd_turn_duration_seconds_count{type="coder",outcome="ok"} 1',
      'agentd_tool_call_duration_seconds_count{tool="other",outcome="tool_error"} 1',
    ]),
  );

  world.configure('');
  await world.finish('<<root>>');
  await expect(scrape()).rejects.toThrow('fetch failed');
});
