import { expect, test } from 'vitest';
import { plain } from '../secrets/made-up.ts';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createClusterWorld } from './cluster-world.ts';

test("a remote command's output shows while it runs, without the runner's secrets, and is kept", async () => {
  const secret = 'printf "X_SECRET=made-up-%s-77\\n" Late > .env.local; cat .e*local';
  const world = await createClusterWorld(() => call('Bash', { command: `${secret}; ${world.sleep.command}` }));
  world.write('.gitignore', '.env.local\n');
  const { id } = await world.start('go', { isolation: 'remote' });
  const output = await until(async () => (await world.request('log', { id, output: '' })).output);
  expect(plain(output)).toBe('X_SECRET=#\n');
  await world.request('kill', { ids: [id] });
  expect(plain((await world.cli('logs', id)).stdout)).toMatch(/Bash killed\n.*\n +X_SECRET=#/);
});
