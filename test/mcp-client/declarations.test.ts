import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { byOfferedName, serverPrefix } from '../../daemon/features/mcp/names.ts';
import { isAbout } from '../../daemon/policy/rules.ts';
import { createMcpWorld, FICKLE, fickle } from './support.ts';

const place = (server) => [`mcp__${server}__place`, {}];

test("a project's servers start only while it is trusted, and a plugin's know their folder", async () => {
  const world = await createMcpWorld();
  const entry = (...args) => ({ command: process.execPath, args: [FICKLE, 'fine', ...args] });
  const mcpServers = {
    'my.db': { ...entry('${WHO}', '${NOBODY:-anyone}'), env: { LOG: 'log' }, trust_read_only_hints: true },
    mine: entry('project'),
    old: { type: 'sse', url: 'http://127.0.0.1/sse' },
    wrong: { command: 'x', args: 'y' },
  };
  world.env.WHO = 'me';
  world.write('.mcp.json', `\uFEFF// ours\r\n${JSON.stringify({ mcpServers })}`);
  const plugin = join(world.env.AGENTD_HOME, 'plugins', 'kit');
  world.write(
    join(plugin, '.mcp.json'),
    JSON.stringify({ kit: entry('${CLAUDE_PLUGIN_ROOT}', '${AGENTD_PLUGIN_ROOT}') }),
  );
  world.write(join(plugin, '../torn/.mcp.json'), '{"mcpServers": {');
  world.servers({ mine: fickle('fine') });

  const before = await world.act([place('kit')]);
  expect(JSON.parse(before.results[0])).toMatchObject({ cwd: plugin, args: [plugin, plugin] });
  expect(before.notes).toMatch(/torn\/.mcp.json is left out[^]*not trusted. To allow them: agentd trust/);
  expect(world.exists('log')).toBe(false);
  await world.request('resume', { caller: world.caller, id: before.id, prompt: 'More.' });
  expect((await world.request('wait', { id: before.id })).notes.join()).not.toContain('agentd trust');

  const { digest } = await world.request('trust', { caller: world.caller });
  await world.request('trust', { caller: world.caller, grant: digest });
  const { results, notes } = await world.act([place('my_db'), place('mine')]);
  expect(results.map((text) => JSON.parse(text))).toMatchObject([
    { cwd: world.cwd, args: ['me', 'anyone'] },
    { cwd: world.env.HOME, args: [] },
  ]);
  expect(notes).toMatch(/"old".*"stdio" or "http"/);
  expect(notes).toMatch(/"wrong".*args must be a list/);
  expect((await world.act([place('my_db')], { plan: true })).results[0]).toContain('In plan mode');

  world.write('.mcp.json', JSON.stringify({ mcpServers }));
  const changed = await world.act([]);
  expect(changed.offered.join()).not.toContain('my_db');
  expect(changed.notes).toContain('has changed since you trusted it');
});

test('names are valid and distinct, and a rule on a server covers its tools and no others', () => {
  const name = fc.string({ unit: fc.constantFrom('a', 'b', '_', '.', ' ', 'é', 'x'.repeat(30)), maxLength: 5 });
  const property = fc.property(name, name, fc.uniqueArray(name), (server, other, tools) => {
    const named = byOfferedName(
      server,
      tools.map((tool) => ({ name: tool })),
    );
    expect(named.size).toBe(tools.length);
    for (const offered of named.keys()) {
      expect(offered).toMatch(/^[\w-]{1,64}$/);
      expect(isAbout({ tool: serverPrefix(server) }, offered)).toBe(true);
      expect(isAbout({ tool: serverPrefix(other) }, offered)).toBe(serverPrefix(other) === serverPrefix(server));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
