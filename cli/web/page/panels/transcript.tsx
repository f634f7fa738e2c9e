import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { isRunning } from '../../../../shared/domain/record.ts';
import type { Conversation, Entry } from '../../../../shared/view/conversation.ts';
import { outputLines } from '../../../../shared/view/output.ts';
import { printable } from '../../../../shared/view/text.ts';
import { EntryView, Reply } from '../../render/entry.tsx';
import { useConversation, useStore } from '../hooks.ts';
import { doingOf, Problem } from '../parts.tsx';
import type { PanelProps } from './parts.tsx';

const PAGE_ENTRIES = 200;
const NEAR_END_PX = 40;
const TODO_MARKS = { pending: '○', in_progress: '●', done: '✓' };

export function Transcript({ record }: PanelProps) {
  const { value: conversation, error } = useConversation(record.id);
  if (!conversation)
    return (
      <div class="scrolls">
        <Problem text={error} />
      </div>
    );
  return <Entries conversation={conversation} record={record} />;
}

function Entries({
  conversation: { entries: all, draft, unheard },
  record,
}: { conversation: Conversation } & Pick<PanelProps, 'record'>) {
  // A workflow's steps would bury its log, and have a panel of their own.
  const entries = record.workflow ? all.filter(({ kind }) => kind !== 'step') : all;
  const [first, setFirst] = useState(Math.max(0, entries.length - PAGE_ENTRIES));
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const output = outputLines(useStore().agents.outputOf(record.id)).join('\n');
  const streamed = useMemo(() => <Reply {...draft} />, [draft]);

  useLayoutEffect(() => {
    if (!isAtEnd.current) return;
    box.current?.scrollTo(0, box.current.scrollHeight);
    if (entries.length - first > 2 * PAGE_ENTRIES) setFirst(entries.length - PAGE_ENTRIES);
  }, [entries.length, entries.at(-1), unheard.length, draft, output, record]);

  function onScroll({
    currentTarget: { scrollTop, scrollHeight, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }): void {
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  }

  return (
    <div class="scrolls transcript" ref={box} tabIndex={0} role="region" aria-label="Transcript" onScroll={onScroll}>
      {first > 0 && <button onClick={() => setFirst(Math.max(0, first - PAGE_ENTRIES))}>Show earlier ({first})</button>}
      {entries.slice(first).map((entry, index) => (
        <FinishedEntry key={first + index} entry={entry} />
      ))}
      {output && (
        <pre class="entry printed" role="log" aria-live="off" aria-label="Output so far">
          {output}
        </pre>
      )}
      {streamed}
      {unheard.map((entry) => (
        <EntryView entry={entry} />
      ))}
      {record.todos.length > 0 && (
        <ul class="entry todos" aria-label="Todos">
          {record.todos.map(({ status, title }) => (
            <li class={status}>
              <span class="mark">{TODO_MARKS[status]}</span> {printable(title)}
            </li>
          ))}
        </ul>
      )}
      {isRunning(record) && (
        <p class="entry doing">{printable([record.activity, doingOf(record)].filter(Boolean).join(' · '))}</p>
      )}
    </div>
  );
}

/** An entry never changes, so it is drawn once. */
const FinishedEntry = ({ entry }: { entry: Entry }) => useMemo(() => <EntryView entry={entry} />, [entry]);
