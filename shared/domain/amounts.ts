// Counts of tokens and amounts of money, as people type them.

/** `expected` completes the sentence "It must be ...". */
export type Parsed = { value: number } | { expected: string };

const NUMBER = String.raw`(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)`;
const TOKENS = new RegExp(`^(${NUMBER})(?:e\\+?(\\d+)| ?([kmgb]))?$`);
const COST = new RegExp(`^${NUMBER}(?:e[+-]?\\d+)?$`);
const EXPONENTS: Record<string, number> = { k: 3, m: 6, g: 9, b: 9 };

export function parseTokens(text: string, least = 1): Parsed {
  // A count is whole, so commas between groups of three digits can only mean thousands.
  const spelled = text
    .trim()
    .toLowerCase()
    .replace(/^[1-9]\d{0,2}(?:,\d{3})+$/, (grouped) => grouped.replaceAll(',', ''));
  const [, digits, exponent, suffix = ''] = TOKENS.exec(spelled) ?? [];
  // Not a product, since 1.1 * 1e6 is not whole.
  const value = Number(`${digits?.replaceAll('_', '')}e${exponent ?? EXPONENTS[suffix] ?? 0}`);
  if (Number.isSafeInteger(value) && value >= least) return { value };
  return { expected: `a whole number of tokens, ${least} or more, such as 50000, "500k" or "1.5M"` };
}

export function parseCost(text: string): Parsed {
  const spelled = text.trim().replace(/^\$ ?| ?\$$/, '');
  if (/^[\d.]+,[\d.,]+$/.test(spelled)) {
    return {
      expected:
        'written without a comma, which marks thousands in some countries and decimals in others. Write 1000 or 5.50',
    };
  }
  const value = COST.test(spelled) ? Number(spelled.replaceAll('_', '')) : 0;
  if (value > 0 && Number.isFinite(value)) return { value };
  return { expected: "an amount above 0 in the currency of the model's prices, such as 5 or 0.50" };
}
