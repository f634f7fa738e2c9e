// A small agent that speaks the Agent Client Protocol. It has no model: it plays the script that a prompt holds between
// two @@, which has a list of steps for this prompt and for each later one. Its argument is code to run as it starts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

const folder = join(process.env.HOME, '.toy');
const answers = new Map();
let session;
let isCancelled = false;
let count = 0;

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId: session.id, update: { sessionUpdate, ...fields } } });
const say = (words, kind = 'agent_message_chunk') => update(kind, { content: { type: 'text', text: words } });
const save = () => fs.writeFileSync(join(folder, `${session.id}.json`), JSON.stringify(session));
const failure = (code, message) => Object.assign(new Error(message), { code });

async function call(fields, asks, act) {
  const toolCallId = `call${++count}`;
  update('tool_call', { toolCallId, title: 'Preparing', kind: fields.kind, rawInput: {}, status: 'pending' });
  update('tool_call_update', { toolCallId, ...fields });
  if (asks) {
    const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ optionId: kind, name: kind, kind }));
    const params = { sessionId: session.id, toolCall: { toolCallId }, options };
    send({ id: toolCallId, method: 'session/request_permission', params });
    const { outcome } = await new Promise((settle) => answers.set(toolCallId, settle));
    if (outcome.optionId !== 'allow_once') return update('tool_call_update', { toolCallId, status: 'failed' });
  }
  const { output, isError } = await act();
  const content = [{ type: 'content', content: { type: 'text', text: output } }];
  update('tool_call_update', { toolCallId, status: isError ? 'failed' : 'completed', content });
}

const STEPS = {
  say: (words) => [words].flat().forEach((part) => say(part)),
  think: (words) => say(words, 'agent_thought_chunk'),
  tell: (field) => say(JSON.stringify(session[field])),
  plan: (entries) => update('plan', { entries: entries.map(([content, status]) => ({ content, status })) }),
  cost: (amount) => update('usage_update', { used: 1234, size: 9999, cost: { amount, currency: 'USD' } }),
  together: (steps) => Promise.all(steps.map(play)),
  // oxlint-disable-next-line no-eval
  js: (code) => eval(code),
  sh: (command, { asks }) =>
    call({ kind: 'execute', title: command, rawInput: { command } }, asks, async () => {
      const child = spawn('bash', ['-c', `exec 2>&1; ${command}`], { stdio: ['ignore', 'pipe', 'ignore'] });
      const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
      return { output, isError: code !== 0 };
    }),
  write([name, newText], { asks }) {
    const path = resolve(name);
    const oldText = fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : null;
    const fields = { kind: 'edit', title: `Write ${name}`, content: [{ type: 'diff', path, oldText, newText }] };
    return call(fields, asks, () => (fs.writeFileSync(path, newText), { output: 'Written.' }));
  },
};

function play(step) {
  const [[name, value]] = Object.entries(step);
  return STEPS[name](value, step);
}

const METHODS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  'session/new'() {
    fs.mkdirSync(folder, { recursive: true });
    session = { id: crypto.randomUUID(), heard: [], script: [], model: 'small' };
    const options = [{ value: 'small' }, { value: 'large' }];
    return { sessionId: session.id, configOptions: [{ id: 'brain', category: 'model', type: 'select', options }] };
  },
  'session/load'({ sessionId }) {
    session = JSON.parse(fs.readFileSync(join(folder, `${sessionId}.json`), 'utf8'));
    say('A REPLAY');
    return {};
  },
  'session/set_config_option': ({ value }) => ((session.model = value), {}),
  'session/cancel': () => (isCancelled = true),
  async 'session/prompt'({ prompt: [{ text: prompt }] }) {
    // A reminder repeats the script that it is already playing.
    const script = [...prompt.replace(/You were interrupted[^]*\n\n/, '').matchAll(/@@(.*?)@@/g)].at(-1)?.[1];
    if (script) session.script = JSON.parse(script);
    session.heard.push(prompt.replace(/ ?@@.*?@@/g, ''));
    const steps = session.script.shift() ?? [];
    save();
    isCancelled = false;
    for (const step of steps) {
      if (step.untilCancelled) while (!isCancelled) await new Promise((wake) => setTimeout(wake, 5));
      else await play(step);
      if (isCancelled) return { stopReason: 'cancelled' };
    }
    return {
      stopReason: 'end_turn',
      usage: { inputTokens: 70, cachedReadTokens: 30, outputTokens: 10, totalTokens: 110 },
    };
  },
};

STEPS.js(process.argv[2] ?? '');
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return answers.get(id)(result);
  try {
    if (!METHODS[method]) throw failure(-32601, 'Method not found');
    const answer = await METHODS[method](params);
    if (id !== undefined) send({ id, result: answer });
  } catch ({ code, message }) {
    send({ id, error: { code: Number(code) || -32603, message } });
  }
});
