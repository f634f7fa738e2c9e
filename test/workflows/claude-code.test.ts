// What scripts that were written for Claude Code rely on.
import { expect, test } from 'vitest';
import { call, HANG } from '../support/model-server.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

const SLEEP = 'const sleep = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));';

test('null ends an item of a pipeline, and undefined does not', async () => {
  const world = await createWorkflowWorld();
  world.replies.doomed = REFUSAL;
  const { data } = await world.flow(
    "return pipeline([() => null, () => agent('doomed'), () => {}], (act) => act(), (_, __, at) => agent('next ' + at))",
  );
  expect(data).toEqual([null, null, 'did next 2']);
});

test('timers fire in order, beside steps, unless they are cleared or the script has returned', async () => {
  const world = await createWorkflowWorld();
  world.replies.slow = HANG;
  const { data, notes } = await world.flow(
    `${SLEEP}
     const order = [];
     clearTimeout(setTimeout(() => order.push('cleared'), 1));
     await Promise.all([sleep(500, 'late'), sleep(1, 'early')].map(async (one) => order.push(await one)));
     return [order, await Promise.race([agent('quick'), sleep(3e6)]), await Promise.race([agent('slow'), sleep(1, 'up')])];`,
  );
  expect([data, notes]).toEqual([[['early', 'late'], 'did quick', 'up'], [expect.stringContaining('for 1 step')]]);
  expect((await world.flow('setTimeout(() => {\nnull.x });\nawait new Promise(() => {})')).error).toMatch(
    /line 2: TypeError/,
  );
});

test('a pause takes no time in a dry run, or among the finished steps of a resume', async () => {
  const world = await createWorkflowWorld();
  const script = `${SLEEP} await agent('one'); await sleep(args.ms); await agent('two');
    if (args.more) return Promise.race([agent('three').then(() => sleep(3e6, 'skipped')), sleep(1e3).then(() => agent('four'))]);`;
  expect(await world.dryRun(script, { ms: 3e6 })).toMatchObject({ steps: [{}, {}], errors: [] });
  expect((await world.dryRun(`${SLEEP} for (;;) await sleep(1000)`)).errors).toEqual([
    expect.stringContaining('endless loop'),
  ]);
  const { id } = await world.flow(script, { args: { ms: 1 } });
  expect((await world.resume(id, { args: { ms: 3e6, more: true } })).data).toBe('did four');
});

test('an agent that is told to call StructuredOutput gives its data that way', async () => {
  const world = await createWorkflowWorld();
  world.replies.count = call('StructuredOutput', { n: 3 });
  world.replies.talk = ({ step, last }) => (step === 0 ? call('StructuredOutput', { n: 3 }) : last);
  const { data } = await world.flow(
    "return [await agent('count', { schema: { required: ['n'] } }), await agent('talk')]",
  );
  expect(data).toEqual([{ n: 3 }, expect.stringMatching(/no tool.*StructuredOutput/i)]);
});

test("a plugin's agent type can be named with its plugin, and with no other", async () => {
  const world = await createWorkflowWorld();
  world.write('../kit/.claude-plugin/plugin.json', '{"name": "kit"}');
  world.write('../kit/agents/critic.md', '---\nname: critic\ndescription: Finds fault.\n---\nYou find fault.');
  expect((await world.cli('plugin', 'add', '../kit')).exitCode).toBe(0);
  const { data } = await world.flow(
    "return parallel(['kit:critic', 'other:critic', 'kit:coder'].map((agentType) => () => agent('look', { agentType })))",
  );
  expect(data).toEqual(['did look', null, null]);
  expect(world.model.requests[0].system).toContain('You find fault.');
});

test('a dry run shows what a script returns in place of starting, and a missing type that it catches', async () => {
  const world = await createWorkflowWorld();
  const { logs } = await world.dryRun("if (!args) return { error: 'Give a topic.' }; await agent(args)");
  expect(logs).toEqual([expect.stringContaining('Give a topic.')]);
  const { errors } = await world.dryRun("await agent('look', { agentType: 'kit:critic' }).catch(() => null)");
  expect(errors).toEqual([expect.stringContaining('no agent type "kit:critic"')]);
});
