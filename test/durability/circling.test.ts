import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NOT_CIRCLING, observeStep } from '../../worker/loop/circling.ts';

const grep = (pattern, more) => ({
  name: 'Grep',
  arguments: JSON.stringify({ pattern }),
  result: 'none',
  ms: 1,
  ...more,
});

/** The verdicts other than `go`, each with its step from 1, until a stop. */
function verdictsOn(callsAt, count = 100) {
  const verdicts = [];
  let state = NOT_CIRCLING;
  for (let step = 1; step <= count && state.verdict !== 'stop'; step++) {
    state = observeStep(state, [callsAt(step)].flat());
    if (state.verdict !== 'go') verdicts.push([state.verdict, step]);
  }
  return verdicts;
}

const ONE_CALL = [
  ['warn', 5],
  ['stop', 9],
];

test('after any lead-in, a cycle of up to 5 calls is warned once, and stopped within 30 steps of its first repeat', () => {
  const cycles = fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'e'), { minLength: 1, maxLength: 5 });
  const property = fc.property(fc.nat(20), cycles, (leadIn, cycle) => {
    const verdicts = verdictsOn((step) => grep(step <= leadIn ? step : cycle[step % cycle.length]));
    expect(verdicts.map(([verdict]) => verdict)).toEqual(['warn', 'stop']);
    expect(verdicts[1][1]).toBeLessThanOrEqual(leadIn + 2 + 30);
  });
  fc.assert(property, { seed: 1 });
});

test.for([
  ['the same call', () => grep('a')],
  ['malformed arguments', () => grep('a', { arguments: '{"pattern' })],
  ['other spacing and order', (step) => grep('a', { arguments: step % 7 ? '{"a":1,"b":2}' : '{ "b": 2, "a": 1 }' })],
  ['a new label', (step) => grep('a', { arguments: `{"command":"make","description":"try ${step}"}` })],
  ['the same calls in another order', (step) => (step % 7 ? [grep('a'), grep('b')] : [grep('b'), grep('a')])],
  ['long output under a new name', (step) => grep('a', { result: `all of it is in /home/a1/output/${step}-0.txt.]` })],
])('%s is a repeat', ([, callsAt]) => expect(verdictsOn(callsAt)).toEqual(ONE_CALL));

test.for([
  ['a changed result', (step) => grep('a', { result: `${step}%` })],
  ["a changed name in a project's own output folder", (step) => grep('a', { result: `build/output/frame${step}.png` })],
  ['a call of 5 seconds', () => grep('a', { ms: 5000 })],
  ['a check between waits', (step) => (step % 2 ? grep('a') : grep('sleep', { ms: 6000 }))],
  ['the same test after each new edit', (step) => (step % 2 ? grep('test') : grep(step))],
])('%s is no repeat', ([, callsAt]) => expect(verdictsOn(callsAt)).toEqual([]));

test('an agent that heeds the warning goes on, and is stopped only by a whole new circle', () => {
  expect(verdictsOn((step) => grep(step <= 5 ? 'a' : step))).toEqual([['warn', 5]]);
  expect(verdictsOn((step) => grep(step <= 5 ? 'a' : 'b'))).toEqual([
    ['warn', 5],
    ['stop', 14],
  ]);
});
