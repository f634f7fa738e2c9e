import { expect, onTestFinished, test, vi } from 'vitest';
import { Countdown } from '../../shared/domain/countdown.ts';

function startCountdown(ms) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const expire = vi.fn();
  const expiriesAfter = (passed) => vi.advanceTimersByTime(passed) && expire.mock.calls.length;
  return { countdown: new Countdown(ms, expire), expiriesAfter };
}

test('it stands still until the last holder lets go', () => {
  const { countdown, expiriesAfter } = startCountdown(1000);
  expect(expiriesAfter(600)).toBe(0);
  for (const restart of [countdown.hold(), countdown.hold()]) {
    expect(expiriesAfter(5000)).toBe(0);
    restart();
  }
  expect([expiriesAfter(399), expiriesAfter(1)]).toEqual([0, 1]);
});

test('once cancelled it never fires, even when a holder lets go', () => {
  const { countdown, expiriesAfter } = startCountdown(1000);
  const restart = countdown.hold();
  countdown.cancel();
  restart();
  expect(expiriesAfter(5000)).toBe(0);
});

test("a time beyond Node's longest timer is kept", () => {
  const { expiriesAfter } = startCountdown(2 ** 32);
  expect([expiriesAfter(2 ** 32 - 1), expiriesAfter(1)]).toEqual([0, 1]);
});
