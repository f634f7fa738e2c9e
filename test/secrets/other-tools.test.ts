import { expect, test } from 'vitest';
import { createMcpWorld, fickle } from '../mcp-client/support.ts';
import { serve } from '../support/serve.ts';
import { PASSWORD, plain } from './made-up.ts';

test('a hook keeps its variables, what it, a page and an MCP server say is masked, and a server is sent no mask', async () => {
  const world = await createMcpWorld();
  world.env.A_TOKEN = PASSWORD;
  const lines = `${PASSWORD}\n`.repeat(3000);
  world.write('long.txt', lines);
  const host = await serve((_, response) => response.setHeader('content-type', 'text/plain').end(lines));
  const hooks = [{ event: 'PreToolUse', matcher: 'Glob', command: 'echo "not with $A_TOKEN." >&2; exit 2' }];
  world.servers({ fickle: fickle('none') }, { hooks, web: { allow_private: [host] } });
  const shell = (command) => ['mcp__fickle__shell', { command }];
  const steps = [['Glob', { pattern: '*' }], shell(`cat ${world.path('long.txt')}`), shell('echo [masked:0123abcd]')];
  const [blocked, long, refused, page] = (await world.act([[...steps, ['FetchURL', { url: `http://${host}/` }]]]))
    .results;
  expect(plain(blocked)).toContain('not with #.');
  expect(plain(world.read(/the whole text is in (.*)\]/.exec(long)[1]))).toBe('#\n'.repeat(3000));
  expect(plain(world.read(/all of it is in (.*)\.\]/.exec(page)[1]))).toContain('#\n'.repeat(2999));
  expect(refused).toContain('only stands for a secret');
});
