// Seeded kills of the daemon or its workers. CRASH_ROUNDS and CRASH_SEED choose the rounds.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { ENTRIES } from '../../shared/node/package.ts';
import { sendSignal } from '../../shared/node/processes/signal.ts';
import { readJsonLines } from '../durability/stage.ts';
import { childrenRunning, isAlive, killAll } from '../support/processes.ts';
import { until } from '../support/world.ts';

export const VICTIMS = ['the daemon', 'the daemon', 'all of agentd', 'one worker', 'every worker'];

export const aStrike = (events, victims = VICTIMS) =>
  fc.record({
    victim: fc.constantFrom(...victims),
    atEvent: fc.integer({ min: 1, max: events }),
    lateMs: fc.nat(5),
    pick: fc.nat(100),
    inThreads: fc.constantFrom(false, false, false, true),
  });

export const seeded = (rounds, arbitrary) =>
  fc
    .sample(arbitrary, {
      seed: Number(process.env.CRASH_SEED ?? 1),
      numRuns: Number(process.env.CRASH_ROUNDS ?? rounds),
      unbiased: true,
    })
    .map((plan, round) => ({ round: round + 1, ...plan }));

export const strikes = (rounds, events) => seeded(rounds, aStrike(events));

export const hitsWorkers = ({ victim }) => victim.includes('worker');

/** Resolves once a daemon serves again, with every durable event that a client was told of. A run may end before its strike. */
export async function runAndStrike(daemon, { victim, atEvent, lateMs, pick, inThreads }, stage, start) {
  const hitsWorker = hitsWorkers({ victim });
  const acknowledged = [];
  const workers = new Map();
  const due = new Promise((resolve) =>
    daemon.client.listen({
      event({ agentId, event }) {
        if (event.pid) workers.set(agentId, event.pid);
        if (event.type === 'turn.ended') workers.delete(agentId);
        if (event.seq) acknowledged.push({ agentId, event });
        if (acknowledged.length >= atEvent && (!hitsWorker || workers.size > 0)) setTimeout(resolve, lateMs);
      },
    }),
  );
  const options = { mode: 'yolo', isolation: !hitsWorker && inThreads ? 'thread' : 'process' };
  const root = await start(options);
  await Promise.race([due, stage.wait(root)]);

  const pids = [...workers.values()];
  if (victim === 'every worker') killAll(pids);
  if (victim === 'one worker' && pids.length > 0) killAll([pids[pick % pids.length]]);
  const scripts = childrenRunning(daemon.client.daemon.pid, ENTRIES.script[1]);
  if (victim === 'its script') killAll(scripts);
  if (victim === 'the run') await daemon.ask('kill', { ids: [root.id] });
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
  if (!hitsWorker) await until(() => !scripts.some(isAlive));
  if (victim === 'the daemon' || victim === 'all of agentd') await daemon.start();
  return { root, acknowledged };
}

/** By their folders, so that a child which its parent never heard of counts too. */
export function familyOf(daemon, { id, dir }) {
  const inside = (folder) => (readdirSync(dir).includes(folder) ? readdirSync(join(dir, folder)) : []);
  return Promise.all([id, ...inside('swarms'), ...inside('subagents')].map((id) => daemon.ask('show', { id })));
}

export async function checkFiles({ id, dir, status, result }, acknowledged) {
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
