// The evaluation itself, on a scripted model. It installs the tasks' packages from npm.
import { rmSync } from 'node:fs';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { applyChanges, createProject, passesTest } from '../../eval/project.ts';
import { TASKS } from '../../eval/tasks.ts';
import { packagePath } from '../../shared/node/package.ts';
import { call, report, serveModel } from '../support/model-server.ts';
import { scratchFolder } from '../support/scratch.ts';

test.each(TASKS)('the test of $name fails at the start, and passes once it is solved', async (task) => {
  const folder = scratchFolder();
  await createProject(task, folder);
  expect(await passesTest(task, folder, task.prompt)).toBe(false);
  const undone = (task.bugs ?? []).map(([file, from, to]) => [file, to, from]);
  applyChanges(folder, [...undone, ...(task.solution?.changes ?? [])]);
  expect(await passesTest(task, folder, task.solution?.answer ?? '')).toBe(true);
});

test('code that ends the test early does not pass it', async () => {
  const task = TASKS.find(({ name }) => name === 'fix/null');
  const folder = scratchFolder();
  await createProject(task, folder);
  applyChanges(folder, [['index.js', '', 'process.exit(0);']]);
  expect(await passesTest(task, folder, '')).toBe(false);
});

test('a run reports each task, and counts a task that asks for a subagent only if one was started', async () => {
  const fix = call('Edit', { path: 'index.js', old_string: 'd * 6', new_string: 'd * 7' });
  const usage = { prompt_tokens: 100, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 50 } };
  const replies = [call('Teleport', {}), call('Bash', { command: 'false' }), fix, { text: report('Fixed') }];
  const model = await serveModel(({ step }) => ({ ...replies[step], usage }));
  const env = { PATH: process.env.PATH, HOME: scratchFolder(), OPENAI_BASE_URL: model.url, AGENTD_MODEL: 'scripted' };
  const args = ['--import', 'tsx', 'eval/main.ts', 'fix/week-told', 'delegate/fix-told'];
  const { stdout } = await execa(process.execPath, args, { cwd: packagePath('.'), env, extendEnv: false });
  onTestFinished(() => rmSync(/ in (\/.+)$/.exec(stdout)[1], { recursive: true }));
  expect(stdout).toMatch(/fix\/week-told +yes +completed +4 +1 +440 +50% +-/);
  expect(stdout).toMatch(/delegate\/fix-told +no +completed/);
  expect(stdout).toMatch(/All +1 of 2 +2 completed +8 +2 +880/);
});
