// The review of a node's work: what it changed, how its check went, and what to do with it.
import { useEffect, useRef, useState } from 'preact/hooks';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { isKept } from '../../../../shared/domain/workspace.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import { taskOf } from '../../../../shared/view/swarm.ts';
import { printable } from '../../../../shared/view/text.ts';
import { Button } from '../action.tsx';
import { useStore } from '../hooks.ts';
import { Problem } from '../parts.tsx';
import { type Actions, useActions } from '../review/actions.ts';
import { Check } from '../review/check.tsx';
import { Outbox } from '../review/comments.tsx';
import { CommitDialog, DiscardDialog } from '../review/dialogs.tsx';
import { useDrafts } from '../review/drafts.ts';
import { failuresIn, hasStoppedShort, Reasons, Rerun } from '../review/failures.tsx';
import type { Part } from '../review/listing.ts';
import { Growing } from '../review/near.tsx';
import { OutcomeView } from '../review/outcome.tsx';
import { PartView } from '../review/part.tsx';
import { Counts, Notice } from '../review/parts.tsx';
import { Queue } from '../review/queue.tsx';
import type { PanelProps } from './parts.tsx';

export function Changes({ record, subtree }: PanelProps) {
  const { agents } = useStore();
  const family = subtree.map((row) => row.record);
  const ids = new Set(family.map(({ id }) => id));
  const queue = [...agents.values()]
    .filter((each) => each.queue && (each.id === record.id || ids.has(each.queue.source)))
    .toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))
    .at(-1);
  const actions = useActions(record, family, queue);
  const { listing, outcome, question } = actions;
  const drafts = useDrafts().filter(({ on, to }) => on === record.id || ids.has(to));
  const asked = agents.get(question?.id ?? '');

  // The button that was pressed may be gone, or far below.
  const news = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (outcome ?? actions.error) news.current?.focus();
  }, [outcome, actions.error]);

  return (
    <>
      <div class="scrolls changes">
        <div class="news" ref={news} tabIndex={-1} role="status">
          <Bar record={record} actions={actions} />
          <Problem text={actions.error} />
          {outcome && <OutcomeView outcome={outcome} actions={actions} />}
        </div>
        {queue?.queue && (isRunning(queue) || !outcome) && (
          <Queue key={queue.id} record={queue} queue={queue.queue} isAlone={queue.id === record.id} actions={actions} />
        )}
        <Check record={record} />
        <Unfinished record={record} family={family} />
        {listing?.notes.map((note) => (
          <small key={note}>{printable(note)}</small>
        ))}
        {listing && listing.parts.length > 0 && <Parts parts={listing.parts} record={record} actions={actions} />}
      </div>
      <Outbox
        drafts={drafts}
        onSent={(sent, count) =>
          actions.tell({ kind: 'said', text: `Sent ${counted(count, 'comment')} to:`, ids: sent })
        }
      />
      {asked && question?.kind !== 'discard' && (
        <CommitDialog
          record={asked}
          actions={actions}
          check={(!queue?.parentId && !queue?.swarmId && queue?.queue?.verify) || suggestedCheck(asked, family)}
        />
      )}
      {asked && question?.kind === 'discard' && <DiscardDialog record={asked} actions={actions} />}
    </>
  );
}

/** A queue's check runs unjudged, so none is suggested that a model may have written. Nor one with each member's item in it. */
function suggestedCheck({ id, sessionId, guest, verified, members }: AgentRecord, family: AgentRecord[]): string {
  if (id !== sessionId || guest) return '';
  const own = family.filter(({ swarmId }) => members && swarmId === id);
  const [command = '', another] = new Set(own.flatMap((member) => member.verified?.command ?? []));
  return verified?.command ?? (another ? '' : command);
}

function Bar({ record: { id }, actions }: { record: AgentRecord; actions: Actions }) {
  const { listing, doing, isAtWork } = actions;
  const parts = listing?.parts ?? [];
  const unmerged = parts.filter(({ isUnmerged }) => isUnmerged);
  const files = parts.flatMap((part) => part.files);
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const isOff = actions.isOff || isAtWork;
  const where = [
    unmerged.length > 0 && `Not merged yet, in ${counted(unmerged.length, 'worktree')}.`,
    unmerged.length === 0 && parts.length > 0 && 'Already in place.',
    parts.length === 0 && listing?.canRedo && 'Its changes have been undone.',
    isAtWork
      ? 'Work is still going on.'
      : files.some(({ agents }) => agents.length > 0) && "Press a line's number to comment.",
  ];
  return (
    <div class="bar">
      <div class="about">
        {listing && (
          <h3>
            {files.length > 0
              ? `${counted(new Set(files.map(({ path }) => path)).size, 'file')} changed`
              : 'No changes'}
          </h3>
        )}
        {parts.every(({ read }) => read) && <Counts added={total('added')} removed={total('removed')} />}
        <button class="quiet refresh" onClick={actions.refresh}>
          Refresh
        </button>
        <small class="where">{doing ?? where.filter(Boolean).join(' ')}</small>
      </div>
      <div class="buttons">
        {unmerged.length > 0 && (
          <>
            <Button
              class="primary"
              aria-keyshortcuts="g"
              title="Into your files, uncommitted"
              isOff={isOff}
              onPress={() => actions.merge(id)}
            >
              Merge
            </Button>
            <Button isOff={isOff} onPress={() => actions.ask('commit', id)}>
              Merge as commits…
            </Button>
            <Button class="bad" isOff={isOff} onPress={() => actions.ask('discard', id)}>
              Discard…
            </Button>
          </>
        )}
        {parts.length > unmerged.length && (
          <Button key="undo" aria-keyshortcuts="u" isOff={isOff} onPress={() => actions.reverse('undo')}>
            Undo
          </Button>
        )}
        {listing?.canRedo && (
          <Button key="redo" aria-keyshortcuts="u" isOff={isOff} onPress={() => actions.reverse('redo')}>
            Redo
          </Button>
        )}
      </div>
    </div>
  );
}

/** The swarms and workflows that have failures, and the node itself if it stopped short. */
function Unfinished({ record, family }: { record: AgentRecord; family: AgentRecord[] }) {
  const canRerun = record.kind !== 'shell' && !record.queue;
  const unfinished = family.filter(
    (each) => !isRunning(each) && (failuresIn(each) > 0 || (each === record && canRerun && hasStoppedShort(each))),
  );
  return unfinished.map((node) => {
    const count = failuresIn(node);
    const members = family.filter((each) => each.swarmId === node.id && hasStoppedShort(each));
    const hasWorktrees = !isKept(node.worktree) && members.some(({ worktree }) => isKept(worktree));
    const tally = node.members
      ? `${count} of ${counted(node.members.total, 'member')} did not complete.`
      : `${counted(count, 'step')} failed.`;
    const title =
      count === 0
        ? 'It did not complete, so its work may be half done.'
        : `${tally}${hasWorktrees ? ' A merge leaves out that work.' : ''}`;
    return (
      <Notice key={node.id} tone="warn" title={title}>
        {node.error && node.reason !== 'members' && node.reason !== 'verify' && <p>{printable(node.error)}</p>}
        <Reasons members={members} first={3} />
        <Rerun record={node} />
      </Notice>
    );
  });
}

function Parts({ parts, record, actions }: { parts: Part[]; record: AgentRecord; actions: Actions }) {
  const { agents } = useStore();
  const [typed, setTyped] = useState('');
  const [isFolded, setFolded] = useState(false);
  const filter = typed.trim().toLowerCase();
  const isNamed = ({ id }: Part) => {
    const owner = id === record.id ? undefined : agents.get(id);
    return !filter || (owner && `${id} ${taskOf(owner)}`.toLowerCase().includes(filter));
  };
  const shown = parts.filter(
    (part) => isNamed(part) || part.files.some(({ path }) => path.toLowerCase().includes(filter)),
  );
  const isAlone = parts.length === 1 && (parts[0]?.id === record.id || !parts[0]?.isUnmerged);
  return (
    <>
      {parts.flatMap(({ files }) => files).length > 1 && (
        <div class="line-up tools">
          <input
            type="search"
            aria-label="Filter the files"
            aria-keyshortcuts="f"
            placeholder={isAlone ? 'Filter by path' : 'Filter by path or member'}
            value={typed}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
          <button class="quiet" onClick={() => setFolded(!isFolded)}>
            {isFolded ? 'Unfold all' : 'Fold all'}
          </button>
        </div>
      )}
      {shown.length === 0 && <p class="empty">No file matches.</p>}
      <Growing
        items={shown}
        draw={(part) => (
          <PartView
            key={part.id}
            {...{ part, isAlone, isFolded, actions }}
            reviewed={record}
            filter={isNamed(part) ? '' : filter}
          />
        )}
      />
    </>
  );
}
