// Translates the indentation that a model wrote into the file's own. In Python and YAML it carries meaning, so where
// the translation is in doubt there is none.

const USUAL_STEP = '    ';
const MAX_STEP_SPACES = 8;

export const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

/** The commonest step by which a line is indented beyond the one before. */
export function stepOf(...texts: string[][]): string | undefined {
  const counts = new Map<string, number>();
  for (const lines of texts) {
    const indents = lines.filter((line) => line.trim()).map(indentOf);
    for (const [place, indent] of indents.entries()) {
      const before = indents[place - 1] ?? indent;
      const step = indent.startsWith(before) ? indent.slice(before.length) : '';
      const isStep = step === '\t' || (/^ {2,}$/.test(step) && step.length <= MAX_STEP_SPACES);
      if (isStep) counts.set(step, (counts.get(step) ?? 0) + 1);
    }
  }
  return [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || a.length - b.length)[0]?.[0];
}

export interface Steps {
  written?: string;
  own?: string;
}

/** The same number of levels in the file's own step. Spaces that fill no level stay. */
export function inOwnSteps(indent: string, { written = USUAL_STEP, own = written }: Steps): string {
  return indent.replace(new RegExp(`\t|${written === '\t' ? USUAL_STEP : written}`, 'g'), own);
}

/**
 * The file's indentation for each of `wanted`, from `pairs` of what the model wrote for a line and what the line has.
 * Null unless all lines stay nested as the model wrote them.
 */
export function translateIndents(
  pairs: [string, string][],
  wanted: string[],
  steps: Steps,
): Map<string, string> | null {
  if (pairs.every(([written, own]) => written === own)) return new Map(wanted.map((indent) => [indent, indent]));
  const known = [...new Map(pairs)].sort(([a], [b]) => b.length - a.length);
  // Less indentation than any matched line has is understood only if the model did not shift the whole passage.
  if (known.every(([written, own]) => inOwnSteps(written, steps) === own)) known.push(['', '']);

  const translated = new Map<string, string>();
  for (const indent of new Set(wanted)) {
    const base = known.find(([written]) => indent.startsWith(written));
    if (!base) return null;
    translated.set(indent, base[1] + inOwnSteps(indent.slice(base[0].length), steps));
  }
  return keepsOrder([...pairs, ...translated]) ? translated : null;
}

function keepsOrder(pairs: [string, string][]): boolean {
  const widthOf = (indent: string, tab: number): number => indent.replaceAll('\t', ' '.repeat(tab)).length;
  const widths = pairs.map(([written, own]) => ({ written: widthOf(written, 4), own: widthOf(own, 8) }));
  return widths
    .sort((a, b) => a.written - b.written)
    .every(({ written, own }, place) => {
      const before = widths[place - 1];
      return !before || Math.sign(written - before.written) === Math.sign(own - before.own);
    });
}
