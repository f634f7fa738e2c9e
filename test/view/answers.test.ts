import { expect, test } from 'vitest';
import { answerOfText, choicesFor, replyOf } from '../../shared/view/answers.ts';
import { answerOf } from '../../shared/view/request-form.ts';

const [permission, plan, question] = ['permission', 'plan', 'question'].map((kind) => ({ kind, rules: ['Bash'] }));
const asking = (labels, multiSelect) => ({
  question: 'Which?',
  options: labels.map((label) => ({ label })),
  multiSelect,
});

test('a request is only ever given a choice that it offers, typed or in a form', () => {
  expect([permission, plan, question].map(choicesFor)).toEqual([
    ['approve', 'always', 'deny'],
    ['approve', 'deny'],
    ['deny'],
  ]);
  expect([' Yes ', 'a', 'NO', ' not now ', ' '].map((typed) => answerOfText(permission, typed))).toEqual([
    { verdict: 'approved' },
    { verdict: 'approved', always: true, similar: true },
    { verdict: 'denied' },
    { verdict: 'denied', reason: 'not now' },
    null,
  ]);
  expect(answerOfText(plan, 'always')).toEqual({ verdict: 'denied', reason: 'always' });
  const always = { action: 'accept', content: { decision: 'always' } };
  expect([permission, plan].map((request) => answerOf(request, always))).toEqual([
    { verdict: 'approved', always: true, similar: true },
    null,
  ]);
});

test('typed words replace a single pick, and join several', () => {
  expect(replyOf(asking(['Oak', 'Elm'], false), [1])).toBe('Elm');
  expect(replyOf(asking(['Oak', 'Elm'], false), [1], ' Ash ')).toBe('Ash');
  expect(replyOf(asking(['Oak', 'Elm'], true), [0, 1], 'Ash')).toBe('Oak, Elm, Ash');
  expect(replyOf(asking(['Oak', 'Elm'], true), [], ' ')).toBe('');
});

test('options go by number where their labels are blank, or would be read as numbers', () => {
  expect(replyOf(asking(['Oak', ' '], false), [1])).toBe('2');
  expect(replyOf(asking(['3', '2', '1'], true), [0, 1])).toBe('1, 2');
  expect(replyOf(asking(['3', '2', '1'], true), [0])).toBe('3');
});
