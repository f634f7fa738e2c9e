import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { AgentMap } from '../../shared/view/agents.ts';
import { declaration, script, withToy } from '../external/support.ts';
import { GITHUB, PASSWORD, plain } from '../secrets/made-up.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';

/** An agent runs `world.command` once, and then answers. */
async function createCommandWorld(config) {
  const reply = ({ step }) => (step === 0 && world.command ? call('Bash', { command: world.command }) : 'Done.');
  const world = withToy(await createConnectedWorld(reply, { config }));
  const outputOf = async (id) => plain((await world.request('log', { id, output: '' })).output);
  return Object.assign(world, { shows: (id, text) => until(async () => (await outputOf(id)).includes(text)) });
}

async function watch(world) {
  const client = await connect(world.env);
  onTestFinished(client.close);
  const [agents, texts] = [new AgentMap(), []];
  client.listen({
    event({ agentId, event }) {
      agents.apply(agentId, event);
      if (event.type === 'output') texts.push(event.text);
    },
    reset() {},
  });
  await client.request('watch', {});
  return { agents, texts };
}

const after = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

test('a running command shows masked, to a late client too, and a kill keeps that for the model', async () => {
  const world = await createCommandWorld();
  world.write('.env', `API_TOKEN=${PASSWORD}\n`);
  const halves = (secret, name) =>
    `printf '${name} ${secret.slice(0, 11)}'; ${after(name)}; echo '${secret.slice(11)}'`;
  const steps = [
    "seq 20000; printf '10%%\\r100%%\\n'",
    halves(PASSWORD, 'known'),
    halves(GITHUB, 'shaped'),
    'echo X_SECRET=made-up-Late-77 > .env.local; echo "new $(cut -d= -f2 .env.local)"',
  ];
  world.write('noisy.sh', steps.join('\n'));
  world.command = `sh noisy.sh; ${world.sleep.command}`;
  const early = await watch(world);
  const { id } = await world.start('go');
  const following = world.cli('logs', '-f', id);
  let followed = '';
  following.stdout.on('data', (text) => (followed += text));
  for (const name of ['known', 'shaped']) {
    await world.shows(id, name);
    world.write(name, '');
  }
  const end = '20000\n100%\nknown #\nshaped #\nnew #\n';
  await world.shows(id, end);
  const { agents } = await watch(world);
  expect(plain(agents.outputOf(id))).toBe(`19995\n19996\n19997\n19998\n19999\n${end}`);
  expect(plain((await world.cli('logs', id)).stdout)).toMatch(/│ shaped #\n +│ new #$/);
  await until(() => followed.includes('│ new'));

  await world.request('kill', { ids: [id] });
  expect(early.texts.join()).not.toMatch(/made-up|ghp_/);
  expect((await following).stdout.match(/│ known/g)).toHaveLength(1);
  expect(plain((await following).stdout)).toMatch(/← Bash killed\n[^]* new #\n.*interrupted \(user\)/);
  await world.resume({ id }, 'go on');
  expect(plain(world.model.requests.at(-1).results[0])).toContain(`${end}This call was interrupted`);
});

test("a check, a set-up command and a workflow's command show their output, and keep it when stopped", async () => {
  const world = await createCommandWorld();
  const command = (word) => `echo ${word}-$((6 * 7)); ${world.sleep.command}`;
  async function stopsWith(id, word) {
    await world.shows(id, `${word}-42`);
    await world.request('kill', { ids: [id] });
    expect((await world.cli('logs', id)).stdout).toMatch(new RegExp(`← interrupted .*\n +${word}-42`));
  }

  const { id } = await world.start('go', { verify: command('check') });
  await stopsWith(id, 'check');
  await world.resume({ id }, 'What held it up?', { verify: false });
  expect(world.model.requests.at(-1).text).toContain('check-42');

  const text = `await sh(${JSON.stringify(command('step'))})`;
  await world.request('workflow', {
    caller: world.caller,
    script: { text, source: 'f.js' },
    options: { mode: 'yolo' },
  });
  await stopsWith((await until(async () => (await world.records()).find(({ kind }) => kind === 'shell'))).id, 'step');

  world.configure(`[worktrees]\nsetup = ${JSON.stringify(command('setup'))}`);
  world.command = 'true';
  await stopsWith((await world.start('go', { worktree: true })).id, 'setup');
});

test('so does a command of an external agent that reports its output', async () => {
  const world = await createCommandWorld(declaration());
  const prints = (data) => ({
    js: `update('tool_call_update', ${JSON.stringify({ toolCallId: 'c', _meta: { terminal_output_delta: { data } } })})`,
  });
  const begins = { js: "update('tool_call', { toolCallId: 'c', kind: 'execute', rawInput: { command: 'make' } })" };
  const steps = [begins, prints(`built ${GITHUB.slice(0, 9)}`), prints(`${GITHUB.slice(9)}\n`), { untilCancelled: 1 }];
  const record = await world.start(script(steps), { type: 'toy' });
  await world.shows(record.id, 'built #\n');
  await world.request('kill', { ids: [record.id] });
  expect(plain((await world.results(record))[0])).toContain('built #\nThis call was interrupted');
});

test('a running hook shows as one', async () => {
  const world = await createCommandWorld(`[[hooks]]\nevent = "Stop"\ncommand = "${after('go')}"`);
  const { id } = await world.start('go');
  const { detail } = await until(async () => (await world.records()).find(({ activity }) => activity === 'hook'));
  expect(detail).toMatch(/^Stop: until/);
  world.write('go', '');
  expect((await world.ended({ id })).status).toBe('completed');
});
