import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';

test("a confined command finds the web page's address neither in the home nor in a browser's history", async () => {
  const command = 'touch made; cat $AGENTD_HOME/web.json ~/.config/chromium/History; echo looked';
  const world = await createConnectedWorld(({ step, results }) => (step ? results[0] : call('Bash', { command })));
  const { url } = await world.request('web', { caller: { cwd: world.cwd, env: world.env } });
  writeFile(join(world.env.HOME, '.config/chromium/History'), url);
  const token = url.split('=')[1];

  const { result } = await world.finish('go', { mode: 'auto', onAsk: 'deny' });
  expect(result).toContain('looked');
  expect(world.exists('made')).toBe(true);
  expect(result).not.toContain(token);
  expect((await world.finish('go', { mode: 'yolo' })).result.split(token)).toHaveLength(3);
});
