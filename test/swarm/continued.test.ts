// Earlier agents that a swarm continues, through `resume_agent_ids`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentIdIn, gate, shareDaemon } from '../durability/stage.ts';
import { call, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';

const daemon = shareDaemon();

/** Starts a child, then a swarm of `items` that continues it. */
function root({ step, last }, items, subagent_type = 'coder') {
  if (step === 0) return call(...delegate('child', { subagent_type }));
  const resume_agent_ids = step === 1 && { [agentIdIn(last)]: 'From the swarm.' };
  return step > 1 ? 'Done.' : call('AgentSwarm', { prompt_template: '<<{{item}}>>', items, resume_agent_ids });
}

test('one that is busy at its place fails, gets its prompt when the swarm is resumed, and counts against its budget', async () => {
  const [first, byHand] = [gate(report('First')), gate(report('Of the person'))];
  const stage = await daemon.stage((request) => {
    if (request.name === 'root') return root(request, ['first']);
    if (request.name === 'first') return first();
    if (request.last.includes('By hand.')) return byHand();
    if (request.last.includes('From the swarm.')) return call('TodoList', {});
    return report(request.text.includes('From the swarm.') ? 'Of the swarm' : 'Of the parent');
  }, '[limits]\nswarm_max_concurrency = 1');
  const parent = await stage.start('<<root>>');
  await until(() => stage.model.from('first').length);
  const [child] = await stage.children(parent);
  const [swarm] = (await daemon.ask('list')).swarms;
  const row = async () => (await daemon.ask('members', { id: swarm.id })).records.find(({ index }) => index === 1);
  await daemon.ask('resume', { caller: stage.caller, id: child.id, prompt: 'By hand.' });
  first.open();
  await stage.wait(swarm);
  const busy = { status: 'failed', result: null, error: expect.stringContaining('already running') };
  expect(await row()).toMatchObject(busy);
  await stage.resume(swarm);
  expect(await row()).toMatchObject(busy);
  byHand.open();
  await stage.wait(parent);

  expect(await stage.resume(swarm, undefined, { budgetTokens: 100 })).toMatchObject({ reason: 'budget' });
  const done = await stage.resume(swarm, undefined, { budgetTokens: 1000 });
  expect(done).toMatchObject({ status: 'completed', treeUsage: { input: 300 } });
  expect(await row()).toMatchObject({ status: 'completed', result: report('Of the swarm') });
  expect(stage.model.from('child').at(-1).text.split('From the swarm.')).toHaveLength(2);
});

test('what one and its own children spend counts for the swarm, and once for their caller', async () => {
  const stage = await daemon.stage((request) => {
    if (request.name === 'root') return root(request, [], 'lead');
    return request.last.includes('From the swarm.') ? call(...delegate('grandchild')) : report('Over');
  }, '[limits]\nmax_depth = 2\n[models.main]\nprices = { input = 10000, output = 0 }');
  const lead = join(stage.cwd, 'lead.md');
  writeFileSync(
    lead,
    '---\nname: lead\ndescription: Leads.\ntools: Agent, AgentSwarm\nsubagents: lead, coder\n---\nLead.',
  );
  const parent = await stage.run('<<root>>', { type: 'lead', agentFiles: [lead] });
  const swarm = (await daemon.ask('list', { all: true })).swarms.find(({ parentId }) => parentId === parent.id);
  expect(stage.model.from('grandchild')).toHaveLength(1);
  expect(swarm).toMatchObject({ treeUsage: { input: 300 }, treeCost: 3 });
  expect(parent).toMatchObject({ treeUsage: { input: 700 }, treeCost: 7 });
});
