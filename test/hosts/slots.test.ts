import { setImmediate as settle } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SlotClaim, Slots } from '../../daemon/runtime/slots.ts';

const never = () => new AbortController().signal;

test('returning parents go first, then single agents, then swarms, each in order', async () => {
  const slots = new Slots(1);
  const free = await slots.take('single', never());
  const order = [];
  const turns = ['swarm 1', 'single 1', 'returning 1', 'swarm 2', 'single 2'].map(async (name) => {
    const leave = await slots.take(name.split(' ')[0], never());
    order.push(name);
    leave();
  });
  free();
  await Promise.all(turns);
  expect(order).toEqual(['returning 1', 'single 1', 'single 2', 'swarm 1', 'swarm 2']);
});

test('a swarm that holds every slot leaves room for one other agent, and a higher limit admits more', async () => {
  const slots = new Slots(1);
  const admitted = [];
  for (const lane of ['swarm', 'swarm', 'single', 'single'])
    void slots.take(lane, never()).then(() => admitted.push(lane));
  await settle();
  expect(admitted).toEqual(['swarm', 'single']);
  slots.limit = 4;
  await settle();
  expect(admitted).toEqual(['swarm', 'single', 'single', 'swarm']);
});

test('no order of taking, leaving and stopping exceeds the limit or loses a slot', async () => {
  const moves = fc.array(fc.tuple(fc.nat(5), fc.constantFrom('single', 'returning', 'leave', 'stop'), fc.boolean()), {
    size: 'medium',
  });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 3 }), moves, async (limit, list) => {
    const slots = new Slots(limit);
    const turns = Array.from({ length: 6 }, () => {
      const stopping = new AbortController();
      return { stopping, slot: new SlotClaim(slots, stopping.signal), claim: null };
    });
    function leave(turn) {
      turn.claim = null;
      turn.slot.leave();
    }
    for (const [number, move, waits] of list) {
      const turn = turns[number];
      if (move === 'stop') turn.stopping.abort();
      else if (move === 'leave') leave(turn);
      else {
        const claim = (turn.claim ??= { isHeld: false });
        turn.slot.take(move).then(
          () => (claim.isHeld = true),
          () => {},
        );
      }
      if (waits) await settle();
      expect(turns.filter(({ claim }) => claim?.isHeld).length).toBeLessThanOrEqual(limit);
    }

    turns.forEach(leave);
    let free = 0;
    for (let count = 0; count <= limit; count++) void slots.take('single', never()).then(() => free++);
    await settle();
    expect(free).toBe(limit);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
