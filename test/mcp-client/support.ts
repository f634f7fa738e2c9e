import { stringify } from 'smol-toml';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls } from '../support/model-server.ts';

export const FICKLE = packagePath('test/mcp-client/fickle-server.mjs');

export const fickle = (habit, more) => ({ command: process.execPath, args: [FICKLE, habit], ...more });

/** A world whose agents make the calls that they are given, a reply for each. */
export async function createMcpWorld(options) {
  const plans = [];
  const world = await createConnectedWorld(({ name, step }) => {
    const next = plans[Number(name)]?.[step];
    return next ? calls(...(Array.isArray(next[0]) ? next : [next])) : 'Done. '.repeat(40);
  }, options);
  const prompt = (...steps) => `<<${plans.push(steps) - 1}>>`;
  const caller = { cwd: world.cwd, env: world.env };
  return {
    ...world,
    caller,
    prompt,
    servers: (mcp, more) => world.configure(stringify({ ...more, mcp })),
    states: async () =>
      Object.fromEntries((await world.request('mcpServers', { caller })).servers.map((one) => [one.name, one])),
    async act(steps, options) {
      const text = prompt(...steps);
      const record = await world.finish(text, options);
      const request = world.model.from(text.slice(2, -2)).at(-1);
      const offered = Object.keys(request.tools).filter((name) => name.startsWith('mcp__'));
      return { ...record, request, offered, results: request.results, notes: record.notes.join('\n') };
    },
  };
}
