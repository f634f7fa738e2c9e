import { expect, test } from 'vitest';
import { formatDuration } from '../../shared/domain/duration.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';

test('ps finds work by folder, status and age, marks what is open, and adds up the turns', async () => {
  const world = await createConnectedWorld(({ name, step }) =>
    name === 'hang' ? HANG : step ? 'Done.' : call('Write', { path: 'a.txt', content: 'a' }),
  );
  const caller = { cwd: world.cwd, env: world.env };
  world.write('../other/file', '');
  const [unchecked, checked, elsewhere, running] = await Promise.all([
    world.finish('one', { worktree: true }),
    world.finish('two', { worktree: true, verify: 'true' }),
    world.finish('three', { cwd: world.path('../other') }),
    world.start('<<hang>>'),
  ]);
  const again = await world.request('wait', await world.request('resume', { id: elsewhere.id, prompt: 'on', caller }));

  const cases = [
    ['--folder .', unchecked, checked, running],
    ['--folder ../other --status completed,running', elsewhere],
    ['--status unmerged --since 1h', unchecked, checked],
    ['--status unverified', unchecked],
    ['--before 1h'],
  ];
  for (const [flags, ...wanted] of cases) {
    const { stdout } = await world.cli('ps', '-q', ...flags.split(' '));
    expect(new Set(stdout.split('\n').filter(Boolean)), flags).toEqual(new Set(wanted.map(({ id }) => id)));
  }

  const { stdout } = await world.cli('ps', '-a');
  const took = ({ startedAt, endedAt }) => Date.parse(endedAt) - Date.parse(startedAt);
  expect(stdout).toMatch(new RegExp(`${unchecked.id} .* ${world.cwd} +\\[unmerged, unverified\\] one`));
  expect(stdout).toMatch(/\[unmerged\] two/);
  expect(stdout).toMatch(new RegExp(`${elsewhere.id} .* ${formatDuration(took(elsewhere) + took(again))} `));
  expect(await world.cli('ps', '--status', 'done')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/no "done".*completed/),
  });
});
