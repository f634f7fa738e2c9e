import { type Line, escapeControls, toned } from './text.ts';

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

export interface DiffLine {
  kind: 'head' | 'hunk' | 'added' | 'removed' | 'same';
  text: string;
  /** In the new file, or for a removed line in the old one. */
  number?: number;
}

/** What an edit put into a file is shown whole. Only the CR of a line's end is left out. */
export const escapeDiff = (diff: string): string => escapeControls(diff.replace(/\r$/gm, '')).replace(/\n$/, '');

/** Only a hunk's counts tell the removed line `-- x` from the header of the next file. */
export function classifyDiff(lines: string[]): DiffLine[] {
  let [old, oldEnd, now, nowEnd] = [0, 0, 0, 0];
  return lines.map((text) => {
    const hunk = HUNK.exec(text);
    if (hunk) {
      [old, now] = [Number(hunk[1]), Number(hunk[3])];
      [oldEnd, nowEnd] = [old + Number(hunk[2] ?? 1), now + Number(hunk[4] ?? 1)];
      return { kind: 'hunk', text };
    }
    const isInHunk = old < oldEnd || now < nowEnd;
    if (!isInHunk && /^(?:diff |index |Index: |===|--- |\+\+\+ )/.test(text)) return { kind: 'head', text };
    if (text.startsWith('+')) return { kind: 'added', text, number: isInHunk ? now++ : undefined };
    if (text.startsWith('-')) return { kind: 'removed', text, number: isInHunk ? old++ : undefined };
    if (!isInHunk || text.startsWith('\\')) return { kind: 'same', text };
    old++;
    return { kind: 'same', text, number: now++ };
  });
}

export const diffTone = (line: string): Line =>
  line.startsWith('+') ? toned('good', line) : line.startsWith('-') ? toned('bad', line) : line;
