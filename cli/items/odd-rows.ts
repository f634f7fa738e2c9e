// Rows that a spreadsheet has besides its data. This is a guess, so they are named and not dropped.
import type { Row } from './rows.ts';

const NUMBER = /^[-+−(]?\p{Sc}?\s?\d[\d\s.,'’]*[%)\p{Sc}]?$/u;
const BRACKETED = /^[([（].*[)\]）]$/;
const TOTAL =
  /^(?:(?:grand |sub-?)?total[es]?|sum|summe|gesamt\p{L}*|somme|suma|totaal|average|итого|[合总總小][计計])(?:$|[\s:])/iu;
/** Fewer add up by chance, as 1, 2 and 3 do. */
const MIN_SUMMED = 3;

/** A warning for each kind that `rows`, which are those under the header, seem to have. */
export function oddRows(rows: Row[]): string[] {
  const totals = rows.filter((row, at) => hasTotalsLabel(row) || (at === rows.length - 1 && sumsUp(row, rows)));
  const units = hasUnits(rows) ? rows.slice(0, 1) : [];
  return [...named(units, 'a row of units'), ...named(totals, 'a total')];
}

function named([first, ...others]: Row[], kind: string): string[] {
  if (!first) return [];
  const more = others.length ? `, as do ${others.length} more` : '';
  return [`Line ${first.line} looks like ${kind}${more}. It runs as an item: remove it if it is none.`];
}

const textsOf = ({ cells }: Row): string[] => cells.filter((cell) => cell && !NUMBER.test(cell));

function hasTotalsLabel(row: Row): boolean {
  const [label = '', ...others] = textsOf(row);
  return TOTAL.test(label) && others.every((text) => /^\P{L}*$/u.test(text));
}

/** Under any label or none. Without the separators, cells with the same number of decimals add up in every notation. */
function sumsUp(last: Row, rows: Row[]): boolean {
  if (rows.length <= MIN_SUMMED || textsOf(last).length > 1) return false;
  const readings = [Number, (cell: string) => Number(cell.replace(/[^\d-]/g, ''))];
  return last.cells.some(
    (total, at) =>
      NUMBER.test(total) &&
      readings.some((read) => {
        const sum = rows.slice(0, -1).reduce((sum, { cells }) => sum + read(cells[at] ?? ''), 0);
        return read(total) > 1 && Math.abs(sum - read(total)) < 1e-6;
      }),
  );
}

/** The first row is all in brackets, or has no number although one of its cells heads a column of them. */
function hasUnits([first, ...rest]: Row[]): boolean {
  if (!first || first.cells.some((cell) => NUMBER.test(cell))) return false;
  const headsNumbers = (cell: string, at: number) =>
    cell && rest.some(({ cells }) => cells[at]) && rest.every(({ cells }) => NUMBER.test(cells[at] || '0'));
  return first.cells.some(headsNumbers) || textsOf(first).every((text) => BRACKETED.test(text));
}
