import { expect, test } from 'vitest';
import { PROGRAMS } from '../../bench/external/programs.ts';
import { createWorldOf, SLOW } from './support.ts';

const NAMES = PROGRAMS.map(({ name }) => name);

test('all five work in worktrees until their checks pass, and land through the merge queue', SLOW, async () => {
  const world = await createWorldOf(...PROGRAMS);
  for (const { name, shell } of PROGRAMS) {
    // The first try fails its check.
    world.say(name, shell(`echo wrong > ${name}.txt`), 'Done.', shell(`echo right > ${name}.txt`), 'Done.');
  }
  const script = `${world.root}/mixed.js`;
  world.write(
    script,
    `export const meta = { name: 'mixed', description: 'One file from each.' };
const start = (name) => agent('<<' + name + '>>', { agentType: name, isolation: 'worktree', verify: 'grep right ' + name + '.txt' });
await parallel(${JSON.stringify(NAMES)}.map((name) => () => start(name)));
return merge({ verify: '! grep wrong *.txt' });`,
  );

  const { status, data } = await world.json('workflow', 'run', script);
  expect({ status, ...data }).toMatchObject({ status: 'completed', ok: true, left: [] });
  expect(NAMES.map((name) => world.git('show', `HEAD:${name}.txt`))).toEqual(NAMES.map(() => 'right'));
  expect(world.git('rev-list', '--count', 'HEAD')).toBe('6');
});
