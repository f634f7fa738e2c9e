import { useMemo, useState } from 'preact/hooks';
import { isRunning } from '../../../../shared/domain/record.ts';
import { isKept } from '../../../../shared/domain/workspace.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { Diff } from '../../render/text.tsx';
import { CALLER } from '../connection.ts';
import { useLoaded, useStore } from '../hooks.ts';
import { Problem, titleOf } from '../parts.tsx';
import type { PanelProps } from './parts.tsx';

const OPEN_AT_FIRST = 5;

/** Taken when it is opened, when the agent ends and when asked, since each runs git. */
export function Changes({ record, subtree }: PanelProps) {
  const { request } = useStore();
  const [round, setRound] = useState(0);
  const { value, error } = useLoaded(
    () => request('diff', { id: record.id, caller: CALLER }),
    [round, isRunning(record)],
  );
  const count = value?.patches.length;
  return (
    <div class="scrolls changes">
      <div class="asks">
        <span class="dim">
          {count === undefined
            ? !error && 'Reading…'
            : count
              ? `Changes to ${counted(value?.patches.flatMap(({ files }) => files).length ?? 0, 'file')}`
              : 'No changes are on record.'}
        </span>
        {subtree.some((row) => isKept(row.record.worktree)) && (
          <small>
            To bring them in: <code>agentd merge {record.id}</code>
          </small>
        )}
        <button onClick={() => setRound(round + 1)}>Refresh</button>
      </div>
      <Problem text={error} />
      {value?.notes.map((note) => (
        <p key={note} class="dim">
          {note}
        </p>
      ))}
      {value?.patches.map(({ id }, index) => (
        <Patch key={id} id={id} listing={value} startsOpen={index < OPEN_AT_FIRST} />
      ))}
    </div>
  );
}

function Patch({ id, listing, startsOpen }: { id: string; listing: object; startsOpen: boolean }) {
  const { request, agents } = useStore();
  const [isOpen, setOpen] = useState(startsOpen);
  const { value, error } = useLoaded(async () => (isOpen ? request('patch', { id }) : null), [isOpen, listing]);
  const diff = useMemo(() => value && <Diff text={value.text} />, [value]);
  const author = agents.get(id);
  return (
    <details class="entry call" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <b>{author && titleOf(author)}</b>
        <code>{id}</code>
      </summary>
      {diff}
      {value?.isCut && (
        <p class="dim">
          This is its first mebibyte. <code>agentd diff {id}</code> prints it all.
        </p>
      )}
      <Problem text={error} />
    </details>
  );
}
