import { expect, test } from 'vitest';
import { createStage, read, sh, write } from '../permissions/stage.ts';
import { delegate } from '../support/world.ts';
import { markdown } from './support.ts';

const install = (stage, name, keys) => stage.write(`.agentd/agents/${name}.md`, markdown(`description: x\n${keys}`));
const three = (name, type) => [1, 2, 3].map((index) => delegate(`${name}${index}`, { subagent_type: type }));

test('one budget covers 3 children that each start 3', async () => {
  const stage = await createStage('[limits]\nmax_depth = 2');
  install(stage, 'chief', 'tools: Agent\nsubagents: lead');
  install(stage, 'lead', 'tools: Agent\nsubagents: hand\nisolation: thread');
  install(stage, 'hand', 'tools: Read, Bash\nisolation: thread');
  stage.plays.root = [three('lead', 'lead')];
  for (const lead of ['lead1', 'lead2', 'lead3']) stage.plays[lead] = [three('hand', 'hand')];
  for (const hand of ['hand1', 'hand2', 'hand3']) stage.plays[hand] = [sh(stage.sleep.command)];

  // A reply is 110 tokens, and each agent gets one: only all 13 together reach the budget.
  const root = await stage.finish('<<root>>', { type: 'chief', budgetTokens: 13 * 110 });
  expect(root).toMatchObject({ reason: 'budget', treeUsage: { input: 1300, output: 130 } });
  const others = (await stage.records()).filter(({ parentId }) => parentId);
  expect(others.map(({ reason }) => reason)).toEqual(Array(12).fill('budget'));
  expect([stage.model.requests.length, stage.sleep.pids()]).toEqual([13, []]);
});

test("a type's commands, permissionMode and worktree hold under a parent in yolo", async () => {
  const stage = await createStage();
  install(stage, 'narrow', 'tools: Bash(git log *), Bash(touch ok)');
  install(stage, 'careful', 'permissionMode: default');
  install(stage, 'loose', 'permissionMode: bypassPermissions');
  install(stage, 'apart', 'isolation: worktree');
  stage.plays.root = [['narrow', 'careful', 'apart'].map((type) => delegate(type, { subagent_type: type }))];
  stage.plays.narrow = [['git log -1', 'touch ok', 'touch no', 'git log; touch no', 'git log > no'].map(sh)];
  stage.plays.careful = [[read('notes.txt'), write('no')]];
  stage.plays.apart = [write('apart.txt')];
  await stage.finish('<<root>>', { onAsk: 'deny' });

  expect(stage.resultsOf('narrow').map((text) => text.includes('only these'))).toEqual([
    false,
    false,
    true,
    true,
    true,
  ]);
  expect(stage.resultsOf('careful')).toEqual(['walnut', 'needs approval'].map((text) => expect.stringContaining(text)));
  expect(['ok', 'no', 'apart.txt'].filter(stage.exists)).toEqual(['ok']);
  expect(await stage.fates([write('no')], { type: 'loose', mode: 'manual' })).toEqual(['asks']);

  const { id, worktree } = await stage.child('apart');
  expect(stage.resultsOf('root')[2]).toContain(worktree.root);
  await stage.request('merge', { id, caller: { cwd: stage.cwd, env: stage.env } });
  expect(stage.read('apart.txt')).toBe('new\n');
});
