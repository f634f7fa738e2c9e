import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CUED, cuedClock, cuePath } from '../support/clock.ts';
import { HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createQueueWorld, ids } from './support.ts';

/** A check that says when it has begun, and then waits to be let go. */
function gate(world) {
  const [begun, open] = ['begun', 'open'].map((name) => join(world.root, name));
  return {
    verify: `touch ${begun}; until test -e ${open}; do sleep 0.02; done`,
    begun: () => until(() => existsSync(begun)),
    open: () => world.write(open, ''),
  };
}

test('a queue shows in ps, a kill leaves nothing, and a commit made meanwhile is checked with the rest', async () => {
  const world = await createQueueWorld();
  const [id] = await world.swarm('$ touch one', '$ touch two');
  const hung = await world.startQueue(id, { verify: world.sleep.command });
  await until(() => world.sleep.pids().length > 0);
  expect((await world.cli('ps')).stdout).toMatch(new RegExp(`${hung.id} +merge +verifying .* 0 of 2 landed on main`));
  await world.request('kill', { ids: [hung.id] });
  const { record, skipped } = await world.resultOf(hung);
  expect([record.status, skipped.length, world.sleep.pids(), world.commits()]).toEqual(['killed', 2, [], []]);
  expect(existsSync(record.worktree.root)).toBe(false);

  const { verify, begun, open } = gate(world);
  const queue = await world.startQueue(id, { verify: `${verify}; ! ls two meanwhile` });
  await begun();
  world.sh('touch meanwhile; git add meanwhile; git commit -qm Meanwhile');
  open();
  expect((await world.resultOf(queue)).rejected).toHaveLength(1);
  expect([world.commits(), world.status()]).toEqual([['meanwhile', 'one'], '']);
});

test('a change that makes the check hang is rejected, and an edit made during the check is not lost', async () => {
  const world = await createQueueWorld({ alter: cuedClock });
  const [id, hangs, edited] = await world.swarm('$ touch hang', '$ touch one');
  const { verify: wait, begun, open } = gate(world);
  const verify = `test ! -e hang || { ${wait}; touch ${cuePath(world)}; ${world.sleep.command}; }`;
  const queue = await world.startQueue(id, { verify, options: { timeoutMs: CUED.ms } });
  await begun();
  world.write(join(edited.worktree.root, 'by-hand'), '');
  open();
  const { rejected } = await world.resultOf(queue);
  expect([ids(rejected), world.commits(), world.sleep.pids()]).toEqual([[hangs.id], ['by-hand one'], []]);
});

test('after a crash in a repair, resume lands nothing twice and the agent goes on', async () => {
  const world = await createQueueWorld();
  const [id] = await world.swarm(
    world.member('a', 'echo a >> notes.txt'),
    world.member('b', 'echo b >> notes.txt', 'true'),
  );
  let asked = 0;
  world.plays.b[2] = () => (asked++ ? { calls: [['Bash', { command: "sed -i '/^[<=>]/d' notes.txt" }]] } : HANG);
  const queue = await world.startQueue(id, { repair: 1 });
  await until(() => asked > 0);
  await world.crashDaemon();

  const crashed = await world.cli('wait', queue.id);
  expect(crashed).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(new RegExp(`interrupted[^]*agentd resume ${queue.id}`)),
  });
  expect(await world.cli('resume', queue.id)).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/2 of 2 landed/),
  });
  expect([world.commits(), world.status()]).toEqual([['notes.txt', 'notes.txt'], '']);
  expect(world.read('notes.txt')).toMatch(/three\nb\na\n$/);
});
