import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { killAll, uniqueSleep } from '../support/processes.ts';
import { toolbox } from './toolbox.ts';

test('a group is reported from its start until it is empty', async () => {
  const { run, groups } = toolbox();
  const sleep = uniqueSleep();
  await run('Bash', { command: `${sleep.command} >/dev/null 2>&1 &` });
  await expect.poll(sleep.pids).toHaveLength(1);
  const [[group]] = groups;
  expect(groups).toEqual([[group, true]]);
  killAll(sleep.pids());
  await expect.poll(() => groups.at(-1)).toEqual([group, false]);
});

test('a sweep leaves nothing, not even a zombie child, and nothing can start after it', async () => {
  const { run, text, commands, groups, backgroundEnds } = toolbox();
  const sleep = uniqueSleep();
  await run('Bash', { command: sleep.stubborn }, { taskId: 'b1' });
  const running = run('Bash', { command: sleep.stubborn });
  await expect.poll(sleep.pids).toHaveLength(8);
  await commands.sweep();
  await commands.settled();
  expect(sleep.pids()).toEqual([]);
  expect(groups.filter(([leader]) => existsSync(`/proc/${leader}`))).toEqual([]);
  expect([(await running).isError, backgroundEnds]).toEqual([true, []]);
  expect(await text('Bash', { command: 'true' })).toMatch(/turn has ended/);
});

test('a program that cannot start is an error, and no group', async () => {
  const { commands, cwd, groups } = toolbox();
  await expect(commands.launch({ program: './absent', args: [], cwd })).rejects.toMatchObject({ code: 'ENOENT' });
  expect(groups).toEqual([]);
});

test('an unknown tool and a cancelled call are results', async () => {
  const { run, at } = toolbox();
  expect((await run('constructor', {})).isError).toBe(true);
  expect((await run('Write', { path: 'a', content: '' }, { signal: AbortSignal.abort() })).isError).toBe(true);
  expect(existsSync(at('a'))).toBe(false);
});
