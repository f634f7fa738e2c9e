import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { createQueueWorld, ids } from './support.ts';

const RESOLVE = "sed -i '/^[<=>]\\{7\\}/d' notes.txt";

test('with --repair, each goes back to its agent on the new base, and markers never land', async () => {
  const world = await createQueueWorld();
  world.write('mine.txt', 'not for any commit');
  const [id, ...members] = await world.swarm(
    world.member('a', 'echo a >> notes.txt; touch left'),
    world.member('b', 'echo b >> notes.txt; git commit -qam mine', `cat notes.txt; git status --short; ${RESOLVE}`),
    world.member('c', 'echo c >> notes.txt', RESOLVE),
    world.member('lazy', 'echo lazy >> notes.txt', 'true'),
    world.member('clash', 'touch right', 'ls; mv right middle'),
    world.member('quitter', 'touch right', 'rm right'),
  );
  const [a, b, c, lazy, clash, quitter] = ids(members);

  const result = await world.land(id, { verify: 'if ls left right; then echo CLASH; false; fi', repair: 1 });
  expect(result).toMatchObject({
    merged: [a, b, clash, c],
    conflicts: [{ id: lazy, files: ['notes.txt'], reason: expect.stringMatching(/markers are left/) }],
    rejected: [{ id: quitter, reason: expect.stringMatching(/took back all/) }],
    record: { status: 'failed', reason: 'members', queue: { landed: 4, left: 2, waiting: 0 } },
  });
  expect(result.record.treeUsage.input).toBe(5 * 2 * 100);
  expect(world.read('notes.txt')).toMatch(/three\nc\nb\na\n$/);
  expect([world.commits(), world.status()]).toEqual([
    ['left notes.txt', 'notes.txt', 'middle', 'notes.txt'],
    '?? mine.txt',
  ]);
  expect(world.git('log', '-1', '--format=%b')).toMatch(/^Did c\./);

  expect(world.model.from('b')[2].last).toContain('These files conflict: notes.txt');
  expect(world.resultsOf('b')[1]).toContain(`<<<<<<< ${b}\nb\n=======\na\n>>>>>>> LANDED\n M notes.txt\n`);
  expect(world.model.from('clash')[2].last).toMatch(/fails with your changes[^]*CLASH\n/);
  expect(world.resultsOf('clash')[1]).toBe('left\nnotes.txt\nright\n');
  for (const merge of [world.land, world.merge]) expect(ids((await merge(lazy)).conflicts)).toEqual([lazy]);
});

test('MergeChanges gives a parent the queue, within its own rules', async () => {
  const world = await createQueueWorld();
  world.write('.agentd/agents/apart.md', '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n');
  world.sh('git add -A; git commit -qm Type');
  const report = (name) => `${name} is done. `.repeat(30);
  const items = [
    world.member('x', 'echo x >> notes.txt'),
    world.member('y', 'echo y >> notes.txt', RESOLVE),
    world.member('z', 'touch locked'),
  ];
  for (const name of 'xyz') world.plays[name] = world.plays[name].map((step) => (step.calls ? step : report(name)));
  const merge = (more) => (request) =>
    call('MergeChanges', { id: /swarm_id="(\w+)"/.exec(request.results[0])[1], commit: true, ...more });
  world.plays.root = [
    call('AgentSwarm', { description: 'write', subagent_type: 'apart', prompt_template: '{{item}}', items }),
    merge({ verify: 'curl example.invalid' }),
    merge({ verify: 'grep x notes.txt', repair: 1 }),
    call('Bash', { command: 'git log --format=%s; git status --short; tail -2 notes.txt' }),
  ];

  // The second time, the parent is in a worktree itself, and the commits go there.
  for (const worktree of [true, false]) {
    const root = await world.finish('<<root>>', { worktree, deny: ['Bash(curl *)', 'Edit(locked)'] });
    const [, denied, merged, log] = world.resultsOf('root');
    expect(denied).toContain('Bash(curl *)');
    expect(merged).toMatch(/^2 of 3 landed on \w+, 1 left.*notes.txt[^]*It would change .*locked/);
    expect(log).toBe('<<y>>\n<<x>>\nType\nAdd the notes\ny\nx\n');
    expect([root.status, root.steps, world.commits().length]).toEqual(['completed', 5, worktree ? 1 : 3]);
  }
});
