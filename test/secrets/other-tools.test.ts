import { expect, test } from 'vitest';
import { createMcpWorld, fickle } from '../mcp-client/support.ts';
import { PASSWORD, plain } from './made-up.ts';

test('a hook keeps its variables, what it and an MCP server say is masked, and a server is sent no mask', async () => {
  const world = await createMcpWorld();
  world.env.A_TOKEN = PASSWORD;
  world.write('long.txt', `${PASSWORD}\n`.repeat(3000));
  const hooks = [{ event: 'PreToolUse', matcher: 'Glob', command: 'echo "not with $A_TOKEN." >&2; exit 2' }];
  world.servers({ fickle: fickle('none') }, { hooks });
  const shell = (command) => ['mcp__fickle__shell', { command }];
  const steps = [['Glob', { pattern: '*' }], shell(`cat ${world.path('long.txt')}`), shell('echo [masked:0123abcd]')];
  const [blocked, long, refused] = (await world.act([steps])).results;
  expect(plain(blocked)).toContain('not with #.');
  expect(plain(world.read(/the whole text is in (.*)\]/.exec(long)[1]))).toBe('#\n'.repeat(3000));
  expect(refused).toContain('only stands for a secret');
});
