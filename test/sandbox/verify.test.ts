import { expect, test } from 'vitest';
import { createSandboxed } from './played.ts';
import { IN_SANDBOX } from './support.ts';

test("the user's check is confined like the agent's commands, and leaves nothing running", async () => {
  const world = await createSandboxed();
  const verify = `${IN_SANDBOX}; touch "$HOME/.profile"; touch made; setsid ${world.sleep.command} & test -e made`;

  const reader = await world.play([], { verify, verifyTries: 1, type: 'explore' });
  expect([reader.reason, world.exists('made')]).toEqual(['verify', false]);

  const writer = await world.play([], { verify, mode: 'manual' });
  expect(writer.verified).toMatchObject({ passed: true, tries: 1 });
  expect([world.exists('made'), world.exists('../user/.profile'), world.sleep.pids()]).toEqual([true, false, []]);
});
