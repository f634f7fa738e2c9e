import { expect, test } from 'vitest';
import { parseCost, parseTokens } from '../../shared/domain/amounts.ts';

test('token counts are read as people type them', () => {
  const counts = { 2e6: ['2M', '2m', ' 2 M ', '2_000_000', '2,000,000', '2e6', '2000k'], 11e5: ['1.1M'], 5e5: ['.5M'] };
  for (const [count, forms] of Object.entries(counts))
    for (const form of forms) expect(parseTokens(form), form).toEqual({ value: Number(count) });
  expect(parseTokens('0', 0)).toEqual({ value: 0 });
  for (const form of ['', '0', '-1', '1.5', '1,5M', '1,500k', '1,50', '2MB', 'M', '1.0001k', '9e99', '_1', '2e3k'])
    expect(parseTokens(form).expected, form).toContain('"500k"');
});

test('so are amounts of money, unless a comma leaves them in doubt', () => {
  const amounts = { 5: ['5', '$5', '5$', '$ 5.00'], 0.5: ['0.50', '$.5'], 1000: ['1_000'], 1e-7: ['1e-7'] };
  for (const [amount, forms] of Object.entries(amounts))
    for (const form of forms) expect(parseCost(form), form).toEqual({ value: Number(amount) });
  for (const form of ['5,50', '$1,000', '1.000,50']) expect(parseCost(form).expected, form).toContain('comma');
  for (const form of ['', '$', '0', '-5', '5k', '€5', 'bash.50', 'Infinity', '1e999', '0x10'])
    expect(parseCost(form).expected, form).toContain('above 0');
});
