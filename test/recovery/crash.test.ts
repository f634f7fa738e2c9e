// Kills the daemon or its workers at seeded points of a busy run.
import { expect, test } from 'vitest';
import { occurrences, resultFrame, shareDaemon } from '../durability/stage.ts';
import { call, calls, report } from '../support/model-server.ts';
import { delegate } from '../support/world.ts';
import { checkFiles, familyOf, runAndStrike, strikes } from './strike.ts';

/** An undisturbed run writes a few more durable events than this, so every strike falls inside one. */
const EVENTS_IN_A_RUN = 68;
const MESSAGE = 'Also mind the walnuts.';

const daemon = shareDaemon();

test.for(strikes(20, EVENTS_IN_A_RUN))('round $round: $victim is killed at event $atEvent', async (plan) => {
  const stage = await daemon.stage((request) => reply(request, stage.sleep.command));
  const { root, acknowledged } = await runAndStrike(daemon, plan, stage, async (options) => {
    const root = await daemon.ask('run', { caller: stage.caller, prompt: '<<root>>', options, watch: true });
    await daemon.ask('send', { id: root.id, text: MESSAGE });
    return root;
  });

  const stopped = await stage.wait(root);
  expect(stage.sleep.pids()).toEqual([]);
  expect((await daemon.ask('list')).records).toEqual([]);
  for (const agent of await familyOf(daemon, stopped)) await checkFiles(agent, acknowledged);

  const finished = stopped.status === 'completed' ? stopped : await stage.resume(root);
  expect(finished).toMatchObject({ status: 'completed', result: 'All done.' });
  await checkToldOnce(finished, stage.model.from('root').at(-1).text);

  for (const child of await familyOf(daemon, finished)) {
    if (child.status !== 'completed') expect(await stage.resume(child)).toMatchObject({ status: 'completed' });
  }
  expect(stage.sleep.pids()).toEqual([]);
});

function reply({ name, step }, sleep) {
  const litter = `setsid ${sleep} & nohup ${sleep} >/dev/null 2>&1 & echo started`;
  const background = { run_in_background: true };
  const root = [
    calls(['Bash', { command: sleep, ...background }], delegate('early', background), delegate('first')),
    calls(['Bash', { command: 'echo quick', ...background }], ['Bash', { command: litter }]),
    calls(delegate('second'), delegate('late', background)),
  ];
  const child = [call('Bash', { command: litter }), call('Read', { path: 'notes.txt' })];
  return name === 'root' ? (root[step] ?? 'All done.') : (child[step] ?? report(`Found by ${name}.`));
}

/** `context` is all that the root had read by its last step. */
async function checkToldOnce(root, context) {
  expect(occurrences(context, '<<root>>')).toBe(1);
  expect(occurrences(context, MESSAGE)).toBe(1);
  for (const { task } of await daemon.events(root.id)) {
    if (task?.kind === 'command') {
      const endedWithRoot = occurrences(root.notes.join(), task.id);
      expect(occurrences(context, `${task.id} has ended`) + endedWithRoot).toBe(1);
    } else if (task) {
      const { status, result } = await daemon.ask('show', { id: task.id });
      expect(occurrences(context, status === 'idle' ? `${task.id} has no result` : resultFrame(task.id))).toBe(1);
      if (status === 'completed') expect(occurrences(context, result)).toBe(1);
    }
  }
}
