// Models see and write LF. A CR alone ends a line only in a text that has no LF.
import { align } from '../match/align.ts';
import { type Splice, spliced } from './splice.ts';

const LINE_END = /(?<!\r)\r*\n/g;

export const isCrOnly = (text: string | Buffer): boolean => !text.includes('\n') && text.includes('\r');

/** The number, from 1, of the line that holds an offset. */
export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

/** For text that a model sent. */
export const withLf = (text: string): string => (text.includes('\r') ? text.replace(LINE_END, '\n') : text);

/** A file's text as Read shows it. */
export const asShown = (raw: string): string => (isCrOnly(raw) ? raw.replaceAll('\r', '\n') : withLf(raw));

/** Applies splices of `shown` to `raw`. An unchanged line keeps its line end, and a new one gets its neighbour's. */
export function spliceKeepingEnds(raw: string, shown: string, splices: Splice[]): string {
  if (raw === shown) return spliced(shown, splices);
  const ends = raw.match(LINE_END) ?? ['\r'];
  const last = ends.at(-1) ?? '\n';
  if (ends.every((end) => end === last)) return spliced(shown, splices).replaceAll('\n', last);

  let line = 0;
  const copy = (start: number, end?: number): string =>
    shown.slice(start, end).replace(/\n/g, () => ends[line++] ?? last);
  const parts = splices.map(({ start, end, text }, position) => {
    const before = copy(splices[position - 1]?.end ?? 0, start);
    const [olds, news] = [shown.slice(start, end).split('\n'), text.split('\n')];
    const kept = olds.length > 1 ? align(olds, news) : [];
    if (!kept) throw new Error('The file has mixed line ends, which so large a change cannot keep. Make it in parts.');
    let next = 0;
    const lines = news.slice(0, -1).map((content, index) => {
      const old = kept[index];
      if (old !== undefined) next = Math.min(old + 1, olds.length - 1);
      return content + (ends[line + (old ?? next)] ?? last);
    });
    line += olds.length - 1;
    return before + lines.join('') + news.at(-1);
  });
  return parts.join('') + copy(splices.at(-1)?.end ?? 0);
}
