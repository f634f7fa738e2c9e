import { sh } from '../permissions/stage.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, report } from '../support/model-server.ts';

/** A step is a command, a call, or a function that acts as the user and then gives one of those. Subagents play `children`. */
export async function createSandboxed(options) {
  const children = {};
  let steps = [];
  const world = await createConnectedWorld(async (request) => {
    const step = (children[request.name] ?? steps)[request.step];
    const next = typeof step === 'function' ? await step(request) : step;
    return next ? calls(typeof next === 'string' ? sh(next) : next) : report('done');
  }, options);
  const begin = (list, options) => {
    steps = list;
    return world.start('<<root>>', { mode: 'auto', onAsk: 'deny', ...options });
  };
  const play = async (list, options) => world.request('wait', { id: (await begin(list, options)).id });
  const merge = (id) => world.request('merge', { id, caller: { cwd: world.cwd, env: world.env } });
  return { ...world, children, begin, play, merge, spy: (name) => `touch ${world.root}/ran-${name}` };
}
