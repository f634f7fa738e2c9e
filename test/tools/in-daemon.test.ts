import { existsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mayBeSince } from '../../shared/node/file-version.ts';
import { commandIdIn, shareDaemon, steps } from '../durability/stage.ts';
import { call } from '../support/model-server.ts';
import { until } from '../support/world.ts';

const daemon = shareDaemon();
const onTask = (name, more) => (request) => call(name, { task_id: commandIdIn(request.text), ...more });

test('a server that a command left running is listed, read and stopped as a task', async () => {
  let left;
  const stage = await daemon.stage(
    steps({
      root: [
        () =>
          call('Bash', {
            command: `(until [ -e go ]; do sleep 0.02; done; echo listening; ${stage.sleep.command}) & exit 1`,
          }),
        async ({ text }) => {
          writeFileSync(join(stage.cwd, 'go'), '');
          const { dir } = await stage.show(await started);
          const output = join(dir, 'output', `${commandIdIn(text)}.log`);
          await until(() => stage.sleep.pids().length && existsSync(output) && statSync(output).size);
          return call('TaskList', {});
        },
        onTask('TaskOutput'),
        onTask('TaskStop'),
        () => ((left = stage.sleep.pids()), 'Done.'),
      ],
    }),
  );
  const started = stage.start('<<root>>');
  const record = await stage.wait(await started);
  expect(stage.model.requests.at(-1).results).toEqual([
    expect.stringMatching(/task_id: b\w+.*\n.*exit code 1/),
    expect.stringContaining('command, running'),
    expect.stringContaining('Output so far:\nlistening\n'),
    expect.stringContaining('none of its processes is left'),
  ]);
  expect([left, record.notes]).toEqual([[], []]);
  const tasks = (await daemon.events(record.id)).flatMap(({ task }) => task ?? []);
  expect(tasks).toMatchObject([{ kind: 'command', background: false }]);
});

test("a background command's report keeps the failure in the middle of its output", async () => {
  const command = `seq -f 'ok %g handles errors' 9999; echo 'not ok 10000 - rounds'; seq -f 'ok %g' 10001 20000`;
  const stage = await daemon.stage(
    steps({
      root: [call('Bash', { command, run_in_background: true }), onTask('TaskOutput', { block: true }), 'Done.'],
    }),
  );
  await stage.run('<<root>>');
  expect(stage.model.requests.at(-1).results[1]).toMatch(/\n10000\tnot ok 10000 - rounds\n.*\nok 20000\n/s);
});

test.each([
  ['gpt-5.1', 'go', ['apply_patch']],
  ['openai/codex-mini', 'fix plots.ipynb', ['apply_patch', 'NotebookEdit']],
  ['gpt-4.1', 'go', []],
  ['gpt-35-turbo', 'go', []],
])('%s, asked to %s, is also shown %j', async (model, prompt, expected) => {
  const stage = await daemon.stage(() => 'Done.');
  await stage.run(prompt, { model });
  const { tools } = stage.model.requests[0];
  expect(['Edit', 'apply_patch', 'NotebookEdit'].filter((name) => name in tools)).toEqual(['Edit', ...expected]);
});

test('a notebook that appears in a folder that was listed brings NotebookEdit', async () => {
  const stage = await daemon.stage(() => 'Done.');
  // Only a folder that has been still for a moment is not listed again.
  await until(() => !mayBeSince(statSync(stage.cwd).ctimeMs, Date.now()));
  await stage.run('go');
  writeFileSync(join(stage.cwd, 'plots.ipynb'), '{}');
  await stage.run('go');
  expect(stage.model.requests.map(({ tools }) => 'NotebookEdit' in tools)).toEqual([false, true]);
});
