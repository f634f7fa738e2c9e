// One entry of a conversation, as the page and the HTML export show it.
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { lastDrawn } from '../../../shared/domain/output.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import type { CallEntry, Entry } from '../../../shared/view/conversation.ts';
import { endingOf, failureLines, isCommandFailure } from '../../../shared/view/output.ts';
import { printable } from '../../../shared/view/text.ts';
import { type EndedStep, phaseName, stepLabel, stepOutcome } from '../../../shared/view/workflow.ts';
import { Markdown } from './markdown.tsx';
import { Diff, Spans } from './text.tsx';
import { argumentsText, callTime, outcomeLabel } from './wording.ts';

const OUTPUT_CHARS = 200_000;
const LINE_CHARS = 400;

/** A file has no script to fill a fold when it is opened. */
export const IsStatic = createContext(false);

export function EntryView({ entry }: { entry: Entry }) {
  switch (entry.kind) {
    case 'prompt':
      return (
        <div class="entry prompt" title={entry.at}>
          {printable(entry.text)}
        </div>
      );
    case 'note':
      return <Aside title="Note from agentd" text={entry.text} />;
    case 'compacted':
      return <Aside title="The context was compacted" text={entry.summary} />;
    case 'reply':
      return <Reply {...entry} />;
    case 'call':
      return <Call call={entry} />;
    case 'phase':
      return <h3 class="entry">{printable(phaseName(entry.title))}</h3>;
    case 'step':
      return <Step step={entry.step} />;
    case 'output':
      return <Output {...entry} />;
    case 'ended':
      return (
        <div class="entry ended" title={entry.at}>
          <Spans line={outcomeLabel(entry.outcome)} />
          {'error' in entry.outcome && <span>{printable(entry.outcome.error)}</span>}
          {entry.notes.map((note) => (
            <span>{printable(note)}</span>
          ))}
        </div>
      );
  }
}

export const Reply = ({ text, thinking }: { text: string; thinking: string }) => (
  <>
    {thinking.trim() && <Aside title="Reasoning" text={thinking} />}
    {text.trim() && (
      <div class="entry reply">
        <Markdown text={text} />
      </div>
    )}
  </>
);

export const Step = ({ step }: { step: EndedStep }) => (
  <div class="row step">
    <span class="name">
      <Spans line={stepLabel({ ...step, id: undefined })} />
    </span>
    <a href={step.id && `#${step.id}`}>{step.id}</a>
    <small class="name" title={printable(step.remark)}>
      <Spans line={stepOutcome(step)} />
    </small>
  </div>
);

function Output({ text, isError }: { text: string; isError?: boolean }) {
  const shown = useContext(IsStatic) ? text : cutMiddle(text, OUTPUT_CHARS);
  return <pre class={isError ? 'entry bad' : 'entry'}>{printable(lastDrawn(shown))}</pre>;
}

const Aside = ({ title, text }: { title: string; text: string }) => (
  <Fold class="aside" summary={title}>
    {() => <pre>{printable(text)}</pre>}
  </Fold>
);

function Call({ call }: { call: CallEntry & { at: string } }) {
  const { name, summary, taskId, result } = call;
  const ending = result && endingOf(result);
  const heading = (
    <>
      <b class={ending?.tone}>{printable(name)}</b>
      <code>{summary}</code>
      {taskId && !taskId.startsWith('b') && <a href={`#${taskId}`}>{taskId}</a>}
      {ending && <small class={ending.tone}>{ending.text}</small>}
      {result ? <small>{callTime(call)}</small> : <small class="accent">no result yet</small>}
    </>
  );
  return (
    <>
      <Fold class="call" summary={heading}>
        {() => (
          <>
            <pre class="dim">{printable(argumentsText(call.arguments))}</pre>
            {result && <pre>{printable(lastDrawn(result.content)) || '(no output)'}</pre>}
          </>
        )}
      </Fold>
      {result && isCommandFailure(result) && (
        <pre class="entry printed">
          {failureLines(result.content)
            .map((line) => cutMiddle(line, LINE_CHARS))
            .join('\n')}
        </pre>
      )}
      {result?.diff && (
        <div class="entry edit">
          <Diff text={result.diff} />
        </div>
      )}
    </>
  );
}

function Fold(props: { class: string; summary: ComponentChildren; children: () => ComponentChildren }) {
  const [isFilled, setFilled] = useState(useContext(IsStatic));
  return (
    <details class={`entry ${props.class}`} onToggle={() => setFilled(true)}>
      <summary>{props.summary}</summary>
      {isFilled && props.children()}
    </details>
  );
}
