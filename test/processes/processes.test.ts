import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { membersOf } from '../../shared/node/processes/members.ts';
import { isOverMemory } from '../../shared/node/processes/memory.ts';
import { freeze, sweep, thaw } from '../../shared/node/processes/sweep.ts';
import { currentTick, processIdentity, scanProcesses } from '../../shared/node/processes/table.ts';
import { isAlive, isStopped, killAll, pidsWithVariable, uniqueSleep } from '../support/processes.ts';

/** A daemon's worth of marked commands, and a sleep by which to count their processes. */
function setUp() {
  const variable = MARK_PREFIX + randomBytes(8).toString('hex');
  const since = currentTick();
  const sleep = uniqueSleep();
  const scope = (value, ...groups) => ({ mark: { variable, value }, groups: new Set(groups), since });
  const start = (value, script, detached = true) =>
    spawn('bash', ['-c', script], { detached, env: { PATH: process.env.PATH, [variable]: value }, stdio: ['ignore'] });
  onTestFinished(async () => {
    await sweep(scope(''), { graceMs: 0 });
    killAll(sleep.pids());
  });
  return { variable, scope, start, sleep, sleeps: (count) => expect.poll(sleep.pids).toHaveLength(count) };
}

test('a sweep ends what is detached, orphaned or deaf to SIGTERM', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  start('a.1/1', sleep.stubborn);
  await sleeps(4);
  await sweep(scope('a.1'), { graceMs: 50 });
  expect(sleep.pids()).toEqual([]);
});

test('a mark matches itself and what is below it, and nothing else', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  const children = ['a.1', 'a.1/2', 'a.10', 'b.1'].map((value) => start(value, sleep.command, false));
  const stranger = setUp().start('a.1', sleep.command);
  await sleeps(5);
  await sweep(scope('a.1'), { graceMs: 0 });
  expect(children.map(({ pid }) => isAlive(pid))).toEqual([false, false, true, true]);
  await sweep({ ...scope(''), since: currentTick() + 100 }, { graceMs: 0 });
  expect(sleep.pids()).toHaveLength(3);
  await sweep(scope(''), { graceMs: 0 });
  expect(sleep.pids()).toEqual([stranger.pid]);
});

test.each([
  ['its group', (sleep) => `env -i ${sleep} &`, 1, true],
  ['its session', (sleep) => `(set -m; env -i ${sleep} &); ${sleep}`, 2, false],
  ['a parent that dies first', (sleep) => `(trap '' TERM; exec setsid env -i ${sleep}) & ${sleep}`, 2, false],
])('a process with no environment is found by %s', async (_, script, count, isGroupKnown) => {
  const { scope, start, sleep, sleeps } = setUp();
  const { pid } = start('a', script(sleep.command));
  await sleeps(count);
  await sweep(isGroupKnown ? scope('a', pid) : scope('a'), { graceMs: 100 });
  expect(sleep.pids()).toEqual([]);
});

test("a marked process does not draw in a session older than the scope, such as a terminal's", () => {
  const entry = (pid, startTick, marks) => [pid, { pid, parent: 1, group: pid, session: 1e7, startTick, marks }];
  const table = new Map([entry(1e7, 5, []), entry(1e7 + 1, 20, ['M=a']), entry(1e7 + 2, 20, [])]);
  const members = membersOf({ mark: { variable: 'M', value: 'a' }, groups: new Set(), since: 10 }, table);
  expect(members.map(({ pid }) => pid)).toEqual([1e7 + 1]);
});

test('an empty group is forgotten', async () => {
  const { scope, start } = setUp();
  const child = start('a', 'true');
  await once(child, 'exit');
  const swept = scope('a', child.pid);
  await sweep(swept, { graceMs: 0 });
  expect(swept.groups.size).toBe(0);
});

test('SIGTERM comes first, even to a stopped process, and the grace ends when all are gone', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  const child = start('a', `trap 'exit 9' TERM; ${sleep.command} & wait`);
  const exit = once(child, 'exit');
  await sleeps(1);
  await freeze(scope('a'));
  await sweep(scope('a'), { graceMs: 1e9 });
  expect(await exit).toEqual([9, null]);
});

test('force cuts the grace short', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  start('a', sleep.stubborn);
  await sleeps(4);
  const force = new AbortController();
  const swept = sweep(scope('a'), { graceMs: 1e9, force: force.signal });
  await sleeps(1);
  force.abort();
  await swept;
  expect(sleep.pids()).toEqual([]);
});

test('a sweep catches what is forked while it runs', async () => {
  const { scope, start, sleep, variable } = setUp();
  start('a', `trap '' TERM; for i in {1..300}; do setsid ${sleep.command} & done; wait`);
  await expect.poll(() => sleep.pids().length, { interval: 1 }).toBeGreaterThan(3);
  await sweep(scope('a'), { graceMs: 0 });
  expect([sleep.pids(), pidsWithVariable(`${variable}=a`)]).toEqual([[], []]);
});

test('a sweep finds a process that is only just starting', async () => {
  const { scope, start, sleep } = setUp();
  for (let round = 0; round < 20; round++) {
    const { pid } = start('a', `exec env env env ${sleep.command}`);
    await sweep(scope('a'), { graceMs: 0 });
    expect(processIdentity(pid)).toBeNull();
  }
});

test('freeze and thaw reach every process', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  start('a', sleep.stubborn);
  await sleeps(4);
  await freeze(scope('a'));
  expect(sleep.pids().filter(isStopped)).toHaveLength(4);
  await thaw(scope('a'));
  expect(sleep.pids().map(isStopped)).toEqual([false, false, false, false]);
});

test('callers share a scan, but never one that began before they asked', async () => {
  const since = currentTick();
  const [first, second] = await Promise.all([scanProcesses(since), scanProcesses(since)]);
  expect(first).toBe(second);
  expect(await scanProcesses(since)).not.toBe(first);
});

test('an identity lasts as long as its process, and a zombie has none', async () => {
  const { start, sleep, sleeps } = setUp();
  const parent = start('a', `${sleep.command} & exec ${sleep.command}`);
  await sleeps(2);
  const child = sleep.pids().find((pid) => pid !== parent.pid);
  const identity = processIdentity(child);
  expect(identity).toEqual(expect.any(String));
  expect([processIdentity(child) === identity, processIdentity(parent.pid) === identity]).toEqual([true, false]);
  killAll([child]);
  await expect.poll(() => processIdentity(child)).toBeNull();
});

test('memory is added up over a tree, counting shared pages once', async () => {
  const { scope, start, sleep, sleeps } = setUp();
  const MB = 1e6;
  start('a', `printf -v big %30000000s; for i in {1..8}; do (${sleep.command}; :) & done; wait`);
  await sleeps(8);
  expect(await isOverMemory(scope('a'), [], 20 * MB)).toBeGreaterThan(30 * MB);
  expect(await isOverMemory(scope('a'), [], 200 * MB)).toBeNull();
  expect(await isOverMemory(scope('b'), [], MB)).toBeNull();
  expect(await isOverMemory(scope('b'), [process.pid], MB)).toBeGreaterThan(MB);
});
