import { execaSync } from 'execa';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, report } from '../support/model-server.ts';

/** A string is a command. A function runs while the model "thinks", as a person would, and gives the reply. */
export const asReply = async (step, request) => {
  const reply = typeof step === 'function' ? await step(request) : step;
  return typeof reply === 'string' ? call('Bash', { command: reply }) : (reply ?? report('Done.'));
};

/** `plays` has the steps of each agent, by name. */
export async function createPlayWorld(plays, options) {
  const world = await createConnectedWorld((request) => asReply(plays[request.name]?.[request.step], request), options);
  const caller = { cwd: world.cwd, env: world.env };
  const about = (method) => (id, more) => world.request(method, { id, caller, ...more });
  return {
    ...world,
    undo: about('undo'),
    redo: about('redo'),
    resume: (id, prompt) => about('resume')(id, { prompt }).then(() => world.request('wait', { id })),
    changed: async (id, selection) =>
      (await about('diff')(id, selection)).patches.flatMap(({ files }) => files.map(({ path }) => path)),
    sh: (script) => execaSync('sh', ['-ec', script], { cwd: world.cwd, env: world.env, extendEnv: false }).stdout,
  };
}

/** A command that waits for a file which the test makes outside the workspace. */
export const waitFor = (name) => `until [ -e ../${name} ]; do sleep 0.02; done`;
