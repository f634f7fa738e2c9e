import { expect, test } from 'vitest';
import { call, calls, report } from '../support/model-server.ts';
import { createWorld, delegate } from '../support/world.ts';

const ISOLATED = '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n';

/** A parent that follows the advice in its last result. */
const mergeAsTold = ({ results }, more = {}) =>
  call('MergeChanges', {
    id: /MergeChanges with id="(\w+)"/.exec(results.findLast((text) => text.includes('with id=')))[1],
    ...more,
  });

test('a parent is told where the changes of a child and of a swarm are, and merges them', async () => {
  const swarm = { description: 'write', subagent_type: 'apart', prompt_template: '<<{{item}}>>', items: ['x', 'y'] };
  const root = [
    () => calls(delegate('child', { subagent_type: 'apart' })),
    () => call('Bash', { command: 'ls' }),
    mergeAsTold,
    () => call('AgentSwarm', swarm),
    mergeAsTold,
    (request) => mergeAsTold(request, { markers: true }),
    () => call('MergeChanges', { id: 'a00000000' }),
    () => 'Done.',
  ];
  const world = await createWorld((request) => {
    if (request.name === 'root') return root[request.step](request);
    const command = request.name === 'child' ? 'echo made > made.txt' : `echo ${request.name} >> made.txt`;
    return request.step === 0 ? call('Bash', { command }) : report('Written');
  });
  world.write('.agentd/agents/apart.md', ISOLATED);

  // The first time, the parent is in a worktree itself, and its children's work goes there.
  for (const flags of [['--worktree'], []]) {
    const { id } = await world.run(...flags, '<<root>>');
    const { results } = world.model.from('root').at(-1);
    expect(results[0]).toMatch(/Its changes \(made.txt\) are in the worktree \S+\/worktrees\/a\w{8},/);
    expect(results[1]).toBe('notes.txt\n');
    expect(results[2]).toBe('Merged. Changed files: made.txt.');
    expect(results[3].match(/ worktree="/g)).toHaveLength(2);
    expect(results[4]).toMatch(/^Nothing was merged.*\na\w{8}: made.txt\n/);
    expect(results[5]).toContain('Resolve the conflicts');
    expect(results[6]).toContain('You started no agent');
    expect(world.exists('made.txt')).toBe(flags.length === 0);
    expect((await world.cli('diff', id)).stdout).toContain('+made\n');
  }
  expect(world.read('made.txt')).toMatch(/^made\n<{7} CHECKOUT with a\w{8}\nx\n={7}\ny\n>{7} a\w{8}\n/);
  expect(world.model.from('child')[0].tools).not.toHaveProperty('MergeChanges');
});
