export interface Row {
  measure: string;
  unit: string;
  /** By product. */
  values: Record<string, number | undefined>;
  /** The most that agentd's figure may be. NaN where that depends on a peer that was not run. */
  atMost?: number;
}

const figure = (value: number | undefined, unit: string): string =>
  value === undefined || Number.isNaN(value)
    ? ''
    : `${Number(value.toPrecision(3)).toLocaleString('en')} ${unit}`.trim();

const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;

export const isMissed = ({ values, atMost = NaN }: Row): boolean =>
  !Number.isNaN(atMost) && !((values.agentd ?? NaN) <= atMost);

export const heading = (products: string[]): string =>
  [line(['Measure', ...products, 'Target']), `|${'---|'.repeat(products.length + 2)}`].join('\n');

export function rowText(row: Row, products: string[]): string {
  const { measure, unit, values, atMost } = row;
  const target =
    (Number.isNaN(atMost) ? 'needs --peers' : figure(atMost, unit)) + (isMissed(row) ? ', **missed**' : '');
  return line([measure, ...products.map((name) => figure(values[name], unit)), target]);
}

/** A figure that only agentd has. */
export const own = (measure: string, value: number, unit: string, atMost?: number): Row => ({
  measure,
  unit,
  values: { agentd: value },
  atMost,
});
