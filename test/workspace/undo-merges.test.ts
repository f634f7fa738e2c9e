import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sh, write } from '../permissions/stage.ts';
import { delegate } from '../support/world.ts';
import { contentsOf, createTreeWorld } from './support.ts';

const REFUSED = { status: 400, body: { error: { message: 'No.' } } };
const ISOLATED = '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n';
const apart = (name) => delegate(name, { subagent_type: 'apart' });
const mergeIt = ({ results }) => ['MergeChanges', { id: /with id="(\w+)"/.exec(results.at(-1))[1] }];

test("a swarm's merge leaves out a member that failed, and can be undone in part or as a whole", async () => {
  const world = await createTreeWorld();
  world.plays.half = [sh('echo half > half.txt'), REFUSED];
  world.sh('seq 9 > list');
  const [id, first, last, half] = await world.swarm('$ sed -i s/1/first/ list', '$ sed -i s/9/last/ list', '<<half>>');
  const lines = ['-1', '+first', '-9', '+last', '+half'];
  expect((await world.diff(id)).toSorted()).toEqual(lines.toSorted());
  const leftOut = 'A merge leaves out the changes of 1 member that did not complete.';
  expect((await world.cli('wait', id)).stderr).toContain(`agentd merge ${id}\n${leftOut}`);

  expect(await world.merge(id)).toMatchObject({ files: ['list'], skipped: [{ id: half.id, status: 'failed' }] });
  const { stderr } = await world.cli('wait', id);
  expect([stderr.includes(leftOut), stderr.includes('agentd merge')]).toEqual([true, false]);
  expect([await world.diff(id), await world.diff(last.id)]).toEqual([lines, ['-9', '+last']]);

  const ends = () => world.sh('sed -n "1p;5p;9p" list').split('\n');
  world.sh('sed -i s/5/mine/ list');
  await world.undo(first.id);
  expect([ends(), await world.diff(first.id)]).toEqual([['1', 'mine', 'last'], []]);
  await world.redo(first.id);
  await world.undo(id);
  expect(ends()).toEqual(['1', 'mine', '9']);
  await world.redo(id);
  expect([ends(), world.exists('half.txt')]).toEqual([['first', 'mine', 'last'], false]);
  expect((await world.merge(half.id)).files).toEqual(['half.txt']);
});

test.each([false, true])('undo takes back what a parent merged, with a worktree of its own: %s', async (worktree) => {
  const world = await createTreeWorld();
  world.write('.agentd/agents/apart.md', ISOLATED);
  Object.assign(world.plays, {
    root: [sh('echo root > a'), apart('merged'), mergeIt, delegate('beside'), apart('left')],
    merged: [sh('echo merged >> a')],
    beside: [sh('echo beside > b')],
    left: [sh('echo left > c')],
  });
  const before = contentsOf(world.cwd);
  const { id } = await world.finish('<<root>>', { worktree });
  const [merged, beside, left] = await Promise.all(['merged', 'beside', 'left'].map((name) => world.child(name)));
  const diffs = () =>
    Promise.all([[id], [id, { step: 3 }], [merged.id], [beside.id]].map((args) => world.diff(...args)));
  const expected = [
    ['+root', '+merged', '+beside', ...(worktree ? [] : ['+left'])],
    ['+merged'],
    ['+merged'],
    ['+beside'],
  ];
  expect(await diffs()).toEqual(expected);
  if (worktree) {
    expect((await world.cli('diff', id)).stderr).toContain(left.id);
    await world.merge(id);
    expect(await diffs()).toEqual(expected);
  }

  const after = contentsOf(world.cwd);
  expect(world.sh('cat a b; ls')).toBe('root\nmerged\nbeside\na\nb\nnotes.txt');
  await world.undo(id);
  expect(contentsOf(world.cwd)).toEqual(before);
  await world.redo(id);
  expect(contentsOf(world.cwd)).toEqual(after);
  // Its parent's worktree is gone, if there was one.
  expect([(await world.merge(left.id)).files, world.read('c')]).toEqual([['c'], 'left\n']);
});

test('undo and redo in an unmerged worktree keep its record right, and spare its fork', async () => {
  const world = await createTreeWorld();
  world.write('.gitignore', '*.log\n');
  world.plays.root = [sh('echo one > one'), write('two.log', 'two\n'), sh('echo three > three')];
  const { id, cwd } = await world.finish('<<root>>', { worktree: true });
  const listed = async () =>
    (await world.request('show', { id })).changedFiles.map((path) => path.slice(cwd.length + 1));
  const fork = await world.json('fork', id, 'Go on.');

  await world.undo(id, { step: 3 });
  expect([await listed(), await world.diff(id)]).toEqual([
    ['two.log', 'one'],
    ['+one', '+two'],
  ]);
  await world.undo(id);
  expect([await listed(), await world.diff(id), existsSync(join(cwd, 'one'))]).toEqual([[], [], false]);
  await world.redo(id);
  expect(await listed()).toEqual(['one', 'two.log']);
  expect((await world.merge(id)).files).toEqual(['one', 'two.log']);

  expect((await world.merge(fork.id)).files).toEqual(['three']);
  await world.undo(fork.id);
  expect(world.sh('ls')).toBe('notes.txt\none\ntwo.log');
});

test('a worktree that 0.1.0 stored can be read, resumed and merged, and goes with its refs', async () => {
  const world = await createTreeWorld();
  world.sh('git config --global core.autocrlf true');
  const [, ...members] = await world.swarm('$ touch a', '$ touch b', '$ touch c');
  await world.cli('stop');
  const commonDir = world.path('.git');
  const base = world.sh('echo untracked > draft; git add draft; git write-tree; git reset -q');
  for (const { id, dir, worktree } of members) {
    const { root, origin, head, createdAt } = worktree;
    world.sh(`
      rm -r ${root} ${root}.git ${dir}/meta.json; git worktree add -q --detach ${root}
      git update-ref refs/agentd/${id} ${base}; git update-ref refs/agentd/${id}-head HEAD
      cd ${root}; git read-tree -u --reset ${base}; git reset -q; echo ${id} > ${id}`);
    const old = { root, origin, head, createdAt, base, commonDir, gitDir: join(commonDir, 'worktrees', id) };
    const stored = readFileSync(join(dir, 'wire.jsonl'), 'utf8').trim().split('\n');
    const events = stored.map((line) => JSON.parse(line));
    for (const event of events) if (event.worktree) event.worktree = { ...old, state: event.worktree.state };
    world.write(join(dir, 'wire.jsonl'), events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  }

  const [merged, resumed, removed] = members.map(({ id }) => id);
  expect((await world.cli('diff', merged)).stdout.match(/^[+-]\w+/gm)).toEqual([`+${merged}`]);
  expect((await world.json('merge', merged)).files).toEqual([merged]);
  await world.cli('resume', resumed, '$ echo more > more');
  expect((await world.json('merge', resumed)).files).toEqual([resumed, 'more']);
  expect((await world.cli('prune')).stderr).toContain('unmerged work');
  await world.cli('prune', '--force');
  expect([world.exists(removed), world.read('notes.txt').includes('\r')]).toEqual([false, false]);
  expect(world.sh('git for-each-ref refs/agentd; ls .git/worktrees ../home/worktrees')).not.toMatch(/a[0-9a-f]{8}/);
});
