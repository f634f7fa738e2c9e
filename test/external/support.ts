import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { writeFile } from '../support/scratch.ts';
import { until } from '../support/world.ts';

/** What agent.mjs plays: a list of steps for each prompt. */
export const script = (...prompts) => `@@${JSON.stringify(prompts)}@@`;

export const DONE = { say: 'Done.' };

/** Declares agent.mjs. `start` is code that it runs first. */
export const declaration = (name = 'toy', more = '', start = '') => `[external.${name}]
command = ${JSON.stringify(process.execPath)}
args = ["~/agent.mjs", ${JSON.stringify(start)}]
state = ["~/.toy"]
${more}
`;

export function withToy(world, defaults = {}) {
  writeFile(join(world.env.HOME, 'agent.mjs'), readFileSync(packagePath('test/external/agent.mjs'), 'utf8'));
  const caller = { cwd: world.cwd, env: world.env };
  const begin = (prompts, options = {}) =>
    world.start(`The task. ${script(...prompts)}`, { type: 'toy', ...defaults, ...options });
  const ended = ({ id }) => world.request('wait', { id });
  const journal = async ({ id }) => (await world.request('log', { id })).events;
  return {
    ...world,
    caller,
    begin,
    ended,
    journal,
    play: async (prompts, options = {}) => ended(await begin(prompts, options)),
    resume: async ({ id }, prompt, options = {}) =>
      ended(await world.request('resume', { id, prompt, caller, options })),
    results: async (record) =>
      (await journal(record)).flatMap(({ type, message }) => (type === 'message.tool' ? message.content.trim() : [])),
    asked: () => until(async () => (await world.request('approvals', {})).requests[0]),
    decide: ({ id }, decision) => world.request('decide', { id, decision }),
  };
}

/** It has no model, unless it is given a script for one. */
export const createToyWorld = async ({ config = declaration(), model, ...defaults }: Record<string, never> = {}) =>
  withToy(await createConnectedWorld(model, { config }), defaults);
