import { dim, type Line, strong, toned } from '../../../shared/view/text.ts';

interface MenuItem {
  label: string;
  hint?: string;
  /** Words that pick it when typed, beside its number. */
  words?: string[];
}

/** A choice to be made. It takes Enter, so that no stray key decides anything. */
export interface Menu {
  title: string;
  choices: MenuItem[];
  selected: number;
  /** Set where several may be picked. */
  ticked?: Set<number>;
  /** What the empty editor says. */
  hint?: string;
  onPick(places: number[]): unknown;
  /** For an answer in the person's own words. */
  onText?(text: string): unknown;
  onCancel?(): void;
}

export const stepOf = (name: string): number => (name === 'down' ? 1 : name === 'up' ? -1 : 0);

/** The choice that a typed text names, or -1. */
export function namedBy({ choices }: Menu, typed: string): number {
  const word = typed.trim().toLowerCase();
  const byLabel = choices.findIndex(({ label, words }) => label.toLowerCase() === word || words?.includes(word));
  return byLabel >= 0 ? byLabel : choices.findIndex((_, index) => word === String(index + 1));
}

/** At most `height` rows, around the selected one. With `selected` -1, none is. */
export function choiceRows(
  { choices, ticked }: Pick<Menu, 'choices' | 'ticked'>,
  selected: number,
  height: number,
  isNumbered = true,
): Line[] {
  const room = Math.max(1, choices.length > height ? height - 1 : height);
  const first = Math.max(0, Math.min(selected - Math.floor(room / 2), choices.length - room));
  const rows = choices.slice(first, first + room).map(({ label, hint }, row): Line => {
    const index = first + row;
    const text = `${isNumbered ? `${index + 1}. ` : ''}${ticked ? (ticked.has(index) ? '[x] ' : '[ ] ') : ''}${label}`;
    return [
      ...(index === selected ? [toned('accent', '› '), strong(text)] : [`  ${text}`]),
      dim(hint ? `  ${hint}` : ''),
    ];
  });
  return choices.length > room ? [...rows, dim(`  … ${choices.length - room} more`)] : rows;
}
