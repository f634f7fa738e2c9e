import { expect, test } from 'vitest';
import { API_KEY, until } from '../support/world.ts';
import { everything, serveEverything, serveNewestRevision } from './reference-servers.ts';
import { createMcpWorld } from './support.ts';

const echo = ['mcp__ref__echo', { message: 'hello' }];

test('the reference server over stdio and HTTP', async () => {
  const world = await createMcpWorld();
  await checkToolsTypesAndPermissions(world);
  await checkHttpAcrossRestarts(world);
});

async function checkToolsTypesAndPermissions(world) {
  Object.assign(world.env, { MINE: 'for the server', UNRELATED: 'not for it' });
  const ref = everything({ env: { GIVEN: '${MINE}' } });
  world.servers({ ref });

  const { request, results, offered } = await world.act([
    echo,
    ['mcp__ref__get-sum', { a: 'two' }],
    ['mcp__ref__get-env', {}],
    ['mcp__ref__get-tiny-image', {}],
    ['mcp__ref__get-resource-reference', {}],
  ]);
  expect(request.tools['mcp__ref__get-sum'].parameters.required).toEqual(['a', 'b']);
  expect(results[0]).toBe('Echo: hello');
  expect(results[1]).toMatch(/validation/i);
  expect(JSON.parse(results[2]).GIVEN).toBe('for the server');
  expect(results[2]).not.toMatch(new RegExp(`${API_KEY}|UNRELATED`));
  expect(results[3]).toContain('cannot see images');
  expect(results[4]).toContain('This is a plaintext resource');

  world.servers({ ref }, { models: { scripted: { vision: true } } });
  const seen = await world.act([['mcp__ref__get-tiny-image', {}]]);
  expect(JSON.stringify(seen.request.messages.at(-1))).toContain('data:image/png;base64,iVBOR');

  const types = {
    whole: 'mcpServers: [ref, missing]\ndisallowedTools: mcp__ref__get-*',
    part: 'mcpServers: [ref]\ntools: Read, Write, mcp__ref__echo',
    reader: 'extend: explore\nmcpServers: [ref]',
  };
  for (const [name, keys] of Object.entries(types))
    world.write(`.agentd/agents/${name}.md`, `---\ndescription: x\n${keys}\n---\nWork.`);
  expect((await world.act([], { type: 'coder' })).offered).toEqual([]);
  const whole = await world.act([], { type: 'whole' });
  expect(whole.offered).toEqual(offered.filter((name) => !name.includes('__get-')));
  expect(whole.notes).toContain('"missing", which is not configured');
  expect((await world.act([], { type: 'part' })).offered).toEqual(['mcp__ref__echo']);

  // The server calls echo read-only, which counts for nothing yet.
  const auto = { mode: 'auto', onAsk: 'deny' };
  const answer = async (options) => (await world.act([echo], options)).results[0];
  expect(await answer(auto)).toContain('needs approval');
  expect(await answer({ ...auto, allow: ['mcp__ref'] })).toBe('Echo: hello');
  expect(await answer({ deny: ['mcp__ref'] })).toContain('forbids');
  expect(await answer({ plan: true })).toContain('In plan mode');
  expect(await answer({ type: 'reader' })).toContain('no tool named');
  await expect(answer({ deny: ['mcp__ref__echo(hello)'] })).rejects.toThrow('takes no pattern');

  world.servers({ ref: { ...ref, trust_read_only_hints: true } });
  expect(await answer({ ...auto, plan: true })).toBe('Echo: hello');
  const reader = await world.act([echo], { type: 'reader' });
  expect(reader.results).toEqual(['Echo: hello']);
  expect(offered).toContain('mcp__ref__toggle-simulated-logging');
  expect(reader.offered).not.toContain('mcp__ref__toggle-simulated-logging');

  world.servers({ ref: { ...ref, read_only_tools: ['get-s*'] } }, { disabled_tools: ['mcp__ref__get-st*'] });
  expect((await world.act([], { type: 'reader' })).offered).toEqual(['mcp__ref__get-sum']);
  const { stdout } = await world.cli('mcp', 'list');
  expect(stdout).toMatch(/^ref {2}ready[^]*mcp__ref__echo +claims read-only[^]*mcp__ref__get-sum +read-only/);
}

async function checkHttpAcrossRestarts(world) {
  const first = await serveEverything();
  world.servers({ ref: { url: first.url } });
  expect((await world.act([echo])).results).toEqual(['Echo: hello']);

  let posts = 0;
  first.log.on('data', (text) => (posts += String(text).split('POST').length - 1));
  const long = world.act([['mcp__ref__trigger-long-running-operation', { duration: 100, steps: 1 }], echo]);
  await until(() => posts > 0);
  await first.stop();
  const { status, results } = await long;
  expect(status).toBe('completed');
  expect(results[0]).toMatch(/^The MCP server "ref" failed/);
  expect(results[1]).toContain('cannot be reached');

  const second = await serveEverything(first.port);
  expect((await world.act([echo])).results).toEqual(['Echo: hello']);
  await second.stop();
  expect((await world.states()).ref).toMatchObject({
    state: 'failed',
    detail: expect.stringContaining('ECONNREFUSED'),
  });

  world.servers({ ref: { url: await serveNewestRevision() } });
  expect((await world.act([echo])).results).toEqual(['hello']);
}
