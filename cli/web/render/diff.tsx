import { classifyDiff, spelledDiff } from '../../../shared/view/diff.ts';

/** The rest is one block of plain text, since an element for each line would make a huge patch slow. */
const COLOURED_LINES = 3000;

export function Diff({ text }: { text: string }) {
  const lines = spelledDiff(text).split('\n');
  return (
    <div class="diff">
      {classifyDiff(lines.slice(0, COLOURED_LINES)).map(({ kind, text, number }) => (
        <div class={kind} data-line={number}>
          {text}
        </div>
      ))}
      {lines.length > COLOURED_LINES && <div>{lines.slice(COLOURED_LINES).join('\n')}</div>}
    </div>
  );
}
