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
