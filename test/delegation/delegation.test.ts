import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, report } from '../support/model-server.ts';
import { delegate, relay, until } from '../support/world.ts';

const TYPES = ['coder', 'explore', 'plan'];
const oneOfEach = TYPES.map((type) => delegate(type, { subagent_type: type }));

test('the Agent calls of one reply run at once, apart from each other, and only their reports come back', async () => {
  const names = ['first', 'second', 'third'];
  const world = await createConnectedWorld(async (request) => {
    if (request.name === 'parent') return relay(request, ...names.map((name) => delegate(name)));
    if (request.step > 0) return report(`Report of ${request.name}.`);
    await until(() => names.every((name) => world.model.from(name).length > 0));
    // The first to be asked is the last to answer.
    if (request.name === 'first') await world.child('third', ({ status }) => status === 'completed');
    return call('Read', { path: 'notes.txt' });
  });
  const parent = await world.finish('<<parent>> The user said hazelnut.');
  const children = await Promise.all(names.map((name) => world.child(name)));

  expect(world.resultsOf('parent')).toEqual(
    children.map(({ id }, place) =>
      expect.stringMatching(`${id}.*completed.*\nReport of ${names[place]}[^]*resume="${id}"`),
    ),
  );
  expect(world.resultsOf('first')[0]).toContain('walnut');
  expect(world.model.from('parent')[1].text).not.toContain('walnut');
  expect(world.model.from('first')[1].text).not.toMatch(/hazelnut|<<second>>/);

  expect(parent).toMatchObject({ usage: { input: 200, output: 20 }, treeUsage: { input: 800, output: 80 } });
  for (const child of children) {
    expect(child).toMatchObject({ parentId: parent.id, type: 'coder', dir: join(parent.dir, 'subagents', child.id) });
  }
});

test('each type has its own tools and prompt, and only explore is told about git', async () => {
  const world = await createConnectedWorld((request) => {
    if (request.name === 'parent') return relay(request, ...oneOfEach);
    if (request.step > 0) return report('Done.');
    return calls(
      ['Write', { path: `${request.name}.txt`, content: 'x' }],
      ['Bash', { command: 'echo ran' }],
      delegate('grandchild'),
    );
  });
  world.write('unsaved.txt', 'new');
  await world.finish('<<parent>>');
  const first = (name) => world.model.from(name)[0];

  expect(Object.keys(first('plan').tools)).toEqual(['Read', 'Glob', 'Grep', 'FetchURL']);
  expect(Object.keys(first('explore').tools)).toEqual(['Read', 'Glob', 'Grep', 'Bash', 'FetchURL']);
  expect(Object.keys(first('coder').tools).join()).toBe(
    'Read,Glob,Grep,Write,Edit,Bash,FetchURL,TaskList,TaskOutput,TaskStop',
  );
  expect(first('explore').tools.Bash.parameters.properties).not.toHaveProperty('run_in_background');

  expect(TYPES.map((type) => world.exists(`${type}.txt`))).toEqual([true, false, false]);
  expect(world.resultsOf('plan')).toEqual(
    ['Write', 'Bash', 'Agent'].map((name) =>
      expect.stringContaining(`no tool named "${name}". Your tools: Read, Glob, Grep, FetchURL.`),
    ),
  );
  expect(world.model.from('grandchild')).toEqual([]);

  expect(first('explore').last).toMatch(/Branch: main[^]*Add the notes[^]*unsaved.txt[^]*<<explore>>$/);
  expect([first('coder').last, first('plan').last]).toEqual(['<<coder>>', '<<plan>>']);
  expect(first('parent').system).not.toContain('You are a subagent');
  for (const type of TYPES) {
    expect(first(type).system).toMatch(/^You are a subagent/);
    expect(readFileSync(join((await world.child(type)).dir, 'prompt.txt'), 'utf8')).toBe(first(type).last);
    const [before, after] = world.model.from(type).map(({ body }) => body);
    expect([after.tools, after.messages.slice(0, 2)]).toEqual([before.tools, before.messages]);
  }
});

test('a bad Agent call is a result that lists the choices, and starts nothing', async () => {
  const mistakes = [
    [delegate('x', { subagent_type: 'wizard' }), /"wizard".*coder, explore, plan/],
    [delegate('x', { subagent_type: 'agent' }), /"agent".*coder, explore, plan/],
    [delegate('x', { model: 'huge' }), /"huge".*big/],
    [delegate('x', { resume: 'a00000000' }), /no agent "a00000000".*none/],
    [delegate('x', { timeout: 5 }), /timeout.*30/],
    [delegate('x', { prompt: ' ' }), /Bad arguments for Agent. prompt/],
    [['Agent', '{"prompt": '], /not valid JSON/],
  ];
  const world = await createConnectedWorld((request) => relay(request, ...mistakes.map(([mistake]) => mistake)), {
    config: '[models.big]\n[models.scripted]',
  });
  const parent = await world.finish('<<parent>>');
  expect(world.resultsOf('parent')).toEqual(mistakes.map(([, message]) => expect.stringMatching(message)));
  expect(await world.records()).toMatchObject([{ id: parent.id, status: 'completed' }]);
});

test('a rule on a type holds however a call names that type', async () => {
  const alias = { subagent_type: 'general-purpose' };
  const decoy = { subagent_type: 'explore' };
  let evasions = [delegate('child')];
  const world = await createConnectedWorld(({ name, last }) =>
    name === 'parent' && !last.includes('<agent_result') && evasions.length ? calls(evasions.shift()) : report('Done.'),
  );
  const { id } = await world.finish('<<parent>>');
  const coder = await world.child('child');
  evasions = [
    delegate('again', alias),
    ['AgentSwarm', { prompt_template: '<<{{item}}>>', items: ['a', 'b'], ...alias }],
    ['AgentSwarm', { resume_agent_ids: { [coder.id]: 'More.' }, ...decoy }],
    delegate('fork', { fork: true, ...decoy }),
  ];
  const deny = ['Agent(coder)', 'AgentSwarm(coder)', 'Agent(agent)'];
  await world.request('resume', { caller: { cwd: world.cwd, env: world.env }, id, prompt: 'Go.', options: { deny } });
  await world.request('wait', { id });
  const rules = world.resultsOf('parent').map((result) => /rule (\S+) forbids/.exec(result)?.[1]);
  expect(rules.slice(-4)).toEqual(['Agent(coder)', 'AgentSwarm(coder)', 'AgentSwarm(coder)', 'Agent(agent)']);
  expect(await world.records()).toHaveLength(2);
});
