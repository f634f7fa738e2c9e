import { spelled } from './spans.tsx';

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** The rest is one block of plain text, since an element for each line would make a huge patch slow. */
const COLOURED_LINES = 3000;

interface DiffLine {
  kind: 'head' | 'hunk' | 'added' | 'removed' | 'same';
  text: string;
  /** In the new file, or for a removed line in the old one. */
  number?: number;
}

export function Diff({ text }: { text: string }) {
  const lines = spelled(text.replace(/\r$/gm, '')).replace(/\n$/, '').split('\n');
  return (
    <div class="diff">
      {classify(lines.slice(0, COLOURED_LINES)).map(({ kind, text, number }) => (
        <div class={kind} data-line={number}>
          {text}
        </div>
      ))}
      {lines.length > COLOURED_LINES && <div>{lines.slice(COLOURED_LINES).join('\n')}</div>}
    </div>
  );
}

/** Only a hunk's counts tell the removed line `-- x` from the header of the next file. */
function classify(lines: string[]): DiffLine[] {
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
