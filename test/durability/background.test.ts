import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { agentIdIn, commandIdIn, gate, occurrences, resultFrame, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

const inBackground = (name) => delegate(name, { run_in_background: true });
const backgroundCommand = (command) => call('Bash', { command, run_in_background: true });
const onFirstTask = (tool, more) => (request) =>
  call(tool, { task_id: /task_id: (\w+)/.exec(request.results[0])[1], ...more });
const awaitFile = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

test('a background agent is acknowledged at once, and its end wakes the parent once, however many watch', async () => {
  const finding = gate(report('The password is walnut.'));
  const stage = await daemon.stage(steps({ root: [calls(inBackground('kid')), 'Waiting.', 'Heard.'], kid: [finding] }));
  const root = await stage.start('<<root>>');
  const heard = [[], []];
  for (const notices of heard) {
    const client = await connect(daemon.env);
    onTestFinished(() => client.close());
    client.listen({ event: ({ event }) => event.reports?.length && notices.push(event.reports) });
    await client.request('watch', { id: root.id });
  }
  await stage.reaches(root, 'waiting');
  const [kid] = await stage.children(root);
  expect(kid.status).toBe('running_background');
  const fields = stage.model.from('root')[1].last.match(/^\w+(?=: )/gm);
  expect(fields).toEqual(['task_id', 'agent_id', 'status', 'automatic_notification', 'next_step', 'resume_hint']);

  finding.open();
  expect(await stage.wait(root)).toMatchObject({ status: 'completed', result: 'Heard.', steps: 3 });
  expect(occurrences(stage.model.from('root')[2].text, 'The password is walnut.')).toBe(1);
  await expect.poll(() => heard).toEqual([[[kid.id]], [[kid.id]]]);
});

test('a result that was read with TaskOutput is not told again', async () => {
  const root = [calls(inBackground('kid')), onFirstTask('TaskOutput', { block: true }), 'Done.'];
  const finding = gate(report('Found it.'));
  const stage = await daemon.stage(steps({ root, kid: [finding] }));
  const agent = await stage.start('<<root>>');
  await stage.reaches(agent, 'waiting');
  finding.open();
  expect(await stage.wait(agent)).toMatchObject({ status: 'completed', steps: 3 });
  const { results, text } = stage.model.from('root')[2];
  expect(results[1]).toContain('Found it.');
  expect(occurrences(text, 'Found it.')).toBe(1);
});

test('TaskList, TaskOutput and TaskStop take the id that the call gave, and no request follows the stop', async () => {
  const stage = await daemon.stage(
    steps({
      root: [
        calls(inBackground('kid')),
        () => until(() => stage.model.from('kid').length === 2).then(() => call('TaskList', {})),
        onFirstTask('TaskOutput', { block: true, timeout: 0.05 }),
        onFirstTask('TaskStop', { reason: 'not needed' }),
        calls(['TaskList', {}], ['TaskList', { active_only: false }]),
        'Done.',
      ],
      kid: [{ text: 'Half way there.', calls: [['Read', { path: 'notes.txt' }]] }, HANG],
    }),
  );
  const root = await stage.run('<<root>>');
  const [kid] = await stage.children(root);
  const { results, text } = stage.model.from('root').at(-1);
  const [, listed, progress, stopped, active, all] = results;
  expect(kid).toMatchObject({ status: 'killed', reason: 'parent', partial: true });
  for (const state of [listed, progress])
    expect(state).toContain(`${kid.id} (be kid): coder agent, running_background`);
  expect(stopped).toMatch(/Half way there[^]*not needed/);
  expect(active).toBe('No task is running.');
  expect(all).toContain('killed');
  expect(occurrences(text, resultFrame(kid.id))).toBe(1);
  await expect.poll(() => stage.model.from('kid').map(({ closed }) => closed)).toEqual([true, true]);
});

test("the task tools reach only the caller's own tasks", async () => {
  const stage = await daemon.stage(
    steps({
      owner: [calls(inBackground('kid')), 'Waiting.'],
      kid: [HANG],
      other: [
        ({ last }) => calls(...['TaskStop', 'TaskOutput'].map((tool) => [tool, { task_id: agentIdIn(last) }])),
        call('TaskList', { active_only: false }),
        'Done.',
      ],
    }),
  );
  const owner = await stage.start('<<owner>>');
  await stage.reaches(owner, 'waiting');
  const [kid] = await stage.children(owner);
  await stage.run(`<<other>> ${kid.id}`);
  const refusal = expect.stringContaining(`You have no task "${kid.id}"`);
  expect(stage.model.from('other').at(-1).results).toEqual([refusal, refusal, 'You have started no task.']);
  expect((await stage.show(kid)).status).toBe('running_background');
});

test('a background command can be read while it runs, and its end is told once, with its output', async () => {
  const stage = await daemon.stage(
    steps({
      root: [
        backgroundCommand(`echo one; ${awaitFile('go')}; echo two; exit 3`),
        async (request) => {
          await until(() => logSize(root, commandIdIn(request.last)) > 0);
          return onFirstTask('TaskOutput')(request);
        },
        async () => {
          writeFileSync(join(stage.cwd, 'go'), '');
          await until(async () => (await daemon.events(root.id)).some(({ type }) => type === 'command.ended'));
          return call('Read', { path: 'notes.txt' });
        },
        call('TaskList', { active_only: false }),
        'Done.',
      ],
    }),
  );
  const root = await stage.start('<<root>>');
  expect(await stage.wait(root)).toMatchObject({ status: 'completed', notes: [] });
  const [, , running, told, last] = stage.model.requests;
  expect(running.last).toMatch(/running\nOutput so far:\none\n$/);
  expect(told.last).toContain('has ended: exit code 3. Its output:\none\ntwo');
  expect(last.last).toContain('command, exit code 3');
  expect(occurrences(last.text, 'has ended')).toBe(1);
});

test('the log of a command that prints for ever stops at its cap, and TaskStop ends its whole tree', async () => {
  const stage = await daemon.stage(
    steps({
      root: [
        () => backgroundCommand(`setsid ${stage.sleep.command} & yes`),
        async (request) => {
          await until(() => logSize(root, commandIdIn(request.last)) >= 16 * 2 ** 20 && stage.sleep.pids().length);
          return onFirstTask('TaskStop')(request);
        },
        () => `${stage.sleep.pids().length} left`,
      ],
    }),
  );
  const root = await stage.start('<<root>>');
  expect((await stage.wait(root)).result).toBe('0 left');
  const { last } = stage.model.requests[2];
  expect(last).toContain('this file stops at 16 MiB');
  expect(last.length).toBeLessThan(13_000);
  expect(logSize(root, commandIdIn(last))).toBe(16 * 2 ** 20);
});

test("a child's commands end with it, and its parent is told so", async () => {
  const stage = await daemon.stage(
    steps({
      root: [calls(delegate('kid')), ({ last }) => `${stage.sleep.pids().length} left\n${last}`],
      kid: [
        () => backgroundCommand(stage.sleep.command),
        () => call('Bash', { command: `nohup ${stage.sleep.command} >/dev/null 2>&1 &` }),
        () => until(() => stage.sleep.pids().length === 2).then(() => report('It runs.')),
        report('It still runs.'),
        'Nothing more.',
      ],
    }),
  );
  const root = await stage.run('<<root>>');
  expect(root.result).toMatch(/^0 left[^]*Background command b\w+ .* was ended with the agent/);

  const [kid] = await stage.children(root);
  expect(await stage.resume(kid, 'Again.')).toMatchObject({ result: 'Nothing more.', notes: [] });
  expect(stage.model.from('kid').at(-1).last).toContain('it was ended with your last turn');
});

test('without all three task tools, the background is neither mentioned nor allowed', async () => {
  const attempts = calls(inBackground('kid'), ['Bash', { command: 'touch ran', run_in_background: true }]);
  const stage = await daemon.stage(steps({ with: ['Done.'], without: [attempts, 'Done.'] }));
  await stage.run('<<with>>');
  stage.configure('disabled_tools = ["TaskStop"]');
  const root = await stage.run('<<without>>');
  for (const name of ['Agent', 'Bash']) {
    expect(stage.model.from('with')[0].tools[name].parameters.properties).toHaveProperty('run_in_background');
    expect(JSON.stringify(stage.model.from('without')[0].tools[name])).not.toMatch(/background/i);
  }
  expect(stage.model.from('with')[0].tools.Agent.description).toContain('background');
  const refusal = expect.stringContaining('without run_in_background');
  expect(stage.model.from('without')[1].results).toEqual([refusal, refusal]);
  expect(await stage.children(root)).toEqual([]);
  expect(existsSync(join(stage.cwd, 'ran'))).toBe(false);
});

test('across restarts, a result is told once: neither lost nor repeated', async () => {
  const late = gate(report('Late finding.'));
  let isResumed = false;
  const stage = await daemon.stage(
    steps({
      root: [
        calls(inBackground('early'), inBackground('late'), inBackground('never')),
        () => (isResumed ? 'Done.' : reply()),
      ],
      early: [report('Early finding.')],
      late: [late],
      never: [HANG],
    }),
  );
  function reply() {
    if (!stage.model.from('root').at(-1).text.includes('Early finding.')) return 'Waiting.';
    late.open();
    return HANG;
  }
  const root = await stage.start('<<root>>');
  await until(async () => (await stage.children(root))[1]?.status === 'completed');
  await daemon.kill();
  await daemon.start();
  const children = await stage.children(root);
  expect(children.map(({ reason }) => reason)).toEqual([null, null, 'interrupted']);

  isResumed = true;
  await stage.resume(root);
  await daemon.stop();
  await daemon.start();
  expect((await stage.resume(root, 'Anything else?')).status).toBe('completed');
  const { text } = stage.model.from('root').at(-1);
  for (const part of ['Early finding.', 'Late finding.', ...children.map(({ id }) => resultFrame(id))]) {
    expect(occurrences(text, part)).toBe(1);
  }
  expect(readFileSync(join(children[1].dir, 'output/result.md'), 'utf8')).toContain('Late finding.');
});

const logSize = ({ dir }, id) => statSync(join(dir, 'output', `${id}.log`), { throwIfNoEntry: false })?.size;
