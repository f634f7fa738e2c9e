import { CONTROLS, type Line, printable, spansOf } from '../../../shared/view/text.ts';

/** Paints a line of the shared views. Each tone is a class. */
export const Spans = ({ line }: { line: Line }) => (
  <>
    {spansOf(line).map((span) =>
      typeof span === 'string' ? printable(span) : <span class={span.tone}>{printable(span.text)}</span>,
    )}
  </>
);

/** For what a person has to judge: dropping a sequence would hide what it encloses. */
export const spelled = (text: string): string =>
  text.replace(CONTROLS, (control) => `\\u{${control.charCodeAt(0).toString(16)}}`);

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
