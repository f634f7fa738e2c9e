// Each run of the check sees only the commit that would land, and that commit has only the agents' work.
import { expect, test } from 'vitest';
import { createQueueWorld, ids } from './support.ts';

test('no run sees what an earlier one built, and each has the set-up, the included files and the dependencies', async () => {
  const world = await createQueueWorld();
  world.write('.gitignore', 'dist\nbuild\nvendor\n');
  world.write('.worktreeinclude', 'build/given\n');
  world.write('src/lib', '');
  world.sh('git add -A; git commit -qm More; git config core.fileMode false');
  for (const file of ['build/given', 'vendor/dep']) world.write(file, 'as it was');
  world.configure('[worktrees]\nsetup = "mkdir -p dist; cp src/* dist; touch generated"');
  const [id, bad, mover, good] = await world.swarm(
    '$ touch src/bad',
    '$ mv src/lib src/moved',
    '$ echo true > run; chmod +x run; git add --chmod=+x run',
  );

  const verify = 'grep "as it was" build/given && rm build/given && ls dist/lib generated vendor/dep && ! ls dist/bad';
  const { merged, rejected } = await world.land(id, { verify });
  expect([merged, ids(rejected)]).toEqual([[good.id], [bad.id, mover.id]]);
  expect(world.git('show', '--format=', '--summary')).toBe(' create mode 100755 run');
});

test('uncommitted work is not committed by a move or a repair, and holds up only what builds on it', async () => {
  const world = await createQueueWorld();
  world.sh('seq 9 > f; git add f; git commit -qm More; sed -i s/8/MINE/ f; echo MINE > draft');
  world.plays.idle = [{ status: 400 }];
  const [id, ...members] = await world.swarm(
    '$ sed -i s/2/first/ f',
    world.member('second', 'sed -i s/2/second/ f', "sed -i '/^[<=>]/d' f"),
    '$ sed -i s/9/near/ f',
    '$ mv draft final',
    '$ touch plain; git init -q inner; touch inner/file',
    '<<idle>>',
  );
  const [first, second, near, mover, inner, idle] = ids(members);
  world.sh('git stash --include-untracked');

  expect(await world.land(id, { repair: 1 })).toMatchObject({
    merged: [first, second],
    conflicts: [
      { id: near, isRepairable: false },
      { id: mover, files: ['draft'] },
    ],
    rejected: [{ id: inner }],
    skipped: [{ id: idle, status: 'failed' }],
  });
  expect(world.read('f')).toBe('1\nsecond\nfirst\n3\n4\n5\n6\n7\n8\n9\n');

  // Once the branch has moved on, redo still brings the work back.
  await world.undo(id);
  world.sh('git commit -q --allow-empty -m Later');
  expect((await world.land(id)).record.notes).toEqual([expect.stringContaining(`agentd redo ${id}`)]);
  expect([(await world.redo(id)).isApplied, world.status()]).toEqual([true, ' M f']);
});

test('a file outside a sparse checkout lands and is undone without appearing there', async () => {
  const world = await createQueueWorld();
  world.sh('mkdir in out; touch in/a out/b; git add -A; git commit -qm More; git sparse-checkout set in');
  const { id } = await world.apart('git sparse-checkout add out; echo more > out/b');
  await world.land(id);
  expect([world.git('show', 'HEAD:out/b'), world.exists('out'), world.status()]).toEqual(['more', false, '']);
  await world.undo(id);
  expect([world.commits().length, world.status()]).toEqual([1, '']);
});
