/** Puts `text` in place of what lies from `start` to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** `splices` are in rising order, and do not overlap. */
export function spliced(text: string, splices: Splice[]): string {
  const parts = splices.map((splice, index) => text.slice(splices[index - 1]?.end ?? 0, splice.start) + splice.text);
  return parts.join('') + text.slice(splices.at(-1)?.end ?? 0);
}
