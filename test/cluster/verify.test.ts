import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createClusterWorld } from './cluster-world.ts';

test('a check runs on the runner, and again on the next if that is lost', async () => {
  const world = await createClusterWorld(({ step }) =>
    step === 1 ? call('Bash', { command: 'touch mended' }) : 'Done.',
  );
  const verify = `echo on $MACHINE; touch junit.xml; test -e mended && { [ $MACHINE = two ] || ${world.sleep.command}; }`;
  const { id } = await world.start('go', { verify, protect: ['notes.txt'] });
  await until(() => world.sleep.pids().length);
  expect(world.model.requests[1].last).toContain('on one');
  await world.startRunner('two');
  world.runners[0].child.kill('SIGKILL');

  const record = await world.request('wait', { id });
  expect(record).toMatchObject({ status: 'completed', runner: 'two', steps: 3, verified: { passed: true, tries: 2 } });
  expect(world.read(`${record.dir}/output/verify.txt`)).toBe('on two\n');
  expect(record.changedFiles).toEqual([`${record.worktree.root}/mended`]);
});
