import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { withChanges } from '../workspace/support.ts';

/** The latest thing that an agent was asked, without what agentd adds. */
export const promptOf = ({ messages }) =>
  messages
    .map(({ role, content }) => role === 'user' && content.replace(/\s*<agentd_note>[^]*?<\/agentd_note>\s*/g, ''))
    .findLast(Boolean);

/** An agent that is asked `$ COMMAND` runs it and answers with its output. Any other answers `did PROMPT`. */
function obey(request) {
  const [, command] = /^\$ (.*)/m.exec(promptOf(request)) ?? [];
  if (!command) return `did ${promptOf(request)}`;
  return request.messages.at(-1).role === 'tool' ? request.results.at(-1).trim() : call('Bash', { command });
}

/** `replies` has, by prompt, a reply or a function that gives one. `otherwise` gives the rest. */
export async function createWorkflowWorld(config = '', otherwise = obey, alter = null) {
  const replies = {};
  const reply = async (request, own = replies[promptOf(request)]) =>
    (typeof own === 'function' ? await own(request) : own) ?? otherwise(request);
  const world = withChanges(await createConnectedWorld((request) => reply(request), { config, alter }));
  const caller = { cwd: world.cwd, env: world.env };
  const scriptOf = (text) => text && { text, source: 'flow.js' };
  const wait = ({ id }) => world.request('wait', { id });
  const begin = (text, { args, ...options } = {}) =>
    world.request('workflow', { caller, script: scriptOf(text), args, options: { mode: 'yolo', ...options } });
  const reopen = (id, { script, args, retry, ...options } = {}) =>
    world.request('resume', { id, caller, script: scriptOf(script), args, retry, options });
  return {
    ...world,
    replies,
    begin,
    reopen,
    wait,
    flow: async (text, options) => wait(await begin(text, options)),
    resume: async (id, more) => wait(await reopen(id, more)),
    dryRun: (text, args) => world.request('dryRun', { caller, script: scriptOf(text), args }),
    kill: (id) => world.request('kill', { ids: [id] }),
    /** Every request's prompt, in order. */
    asked: () => world.model.requests.map(promptOf),
    question: () => until(async () => (await world.request('approvals', {})).requests[0]),
    answer: ({ id }, text) => world.request('decide', { id, decision: { verdict: 'answered', answers: [text] } }),
    logOf: async (id) => (await world.request('log', { id })).events.filter(({ type }) => type === 'script.logged'),
  };
}

export const REFUSAL = { status: 400, body: { error: { message: 'Not today.' } } };
