import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { serveMock } from '../../bench/external/mock.ts';
import { PATH } from '../../bench/external/packages.ts';
import { writeFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

/** Each start of a real agent takes seconds, and on a busy machine many more. */
export const SLOW = { timeout: 300_000 };

/**
 * A world with the agents on its `PATH`, and a mock model that nothing points at yet. agentd itself has no model.
 * `world.say(name, ...replies)` scripts the replies to the prompt `<<name>>`.
 */
export async function createBareWorld() {
  const scripts = new Map();
  const mock = await serveMock(({ name, step }) => scripts.get(name)?.[step] ?? `Done with ${name}.`);
  onTestFinished(() => mock.close());
  const world = await createWorld();
  world.env.PATH = PATH;
  return Object.assign(world, {
    mock,
    say: (name, ...replies) => scripts.set(name, replies),
    inHome: (path) => join(world.env.HOME, path),
  });
}

/** The same, with these programs set up to use the mock. */
export async function createWorldOf(...programs) {
  const world = await createBareWorld();
  const { url } = world.mock;
  for (const program of programs) {
    Object.assign(world.env, program.env(url));
    writeFile(world.inHome(program.settingsFile), program.settings(url));
  }
  // A preset takes the host from a variable, but cannot know what a settings file says.
  const needHost = programs.filter((program) => program.settings(url).includes(url));
  world.configure(needHost.map(({ name }) => `[external.${name}]\nhosts = ["${url}"]\n`).join(''));
  return world;
}
