const PROBE_CHARS = 32;

/**
 * Where `needle` starts within `from` and `to`, overlaps included. Knuth-Morris-Pratt, since `indexOf` takes quadratic
 * time for a long needle in a repetitive text.
 */
export function* occurrences(whole: string, needle: string, from = 0, to = whole.length): Generator<number> {
  const text = whole.slice(0, to);
  const borders = new Int32Array(needle.length + 1);
  const advance = (matched: number, code: number): number => {
    while (matched > 0 && needle.charCodeAt(matched) !== code) matched = borders[matched] ?? 0;
    return needle.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) borders[at + 1] = advance(borders[at] ?? 0, needle.charCodeAt(at));

  const probe = needle.slice(0, PROBE_CHARS);
  for (let at = from, matched = 0; at < text.length; at++) {
    if (matched === 0) at = text.indexOf(probe, at);
    if (at === -1) return;
    matched = advance(matched, text.charCodeAt(at));
    if (matched === needle.length) yield at + 1 - matched;
  }
}
