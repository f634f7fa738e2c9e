import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { openAgentd } from './pane.ts';

const HOOK = '[[hooks]]\nevent = "Stop"\ncommand = "echo from-the-hook"';

test('plugin add and trust show what would run, and go ahead only on a yes', async () => {
  const world = await createConnectedWorld();
  world.write('../guard/hooks.toml', HOOK);
  world.write('.agentd/hooks.toml', HOOK);
  async function answer(args, ...keys) {
    const pane = openAgentd(world, args, { columns: 200 });
    await pane.waitFor(/from-the-hook[^]*\[y\/N]/);
    pane.press(...keys);
    return pane.waitFor(/exit \d/);
  }
  const add = ['plugin', 'add', '../guard'];
  const declined = /\nNothing was changed\.\nexit 1 restored/;

  expect(await answer(add, 'Enter')).toMatch(declined);
  expect(await answer(add, 'y', 'Enter')).toContain('Added guard.\nexit 0 restored');
  expect(await answer(['trust'], 'C-c')).toMatch(declined);
  expect(await answer(['trust'], 'y', 'Enter')).toContain('until these files change.\nexit 0 restored');
});
