/** Tokens. `input` includes `cached`. */
export interface Usage {
  input: number;
  output: number;
  cached: number;
}

export const NO_USAGE: Usage = { input: 0, output: 0, cached: 0 };

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  output: a.output + b.output,
  cached: a.cached + b.cached,
});

export const totalTokens = (usage: Usage): number => usage.input + usage.output;

/** Null stands for no price known, so it is not zero and adds nothing. */
export const addCost = (a: number | null, b: number | null): number | null => (b === null ? a : (a ?? 0) + b);

export const CHARS_PER_TOKEN = 4;

/** For text that no server has counted yet. Outside ASCII a character is about one token. */
export function estimateTokens(text: string): number {
  const wide = text.length - text.replace(/[\u0080-\uffff]+/g, '').length;
  return Math.ceil((text.length - wide) / CHARS_PER_TOKEN) + wide;
}
