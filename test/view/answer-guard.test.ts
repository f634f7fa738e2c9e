import { expect, onTestFinished, test, vi } from 'vitest';
import { AnswerGuard, SEEING_MS } from '../../shared/view/answer-guard.ts';

test('an answer counts only after a request has stood in view with no input', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const guard = new AnswerGuard(() => {});
  const after = (ms) => {
    vi.advanceTimersByTime(ms);
    return guard.admits();
  };
  const enough = SEEING_MS + 10;
  expect([after(enough), after(enough)]).toEqual([false, false]);

  guard.show();
  // A held key, as X11 repeats it.
  expect([660, ...Array(100).fill(40)].some(after)).toBe(false);
  expect([after(enough), after(0)]).toEqual([true, true]);

  guard.hide();
  expect(after(enough)).toBe(false);
  guard.show();
  expect([after(0), after(enough)]).toEqual([false, true]);
});
