// Kills the daemon or its workers at seeded points of a busy run. CRASH_ROUNDS and CRASH_SEED choose the rounds.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sendSignal } from '../../shared/node/processes/signal.ts';
import { occurrences, readJsonLines, resultFrame, shareDaemon } from '../durability/stage.ts';
import { call, calls, report } from '../support/model-server.ts';
import { isAlive, killAll } from '../support/processes.ts';
import { delegate, until } from '../support/world.ts';

const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 20);
const SEED = Number(process.env.CRASH_SEED ?? 1);

/** An undisturbed run writes a few more durable events than this, so every strike falls inside one. */
const EVENTS_IN_A_RUN = 68;
const MESSAGE = 'Also mind the walnuts.';

const plans = fc.sample(
  fc.record({
    victim: fc.constantFrom('the daemon', 'the daemon', 'all of agentd', 'one worker', 'every worker'),
    atEvent: fc.integer({ min: 1, max: EVENTS_IN_A_RUN }),
    lateMs: fc.nat(5),
    pick: fc.nat(100),
    inThreads: fc.constantFrom(false, false, false, true),
  }),
  { seed: SEED, numRuns: ROUNDS, unbiased: true },
);

const daemon = shareDaemon();

test.for(plans.map((plan, round) => ({ round: round + 1, ...plan })))(
  'round $round: $victim is killed at event $atEvent',
  async (plan) => {
    const stage = await daemon.stage((request) => reply(request, stage.sleep.command));
    const { root, acknowledged } = await runAndStrike(stage, plan);

    const stopped = await stage.wait(root);
    expect(stage.sleep.pids()).toEqual([]);
    expect((await daemon.ask('list')).records).toEqual([]);
    for (const agent of await familyOf(stopped)) await checkFiles(agent, acknowledged);

    const finished = stopped.status === 'completed' ? stopped : await stage.resume(root);
    expect(finished).toMatchObject({ status: 'completed', result: 'All done.' });
    await checkToldOnce(finished, stage.model.from('root').at(-1).text);

    for (const child of await familyOf(finished)) {
      if (child.status !== 'completed') expect(await stage.resume(child)).toMatchObject({ status: 'completed' });
    }
    expect(stage.sleep.pids()).toEqual([]);
  },
);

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

/** Resolves once a daemon serves again, with every durable event that a client was told of. */
async function runAndStrike(stage, { victim, atEvent, lateMs, pick, inThreads }) {
  const hitsDaemon = !victim.includes('worker');
  const acknowledged = [];
  const workers = new Map();
  const due = new Promise((resolve) =>
    daemon.client.listen({
      event({ agentId, event }) {
        if (event.pid) workers.set(agentId, event.pid);
        if (event.type === 'turn.ended') workers.delete(agentId);
        if (event.seq) acknowledged.push({ agentId, event });
        if (acknowledged.length >= atEvent && (hitsDaemon || workers.size > 0)) setTimeout(resolve, lateMs);
      },
    }),
  );
  const options = { mode: 'yolo', isolation: hitsDaemon && inThreads ? 'thread' : 'process' };
  const root = await daemon.ask('run', { caller: stage.caller, prompt: '<<root>>', options, watch: true });
  await daemon.ask('send', { id: root.id, text: MESSAGE });
  await due;

  const pids = [...workers.values()];
  if (victim === 'every worker') killAll(pids);
  if (victim === 'one worker' && pids.length > 0) killAll([pids[pick % pids.length]]);
  if (victim === 'the daemon') {
    await daemon.kill();
    // Nothing waits for the next daemon to clean up.
    await until(() => daemon.residents().length + stage.sleep.pids().length === 0);
  }
  if (victim === 'all of agentd') {
    // Stopped first, so that none sees another die: only the next daemon is left to sweep.
    const residents = daemon.residents();
    for (const pid of residents) sendSignal(pid, 'SIGSTOP');
    killAll(residents);
    await until(() => !residents.some(isAlive));
  }
  if (hitsDaemon) await daemon.start();
  return { root, acknowledged };
}

/** By their folders, so that a child which its parent never heard of counts too. */
function familyOf({ id, dir }) {
  const children = readdirSync(dir).includes('subagents') ? readdirSync(join(dir, 'subagents')) : [];
  return Promise.all([id, ...children].map((id) => daemon.ask('show', { id })));
}

async function checkFiles({ id, dir, status, result }, acknowledged) {
  expect(status).not.toMatch(/running/);
  const events = readJsonLines(join(dir, 'wire.jsonl'));
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, place) => place + 1));
  for (const { agentId, event } of acknowledged) if (agentId === id) expect(events[event.seq - 1]).toEqual(event);

  const messages = events.filter(({ type }) => type.startsWith('message.'));
  const callCount = messages.flatMap(({ message }) => message?.calls ?? []).length;
  expect(messages.filter(({ type }) => type === 'message.tool')).toHaveLength(callCount);
  if (messages.length > 0) expect(readJsonLines(join(dir, 'context.jsonl'))).toHaveLength(messages.length + 1);
  if (result) expect(readFileSync(join(dir, 'output/result.md'), 'utf8')).toBe(result);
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
