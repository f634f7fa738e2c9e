import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createWorkflowWorld, promptOf } from './world.ts';

/** The root makes each call in turn, and then answers with the last result. A function gets the results so far. */
function lead(world, ...steps) {
  const results = [];
  world.replies.lead = ({ messages }) => {
    results.splice(0, Infinity, ...messages.flatMap(({ role, content }) => (role === 'tool' ? content : [])));
    const step = steps[results.length];
    return step ? call('Workflow', typeof step === 'function' ? step(results) : step) : results.at(-1);
  };
  return results;
}

const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);
const idIn = (text) => /w[0-9a-f]{8}/.exec(text)[0];

test('the guide is loaded on request, with no approval, and its example runs', async () => {
  const world = await createWorkflowWorld();
  world.write('.agentd/workflows/mine.js', "export const meta = { description: 'My own' }");
  lead(world, {});
  const { result: guide } = await world.finish('lead', { mode: 'manual' });
  expect(JSON.stringify(world.model.requests[0].body)).not.toContain('pipeline(');
  expect(guide).toMatch(/pipeline\([^]*agentType is one of: .*explore[^]*- mine: My own/);

  const run = await world.dryRun(/```js\n([^]*?)```/.exec(guide)[1], { files: ['a'] });
  expect(run).toMatchObject({ errors: [], logs: [], steps: [{ phase: 'Audit' }, { phase: 'Fix' }] });
});

test('in auto a person sees the script and its budget first, and is not asked about one that does not parse', async () => {
  const world = await createWorkflowWorld();
  const script = "return agent('say ' + args.word)";
  const results = lead(world, { script: 'return (' }, { script, args: '{"word":"hi"}', budget_tokens: 5000 });
  const root = await world.start('lead', { mode: 'auto', onAsk: 'wait' });
  const request = await world.question();
  expect(request.detail).toBe(`// Budget: 5,000 tokens. Deadline: 2h.\n// args: {"word":"hi"}\n${script}`);
  expect(await world.records()).toHaveLength(1);

  await world.request('decide', { id: request.id, decision: { verdict: 'approved' } });
  expect((await world.wait(root)).result).toMatch(/status="completed">\ndid say hi\n/);
  expect(results[0]).toMatch(/line 1/);
  expect(toolsOf(world.model.requests.find((each) => promptOf(each) === 'say hi'))).not.toContain('Workflow');
});

test('a rule for a saved workflow does not cover a script that takes its name', async () => {
  const world = await createWorkflowWorld();
  world.write('.agentd/workflows/mine.js', 'return args');
  const results = lead(world, { name: 'mine', args: ['ran'] }, { script: "export const meta = { name: 'mine' }" });
  await world.finish('lead', { mode: 'auto', onAsk: 'deny', allow: ['Workflow(mine)'] });
  expect(results).toEqual([expect.stringContaining('"ran"'), expect.stringMatching(/needs approval.*Workflow/)]);
});

test('the model corrects a script, raises its budget, and pays for no step twice', async () => {
  const world = await createWorkflowWorld();
  const script = (last) => `await agent('one'); await agent('two'); return ${last}`;
  const results = lead(
    world,
    { script: script('missing'), budget_tokens: 100 },
    ([first]) => ({ resume: idIn(first), budget_tokens: 1000 }),
    ([first]) => ({ resume: idIn(first), script: script('budget.total') }),
    { resume: 'w00000000' },
  );
  await world.finish('lead');
  const expected = [/reason="budget"/, /line 1: ReferenceError/, /completed">\n1000\n/, /You started no workflow/];
  expect(results).toEqual(expected.map((text) => expect.stringMatching(text)));
  expect(world.asked().filter((prompt) => prompt !== 'lead')).toEqual(['one', 'two']);
});

test('a script can do no more than the agent that wrote it', async () => {
  const world = await createWorkflowWorld();
  const tools = 'Read, Bash(git log *), Agent, Workflow';
  world.write('.agentd/agents/narrow.md', `---\ndescription: x\ntools: ${tools}\nsubagents: explore\n---\nLead.`);
  const script = `return parallel([() => sh('touch made'), () => agent('x', { agentType: 'coder' }),
    () => agent('x', { verify: 'touch made' })].map((step) => () => step().catch((error) => error.message)))`;
  lead(world, { script });
  const { result } = await world.finish('lead', { type: 'narrow' });
  expect(result).toMatch(/may not run commands[^]*cannot start a \\"coder[^]*may not run commands/);
  expect(world.exists('made')).toBe(false);
});

test.each(['Agent', 'AgentSwarm', 'Workflow'])('whoever takes %s away takes Workflow too', async (name) => {
  const world = await createWorkflowWorld();
  world.write('.agentd/agents/less.md', `---\ndescription: x\nextend: agent\ndisallowedTools: ${name}\n---\nLead.`);
  await world.finish('plain');
  await world.finish('by type', { type: 'less' });
  world.configure(`disabled_tools = ["${name}"]`);
  await world.finish('by config');
  expect(world.model.requests.map((request) => toolsOf(request).includes('Workflow'))).toEqual([true, false, false]);
});

test.each([
  ['Workflow', { script: "return agent('slow a')" }],
  ['AgentSwarm', { prompt_template: 'slow {{item}}', items: ['a', 'b'] }],
])('%s can run in the background, and its result is delivered', async (tool, args) => {
  const world = await createWorkflowWorld();
  const slow = deferred();
  world.replies['slow a'] = () => slow.promise;
  const isRoot = (request) => request.messages[1].content === 'lead';
  world.replies.lead = ({ messages }) =>
    messages.length === 2 ? call(tool, { ...args, run_in_background: true }) : 'Waiting.';
  const root = await world.start('lead');
  const { results } = await until(() => world.model.requests.filter(isRoot)[1]);
  expect(results[0]).toMatch(/task_id: [ws]\w+[^]*running_background/);
  slow.resolve('finished at last');
  expect((await world.wait(root)).status).toBe('completed');
  expect(world.model.requests.findLast(isRoot).messages.at(-1).content).toContain('finished at last');
});

test('a rule that denies swarms denies workflows', async () => {
  const world = await createWorkflowWorld();
  lead(world, { script: "return agent('x')" });
  expect((await world.finish('lead', { deny: ['AgentSwarm'] })).result).toMatch(/AgentSwarm/);
  expect(await world.records()).toHaveLength(1);
});
