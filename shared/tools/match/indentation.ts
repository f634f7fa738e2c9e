// Translates the indentation that a model wrote into the file's. It carries meaning in Python and YAML, so an ambiguous
// case is refused.

const USUAL_STEP = '    ';
const MAX_STEP_SPACES = 8;

export const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

/** The commonest step by which a line is indented beyond the one before. */
export function stepOf(...texts: string[][]): string | undefined {
  const counts = new Map<string, number>();
  for (const lines of texts) {
    const indents = lines.filter((line) => line.trim()).map(indentOf);
    for (const [index, indent] of indents.entries()) {
      const before = indents[index - 1] ?? indent;
      const step = indent.startsWith(before) ? indent.slice(before.length) : '';
      const isStep = step === '\t' || (/^ {2,}$/.test(step) && step.length <= MAX_STEP_SPACES);
      if (isStep) counts.set(step, (counts.get(step) ?? 0) + 1);
    }
  }
  return [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || a.length - b.length)[0]?.[0];
}

interface Steps {
  written?: string;
  actual?: string;
}

/** The same number of levels, in the file's step. Spaces that make up no whole level are kept. */
export function inFileSteps(indent: string, { written = USUAL_STEP, actual = written }: Steps): string {
  return indent.replace(new RegExp(`\t|${written === '\t' ? USUAL_STEP : written}`, 'g'), actual);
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
  if (pairs.every(([written, actual]) => written === actual)) return new Map(wanted.map((indent) => [indent, indent]));
  const known = [...new Map(pairs)].sort(([a], [b]) => b.length - a.length);
  // Less indentation than any matched line has is understood only if the model did not shift the whole passage.
  if (known.every(([written, actual]) => inFileSteps(written, steps) === actual)) known.push(['', '']);

  const translated = new Map<string, string>();
  for (const indent of new Set(wanted)) {
    const base = known.find(([written]) => indent.startsWith(written));
    if (!base) return null;
    translated.set(indent, base[1] + inFileSteps(indent.slice(base[0].length), steps));
  }
  return keepsNesting([...pairs, ...translated]) ? translated : null;
}

function keepsNesting(pairs: [string, string][]): boolean {
  const widthOf = (indent: string, tab: number): number => indent.replaceAll('\t', ' '.repeat(tab)).length;
  const widths = pairs.map(([written, actual]) => ({ written: widthOf(written, 4), actual: widthOf(actual, 8) }));
  return widths
    .sort((a, b) => a.written - b.written)
    .every(({ written, actual }, index) => {
      const before = widths[index - 1];
      return !before || Math.sign(written - before.written) === Math.sign(actual - before.actual);
    });
}
