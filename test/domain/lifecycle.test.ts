import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEvent, createRecord } from '../../shared/domain/lifecycle.ts';
import { failed, isRunning, killed } from '../../shared/domain/record.ts';

const options = { model: 'm', cwd: '/', mode: 'auto', isolation: 'process' };
const identity = {
  id: 'a00000001',
  parentId: null,
  sessionId: 'a00000001',
  swarmId: null,
  type: 'agent',
  description: '',
};
const CREATED = createRecord({ identity, options, at: 'first' }, '/');

const event = (type, fields = {}) => fc.record({ type: fc.constant(type), at: fc.nat().map(String), ...fields });
const spend = fc.record({
  usage: fc.record({ input: fc.nat(999), output: fc.nat(999), cached: fc.nat(999) }),
  cost: fc.option(fc.nat(9)),
});
const outcome = fc.constantFrom(
  { status: 'completed' },
  failed('timeout', 'Late.'),
  failed('crash', 'Gone.'),
  killed('user', 'Killed.'),
);
const events = fc.array(
  fc.oneof(
    event('turn.started', { background: fc.boolean(), options: fc.constant(options) }),
    event('turn.ended', { outcome, result: fc.option(fc.constant('Text.')), notes: fc.constant([]) }),
    event('turn.rolled_back'),
    fc.record({ type: fc.constant('activity'), activity: fc.constantFrom('tool', 'paused'), pid: fc.nat() }),
    ...['message.assistant', 'spend.own', 'spend.descendant'].map((type) => event(type, { spend })),
    event('from.a.later.version'),
  ),
  { size: 'medium' },
);

/** Checks each step of many seeded histories. */
function forEveryStep(check) {
  const property = fc.property(events, (list) => {
    list.reduce((before, next) => {
      const after = applyEvent(Object.freeze(before), next);
      check(before, next, after);
      return after;
    }, CREATED);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
}

const END = ['status', 'reason', 'error', 'result', 'partial', 'endedAt'];
const pick = (record, keys) => keys.map((key) => record[key]);

test('a status changes only along the diagram, and every edge of it is reached', () => {
  const edges = new Set();
  forEveryStep((before, { type }, after) => {
    if (before.status !== after.status) edges.add(`${before.status} ${type} ${after.status}`);
  });
  const ends = ['completed', 'failed', 'killed'];
  const diagram = ['running_foreground', 'running_background'].flatMap((running) => [
    ...['idle', ...ends].map((rest) => `${rest} turn.started ${running}`),
    ...ends.map((end) => `${running} turn.ended ${end}`),
    `${running} turn.rolled_back idle`,
  ]);
  expect(edges).toEqual(new Set(diagram));
});

test('the first cause of an end stands until the next turn, and a running turn cannot be started again', () => {
  forEveryStep((before, { type }, after) => {
    if (type === 'turn.started' && isRunning(before)) expect(after).toBe(before);
    if (type !== 'turn.started' && !isRunning(before)) expect(pick(after, END)).toEqual(pick(before, END));
  });
});

test('a record carries only the fields of its status', () => {
  forEveryStep((_before, _event, record) => {
    const hasStopped = ['failed', 'killed'].includes(record.status);
    const has = (key) => record[key] !== null;
    expect([has('activity'), has('reason'), has('error'), has('endedAt'), record.partial]).toEqual([
      isRunning(record),
      hasStopped,
      hasStopped,
      hasStopped || record.status === 'completed',
      hasStopped && has('result'),
    ]);
    if (!isRunning(record)) expect(record.pid).toBeNull();
  });
});

test('all that is spent is counted, whatever the status', () => {
  forEveryStep((before, { type, spend: spent }, after) => {
    const tokens = spent?.usage.input ?? 0;
    expect([after.usage.input - before.usage.input, after.treeUsage.input - before.treeUsage.input]).toEqual([
      type === 'spend.descendant' ? 0 : tokens,
      tokens,
    ]);
  });
});
