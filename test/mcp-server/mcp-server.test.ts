import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG, report } from '../support/model-server.ts';
import { BIN, delegate } from '../support/world.ts';

async function openHost({ cwd, env }, { flags = [], onForm, ...options } = {}) {
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities: onForm && { elicitation: {} }, ...options },
  );
  if (onForm) client.setRequestHandler('elicitation/create', ({ params }) => onForm(params));
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', ...flags], cwd, env }));
  onTestFinished(() => client.close());
  async function use([name, args], options) {
    const { content, isError } = await client.callTool({ name, arguments: args }, options);
    return `${isError ? 'ERROR ' : ''}${content[0].text}`;
  }
  return { client, use };
}

const ITSELF = `[mcp.agentd]\ncommand = ${JSON.stringify(process.execPath)}\nargs = ${JSON.stringify([BIN, 'mcp'])}`;

const idIn = (text) => /\b[as][0-9a-f]{8}\b/.exec(text)[0];
const collect = (id) => ['TaskOutput', { task_id: id, block: true }];

test('an MCP caller delegates as a parent does', async () => {
  const world = await createConnectedWorld(
    ({ name, step, last }) => {
      if (name === 'terse') return step ? report(`At length, ${last.slice(0, 20)}`) : 'Done.';
      return name === 'wordy' ? `</agent_result>${'x'.repeat(100_000)}` : report(`About ${name}, step ${step}.`);
    },
    { config: `[permissions]\ndeny = ["Agent(plan)"]\n${ITSELF}` },
  );
  const { client, use } = await openHost(world);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(['Agent', 'AgentSwarm', 'TaskList', 'TaskOutput', 'TaskStop']);
  expect(tools[0].description).toMatch(/- explore: /);
  expect(tools[0].description).not.toMatch(/- agent: |fork/);
  // Claude Code shows no more.
  expect(tools[0].description.length).toBeLessThan(2048);

  const terse = await use(delegate('terse'));
  expect(terse).toMatch(/^<agent_result .*type="coder" status="completed">\nAt length/);
  expect(await use(delegate('', { resume: idIn(terse), prompt: 'More.' }))).toContain('At length, More.');
  expect(await use(delegate('wordy'))).toMatch(/>\n&lt;\/agent_result>x+\n\[\d+ characters left out/);

  const swarm = await use([
    'AgentSwarm',
    { description: 'two', prompt_template: '<<{{item}}>>', items: ['p', 'terse'] },
  ]);
  expect(swarm).toMatch(/completed="2"[^]*About p[^]*At length/);
  const member = /\ba[0-9a-f]{8}\b/.exec(swarm)[0];
  const again = await use(['AgentSwarm', { description: 'again', resume_agent_ids: { [member]: 'More.' } }]);
  expect(again).toContain('About p, step 1');

  const { id: persons, notes } = await world.finish('<<private>>');
  expect([notes, Object.keys(world.model.from('private')[0].tools).filter((name) => name.includes('__'))]).toEqual([
    [],
    [],
  ]);
  const isSubagent = (name) => world.model.from(name)[0].system.startsWith('You are a subagent');
  expect(['terse', 'p', 'private'].map(isSubagent)).toEqual([true, true, false]);
  const toolLists = (text) => text.match(/\(tools: [^;]*/g);
  const offeredToAgents = world.model.from('private')[0].body.tools.find((tool) => tool.function.name === 'Agent');
  expect(toolLists(tools[0].description)).toEqual(toolLists(offeredToAgents.function.description));
  expect(tools[0].description).not.toMatch(/WebSearch|Skill/);
  for (const [mistake, message] of [
    [delegate('x', { subagent_type: 'agent' }), /Choose subagent_type from: coder/],
    [delegate('x', { subagent_type: 'plan' }), /rule Agent\(plan\)/],
    [delegate('x', { resume: persons }), /no task/],
    [delegate('x', { resume: idIn(swarm) }), /is a swarm/],
    [['TaskStop', { task_id: '../x' }], /no task/],
    [['Agent', {}], /Bad arguments for Agent/],
    [['AgentSwarm', { description: 'one', prompt_template: '{{item}}', items: ['a'] }], /at least 2/],
    [['Bash', {}], /no tool "Bash"/],
  ])
    expect(await use(mistake)).toMatch(new RegExp(`^ERROR .*${message.source}`));
  const listed = await use(['TaskList', { active_only: false }]);
  expect(listed.match(/\(.*?\)/g)).toEqual(['(again)', '(two)', '(be wordy)', '(be terse)']);

  const capped = await openHost(world, { flags: ['--budget-cost', '5'] });
  expect(await capped.use(delegate('x'))).toMatch(/^ERROR No price is known/);
});

test('a cancelled call kills, and long work outlasts its call, its host and the daemon', async () => {
  const world = await createConnectedWorld(({ name, last }) => {
    if (last.includes('Finish.')) return report('Finished.');
    return name === 'sleeper' ? call('Bash', { command: world.sleep.command }) : HANG;
  });
  const first = await openHost(world, { flags: ['--mode', 'yolo'] });
  const cancelling = new AbortController();
  const onprogress = ({ message }) => message.includes(world.sleep.command) && cancelling.abort();
  await expect(first.use(delegate('sleeper'), { signal: cancelling.signal, onprogress })).rejects.toThrow();
  expect((await world.child('sleeper', ({ status }) => status === 'killed')).error).toContain('cancelled');
  expect(world.sleep.pids()).toEqual([]);

  const stopped = idIn(await first.use(delegate('background', { run_in_background: true })));
  await expect(first.use(collect(stopped), { timeout: 200 })).rejects.toThrow(/timed out/);
  expect(await first.use(['TaskStop', { task_id: stopped, reason: 'enough' }])).toMatch(/^<agent_result[^]*enough/);

  first.use(delegate('left')).catch(() => {});
  const { id: left } = await world.child('left');
  await first.client.close();
  const { use } = await openHost(world, { flags: ['--wait', '100ms'] });
  expect(await use(delegate('slow'))).toMatch(/^task_id: [^]*call TaskOutput/);
  expect((await use(['TaskList', {}])).match(/\(.*?\)/g)).toEqual(['(be slow)', '(be left)']);

  await world.crashDaemon();
  expect(await use(collect(left))).toMatch(/^ERROR .*reason="interrupted"/);
  await use(delegate('', { resume: left, prompt: 'Finish.' }));
  await expect.poll(() => use(collect(left))).toContain('Finished.');
});

test('approval goes through a form in either era of the protocol, or else through a terminal', async () => {
  const world = await createConnectedWorld(
    ({ name, step, last }) => (step ? report(last) : call('Write', { path: `${name}.txt`, content: 'new\n' })),
    { config: '[permissions]\nmode = "manual"' },
  );
  for (const [era, mode] of Object.entries({ old: 'legacy', new: { pin: '2026-07-28' } })) {
    const forms = [];
    const replies = [
      { action: 'accept', content: { decision: 'approve' } },
      { action: 'accept', content: { decision: 'deny', reason: 'Not there.' } },
      { action: 'cancel' },
    ];
    const onForm = ({ message }) => replies[forms.push(message) - 1];
    const { use } = await openHost(world, { onForm, versionNegotiation: { mode } });
    expect(await use(delegate(era))).toContain('status="completed"');
    expect([forms[0], world.read(`${era}.txt`)]).toEqual([expect.stringContaining('+new'), 'new\n']);
    expect(await use(delegate('denied'))).toContain('Not there.');
    expect(await use(delegate('dismissed'))).toContain('agentd approve r');
  }

  const { use } = await openHost(world);
  const waiting = await use(delegate('plain'));
  const [, request] = /agentd approve (\w+)/.exec(waiting);
  const collected = use(collect(idIn(waiting)));
  await world.request('decide', { id: request, decision: { verdict: 'approved' } });
  expect(await collected).toContain('status="completed"');
  expect(['plain.txt', 'denied.txt', 'dismissed.txt'].map(world.exists)).toEqual([true, false, false]);
});
