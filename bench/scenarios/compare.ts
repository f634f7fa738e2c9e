import type { Product } from '../products/product.ts';
import type { Request } from '../support/model.ts';
import type { Row } from '../support/report.ts';

export type Scenario = (products: Product[]) => Promise<Row[]>;

/** Measures each product in turn, and gives a way to make a row from one part of the results. */
export async function compare<Result>(products: Product[], measure: (product: Product) => Promise<Result>) {
  const results = new Map<string, Result>();
  for (const product of products) results.set(product.name, await measure(product));
  return (
    name: string,
    unit: string,
    part: (result: Result) => number,
    target?: (of: (product: string) => number) => number,
  ): Row => {
    const values = Object.fromEntries([...results].map(([product, result]) => [product, part(result)]));
    return { measure: name, unit, values, atMost: target?.((product) => values[product] ?? NaN) };
  };
}

/** From each reply to the request that follows it: all that a step costs but the model's own time. */
export const gapsIn = (requests: Request[]): number[] =>
  requests.slice(1).map(({ at }, place) => at - (requests[place]?.repliedAt ?? NaN));

/** A product that skipped or failed part of its script must not get a figure for it. */
export function check(isRight: boolean, product: string, what: string): void {
  if (!isRight) throw new Error(`${product} did not ${what}.`);
}
