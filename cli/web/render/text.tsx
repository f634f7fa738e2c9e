import { classifyDiff, escapeDiff } from '../../../shared/view/diff.ts';
import { type Line, printable, spansOf } from '../../../shared/view/text.ts';

/** Paints a line of the shared views. Each tone is a class. */
export const Spans = ({ line }: { line: Line }) => (
  <>
    {spansOf(line).map((span) =>
      typeof span === 'string' ? printable(span) : <span class={span.tone}>{printable(span.text)}</span>,
    )}
  </>
);

/** Rows of a label and a value. */
export const Facts = ({ rows }: { rows: Line[][] }) => (
  <dl class="facts">
    {rows.map(([label = '', value = '']) => (
      <>
        <dt>
          <Spans line={label} />
        </dt>
        <dd>
          <Spans line={value} />
        </dd>
      </>
    ))}
  </dl>
);

/** The rest is one block of plain text, since an element for each line would make a huge patch slow. */
const COLOURED_LINES = 3000;

export function Diff({ text }: { text: string }) {
  const lines = escapeDiff(text).split('\n');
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
