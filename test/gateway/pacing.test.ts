// The limiter on a simulated clock.
import { getEventListeners, setMaxListeners } from 'node:events';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Limiter } from '../../daemon/gateway/pacing/limiter.ts';
import { advance, initialPace, nextSendAt } from '../../daemon/gateway/pacing/pace.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const ADAPTIVE = { mode: 'adaptive' };
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const permitRequest = (more) => ({
  pacing: ADAPTIVE,
  bulk: true,
  since: performance.now(),
  notBefore: 0,
  tokens: 0,
  signal: new AbortController().signal,
  onWait() {},
  ...more,
});

/** A provider that serves `admits()` requests at once and refuses the rest, and agents that ask it through a limiter. */
function simulate({ admits, pacing = ADAPTIVE, waitMs = 1000, memory }) {
  const limiter = new Limiter(memory);
  const start = performance.now();
  const run = { limiter, serving: 0, refusals: 0, sentAt: [], elapsed: () => performance.now() - start };

  run.ask = async (ms, more) => {
    const mine = permitRequest({ pacing, ...more });
    for (;;) {
      const permit = await limiter.acquire(mine);
      expect(performance.now()).toBeGreaterThanOrEqual(mine.notBefore);
      run.sentAt.push(run.elapsed());
      const isAdmitted = run.serving < admits(run.elapsed());
      run.serving += Number(isAdmitted);
      await sleep(isAdmitted ? ms : 5);
      if (isAdmitted) {
        run.serving--;
        permit.accepted();
        return permit.release({ tokens: more?.used });
      }
      run.refusals++;
      permit.release({ tokens: 0, waitMs });
      mine.notBefore = performance.now() + waitMs;
    }
  };

  run.swarm = async (members, steps, stepMs) => {
    const started = [];
    for (let member = 0; member < members; member++) {
      await limiter.waitForCapacity(new AbortController().signal);
      await sleep(40);
      const work = async () => {
        for (let step = 0; step < steps; step++) await run.ask(stepMs).then(() => sleep(20));
      };
      started.push(work());
    }
    await Promise.all(started);
    return run.elapsed();
  };
  return run;
}

async function finish(promise) {
  await vi.runAllTimersAsync();
  return promise;
}

test.each([
  [128, 5, 4000, 16, 1.15, 40],
  [48, 3, 1000, 8, 1.25, 15],
])(
  '%i agents of %i steps of %i ms keep a provider that admits %i busy',
  async (members, steps, ms, admits, ratio, most) => {
    const run = simulate({ admits: () => admits });
    const elapsed = await finish(run.swarm(members, steps, ms));
    expect(elapsed / ((members * steps * ms) / admits)).toBeLessThan(ratio);
    expect(run.refusals).toBeLessThanOrEqual(most);
    expect(run.sentAt).toHaveLength(members * steps + run.refusals);
  },
);

test('concurrency opens at 16 and grows every 700 ms and for each accepted request; if fixed, from 5 and with time alone', async () => {
  const sentAt = async (mode, length) => {
    const run = simulate({ admits: () => Infinity, pacing: { mode } });
    await finish(Promise.all(Array.from({ length }, () => run.ask(1000))));
    return run.sentAt;
  };
  expect(await sentAt('adaptive', 45)).toEqual([...Array(16).fill(0), 700, ...Array(28).fill(1000)]);
  expect(await sentAt('fixed', 16)).toEqual([
    ...Array(5).fill(0),
    700,
    ...Array(5).fill(1000),
    1400,
    1700,
    2000,
    2000,
    2000,
  ]);
});

test('the next limiter opens at what the provider has taken, unless its pacing is fixed', async () => {
  let kept;
  const memory = { recall: () => kept, remember: (concurrency) => (kept = concurrency) };
  const sentAtOnce = async (length, admits, mode = 'adaptive') => {
    const run = simulate({ admits: () => admits, pacing: { mode }, memory });
    await finish(Promise.all(Array.from({ length }, () => run.ask(500))));
    return run.sentAt.filter((at) => at === 0).length;
  };
  expect([await sentAtOnce(3, Infinity), kept]).toEqual([3, undefined]);
  expect(await sentAtOnce(200, Infinity)).toBe(16);
  expect(await sentAtOnce(60, Infinity, 'fixed')).toBe(5);
  expect(await sentAtOnce(60, Infinity)).toBe(60);
  await sentAtOnce(20, 7);
  expect(await sentAtOnce(20, 7)).toBe(7);
});

test('a provider that refuses everything is asked once for each wait, and is used in full when it recovers', async () => {
  const run = simulate({ admits: (now) => (now < 60_000 ? 0 : 12), waitMs: 5000 });
  const busiest = sleep(110_000).then(() => run.serving);
  await finish(run.swarm(60, 5, 4000));
  expect(run.sentAt.filter((at) => at < 60_000).length).toBeLessThan(20);
  expect(await busiest).toBe(12);
});

test('a single agent gets the next free permit, ahead of a swarm', async () => {
  const run = simulate({ admits: () => 2 });
  const swarm = Promise.all(Array.from({ length: 40 }, () => run.ask(1000)));
  const single = sleep(3100).then(() => run.ask(1000, { bulk: false }).then(run.elapsed));
  await finish(swarm);
  expect(await single).toBeLessThanOrEqual(5100);
});

test('a refused request goes back to the front, and others go on while it waits', async () => {
  const run = simulate({ admits: () => 4, waitMs: 1500, memory: { recall: () => 5, remember() {} } });
  const order = [];
  await finish(
    Promise.all(Array.from({ length: 16 }, (_, n) => run.ask(1000, { since: n }).then(() => order.push(n)))),
  );
  expect(order.slice(0, 9)).toEqual([0, 1, 2, 3, 5, 6, 7, 8, 4]);
});

test.each([
  [{ requestsPerMinute: 30 }, {}, [0, 2000, 4000]],
  [{ tokensPerMinute: 6000 }, { tokens: 1000 }, [0, 10_000, 20_000]],
  [{ tokensPerMinute: 6000 }, { tokens: 1000, used: 3000 }, [0, 30_000, 60_000]],
  [{ tokensPerMinute: 6000 }, { tokens: 12_000 }, [0, 120_000, 240_000]],
])('%o spaces requests of %o', async (limits, size, expected) => {
  const run = simulate({ admits: () => Infinity, pacing: { ...ADAPTIVE, ...limits } });
  await finish(Promise.all(expected.map(() => run.ask(100, size))));
  expect(run.sentAt).toEqual(expected);
});

test('members are held back while several wait, and those who give up leave no timer or listener', async () => {
  const limiter = new Limiter();
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  await limiter.waitForCapacity(signal);
  const acquiring = Array.from({ length: 31 }, () => limiter.acquire(permitRequest({ signal })));
  const settled = Promise.allSettled(acquiring);
  const other = new AbortController();
  const room = limiter.waitForCapacity(other.signal);
  other.abort('stopped');
  await expect(room).rejects.toBe('stopped');
  controller.abort('killed');
  expect((await settled).filter(({ reason }) => reason === 'killed')).toHaveLength(15);
  expect([vi.getTimerCount(), getEventListeners(signal, 'abort')]).toEqual([0, []]);
});

test('whatever the provider admits, every request ends, none comes early, and nothing is left over', async () => {
  const requests = fc.array(
    fc.record({ at: fc.nat(20_000), ms: fc.nat(5000), bulk: fc.boolean(), killAt: fc.option(fc.nat(30_000)) }),
    { minLength: 1, maxLength: 40, size: 'max' },
  );
  const capacities = fc.array(fc.nat(12), { maxLength: 6 });
  const property = fc.asyncProperty(
    requests,
    capacities,
    fc.integer({ min: 50, max: 40_000 }),
    async (list, admits, waitMs) => {
      const run = simulate({ admits: (now) => admits[Math.floor(now / 5000)] ?? 3, waitMs });
      let ended = 0;
      for (const { at, ms, bulk, killAt } of list) {
        const controller = new AbortController();
        if (killAt !== null) setTimeout(() => controller.abort('killed'), killAt);
        void sleep(at)
          .then(() => run.ask(ms, { bulk, signal: controller.signal }))
          .then(
            () => ended++,
            (reason) => reason === 'killed' && ended++,
          );
      }
      await vi.runAllTimersAsync();
      expect(ended).toBe(list.length);

      await vi.advanceTimersByTimeAsync(60_000);
      let free = 0;
      for (let n = 0; n < 5; n++) void run.limiter.acquire(permitRequest()).then(() => free++);
      await vi.advanceTimersByTimeAsync(0);
      expect([free, vi.getTimerCount()]).toEqual([5, 0]);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test('in any order of events the window holds what is in flight, shrinks only when refused, and keeps the rate', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('send', 'send', 'accept', 'end', 'refuse'), fc.nat(3000)), {
    maxLength: 150,
    size: 'max',
  });
  const pacings = fc.record({
    mode: fc.constantFrom('adaptive', 'fixed'),
    requestsPerMinute: fc.option(fc.integer({ min: 1, max: 100 }), { nil: undefined, freq: 2 }),
  });
  const property = fc.property(steps, pacings, (list, pacing) => {
    const events = {
      send: { type: 'sent', pacing, tokens: 0 },
      accept: { type: 'accepted', pacing },
      end: { type: 'ended', pacing, extraTokens: 0 },
      refuse: { type: 'ended', pacing, extraTokens: 0, waitMs: 1000 },
    };
    const sentAt = [];
    let pace = initialPace();
    let now = 0;
    for (const [name, delay] of list) {
      now += delay;
      if (name === 'send' ? nextSendAt(pace, pacing) > now : !pace.inFlight) continue;
      if (name === 'send') sentAt.push(now);
      const before = Object.freeze(pace);
      pace = advance(before, events[name], now);
      const isSound =
        pace.concurrency >= Math.max(pace.inFlight, 1) &&
        (name === 'refuse'
          ? pace.concurrency === Math.max(pace.inFlight, 1)
          : pace.concurrency >= before.concurrency) &&
        sentAt.filter((at) => at > now - 60_000).length <= (pacing.requestsPerMinute ?? Infinity);
      if (!isSound) return false;
    }
    return true;
  });
  expect(fc.check(property, { seed: 4, numRuns: 200 }).counterexample).toBeNull();
});
