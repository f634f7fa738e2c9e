import { useRef } from 'preact/hooks';
import { journalPages } from '../../../../shared/client/pages.ts';
import type { QueueState } from '../../../../shared/domain/merge-queue.ts';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { queueTally } from '../../../../shared/view/merge-queue.ts';
import { statusTone } from '../../../../shared/view/status.ts';
import { printable } from '../../../../shared/view/text.ts';
import { Button, useAction } from '../action.tsx';
import { CALLER } from '../connection.ts';
import { useLoaded, useStore } from '../hooks.ts';
import { percent } from '../panels/parts.tsx';
import { Problem } from '../parts.tsx';
import type { Actions } from './actions.ts';
import { LeftOut } from './outcome.tsx';
import { Notice, Some, Who } from './parts.tsx';

const DOING: Partial<Record<NonNullable<AgentRecord['activity']>, string>> = {
  verifying: 'Checking',
  merging: 'Merging',
  waiting: 'Waiting',
  queued: 'Waiting',
};

interface Props {
  record: AgentRecord;
  queue: QueueState;
  /** It is shown without the work that it lands. */
  isAlone: boolean;
  actions: Actions;
}

/** A merge queue's progress, and then what it landed and left. */
export function Queue({ record, queue, isAlone, actions }: Props) {
  const store = useStore();
  const { run, doing, error } = useAction();
  const { id, status, activity, detail, reason, notes } = record;
  const { landed, left, waiting, source } = queue;
  const read = useRef({ cursor: 0, excerpts: new Map<string, string>() }).current;
  const loaded = useLoaded(async () => {
    for await (const { events, cursor } of journalPages(store, id, { cursor: read.cursor })) {
      for (const event of events)
        if (event.type === 'queue.checked' && event.excerpt) read.excerpts.set(event.output, event.excerpt);
      read.cursor = cursor;
    }
    return store.request('mergeResult', { id });
  }, [landed, left, status]);
  const result = loaded.value;
  const isGoing = isRunning(record);
  const isUndone =
    !isGoing &&
    !actions.isOff &&
    Boolean(result?.commits.length) &&
    actions.listing?.parts.every((part) => part.isUnmerged);
  const isRepairable = result && [...result.conflicts, ...result.rejected].some((setback) => setback.isRepairable);

  return (
    <Notice tone={isUndone ? 'dim' : statusTone(record)} title={printable(`Merge queue: ${queueTally(record)}`)}>
      <div
        class="progress"
        role="progressbar"
        aria-label="Merge queue"
        aria-valuenow={landed + left}
        aria-valuemax={landed + left + waiting}
      >
        <i class="good" style={{ width: percent(landed, landed + left + waiting) }} />
        <i class="bad" style={{ width: percent(left, landed + left + waiting) }} />
      </div>
      {isGoing && <p>{printable([(activity && DOING[activity]) ?? activity, detail].filter(Boolean).join(' '))}…</p>}
      {isUndone && <p>What it landed has been undone since.</p>}
      {record.error && reason !== 'members' && <p>{printable(record.error)}</p>}
      {result && (
        <>
          <Some
            items={result.commits}
            first={5}
            draw={({ id, commit }) => (
              <div>
                <Who id={id} /> landed as <code>{commit.slice(0, 7)}</code>
              </div>
            )}
          />
          <LeftOut result={result} excerpts={read.excerpts} />
        </>
      )}
      {notes.map((note) => (
        <small>{printable(note)}</small>
      ))}
      <Problem text={error ?? loaded.error} />
      <div class="buttons">
        {isGoing && (
          <Button
            key="stop"
            isOff={Boolean(doing)}
            onPress={() => run('Stopping…', () => store.request('kill', { ids: [id] }))}
          >
            Stop the queue
          </Button>
        )}
        {!isGoing && waiting > 0 && (
          <Button
            key="go"
            isOff={Boolean(doing)}
            onPress={() => run('Resuming…', () => store.request('resume', { id, caller: CALLER }))}
          >
            Go on with the queue
          </Button>
        )}
        {isAlone && <a href={`#${source}/changes`}>Review the work of {source}</a>}
        {!isGoing && !isAlone && isRepairable && (
          <Button key="repair" isOff={actions.isOff} onPress={() => actions.ask('repair', source)}>
            Have the agents put it right…
          </Button>
        )}
      </div>
    </Notice>
  );
}
