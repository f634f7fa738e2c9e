import { expect, test } from 'vitest';
import { serve } from '../support/serve.ts';
import { createSandboxed } from './played.ts';

const PACKETS = `awk '/lo:/ { print "packets", $3 }' /proc/net/dev`;

test("an agent's network shows nothing of an earlier agent's, and obeys its own rules", async () => {
  const world = await createSandboxed();
  const local = await serve((_, response) => response.end('HELLO'));
  Object.assign(world.children, {
    quiet: [PACKETS],
    reader: ['echo "proxy ${http_proxy:-none}"'],
    talker: [PACKETS, `: 2>/dev/null </dev/tcp/127.0.0.1/9; exec 3<>/dev/tcp/${local.replace(':', '/')}; cat <&3`],
    last: [PACKETS],
  });
  const delegate = (name, type = 'coder') => [
    'Agent',
    { prompt: `<<${name}>>`, description: name, subagent_type: type },
  ];
  await world.play([delegate('quiet'), delegate('reader', 'explore'), delegate('talker'), delegate('last')]);
  expect(world.resultsOf('reader')).toEqual(['proxy none\n']);
  expect(world.resultsOf('talker')).toEqual([
    'packets 0\n',
    expect.stringContaining(`refused a connection to ${local}`),
  ]);
  expect(world.resultsOf('last')).toEqual(['packets 0\n']);
});

test('a command cannot change the settings of a network, even as root', async () => {
  const world = await createSandboxed();
  await world.play(['cd /proc/sys/net/ipv4 && if [ -w ip_default_ttl ]; then echo open; else echo closed; fi']);
  expect(world.resultsOf('root')).toEqual(['closed\n']);
});
