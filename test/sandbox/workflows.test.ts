import { expect, test } from 'vitest';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { until } from '../support/world.ts';
import { createSandboxed } from './played.ts';
import { IN_SANDBOX } from './support.ts';

test("a workflow's command is confined like an agent's, and leaves nothing running", async () => {
  const world = await createSandboxed({ alter: cuedClock });
  const { command, stubborn, pids } = world.sleep;
  world.write('closed/plan.txt', 'not for commands');
  const { id } = await world.request('workflow', {
    caller: { cwd: world.cwd, env: world.env },
    script: { text: 'const all = []; for (const each of args) all.push(await sh(...each)); return all' },
    args: [
      [`${IN_SANDBOX}; touch made; setsid ${command} & echo out > /dev/stdout; echo err > /dev/stderr`],
      ['touch "$HOME/.profile"; touch .git/hooks/pre-commit'],
      ["node -e \"process.stdout.write(fs.readFileSync('clo' + 'sed/plan.txt'))\""],
      [`echo out; echo err >&2; ${stubborn}`, { timeout: CUED.seconds }],
    ],
    options: { mode: 'auto', onAsk: 'deny', deny: ['Read(closed/**)'] },
  });
  await until(() => pids().length === 4);
  timeIsUp(world);
  expect((await world.request('wait', { id })).data).toMatchObject([
    { code: 0, stdout: 'out\n', stderr: 'err\n' },
    { code: 1, stderr: expect.stringContaining('Read-only file system') },
    { code: 1, stdout: '' },
    { code: null, stdout: 'out\n', stderr: 'err\n' },
  ]);
  expect(['made', '../user/.profile', '.git/hooks/pre-commit'].map(world.exists)).toEqual([true, false, false]);
  expect(pids()).toEqual([]);
});
