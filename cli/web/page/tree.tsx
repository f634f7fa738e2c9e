import { useState } from 'preact/hooks';
import { isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { formatCount } from '../../../shared/view/numbers.ts';
import { statusLabel, turnTime } from '../../../shared/view/status.ts';
import { textOf } from '../../../shared/view/text.ts';
import { typeLabel } from '../../../shared/view/tree.ts';
import { addressOf, browseTo } from './hooks.ts';
import { LongList } from './long-list.tsx';
import { Mark, titleOf, toneOf } from './parts.tsx';
import { matching, type Row, unfolded } from './rows.ts';

const STEPS: Record<string, number> = {
  ArrowDown: 1,
  j: 1,
  ArrowUp: -1,
  k: -1,
  PageDown: 20,
  PageUp: -20,
  End: Infinity,
  Home: -Infinity,
};

interface Props {
  rows: Row[];
  id: string;
  panel: string;
  now: number;
  /** On a narrow screen the tree covers the page while it is open, and is hidden otherwise. */
  isOpen: boolean;
  onChosen: () => void;
}

export function Tree({ rows, id, panel, now, isOpen, onChosen }: Props) {
  const [query, setQuery] = useState('');
  const [folded, setFolded] = useState(new Set<string>());
  const shown = query.trim() ? matching(rows, query) : unfolded(rows, folded);
  const index = shown.findIndex(({ record }) => record.id === id);
  const choose = (row: Row | undefined) => row && browseTo(row.record.id, panel);

  function toggle(which: string): void {
    const next = new Set(folded);
    if (!next.delete(which)) next.add(which);
    setFolded(next);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const [step, row] = [STEPS[event.key], shown[index]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) choose(shown[Math.max(0, Math.min(shown.length - 1, index + step))]);
    else if (!row || !['ArrowLeft', 'ArrowRight'].includes(event.key)) return;
    else if (row.hasChildren && folded.has(id) === (event.key === 'ArrowRight')) toggle(id);
    else if (event.key === 'ArrowLeft') choose(shown.slice(0, index).findLast(({ depth }) => depth < row.depth));
    event.preventDefault();
  }

  function draw(row: Row) {
    const { record, depth, hasChildren } = row;
    const status = textOf(statusLabel(record));
    const doing = isRunning(record) ? status : record.status === 'killed' ? 'killed' : record.reason;
    function twist(event: Event): void {
      event.preventDefault();
      event.stopPropagation();
      toggle(record.id);
    }
    return (
      <a
        key={record.id}
        id={`row-${record.id}`}
        class="row"
        role="treeitem"
        aria-label={`${titleOf(record)}, ${status}`}
        aria-level={depth + 1}
        aria-selected={record.id === id}
        aria-expanded={hasChildren ? !folded.has(record.id) : undefined}
        href={addressOf(record.id, panel)}
        tabIndex={-1}
        // A row is dropped when it scrolls out of view, and would take the focus with it.
        onFocus={({ currentTarget }) => currentTarget.closest<HTMLElement>('[role=tree]')?.focus()}
        onClick={onChosen}
      >
        <span class="twist" style={{ marginLeft: `${depth * 12}px` }} onClick={hasChildren ? twist : undefined} />
        <Mark record={record} />
        <span class="name" title={titleOf(record)}>
          {!record.swarmId && <span class="dim">{typeLabel(record)} </span>}
          {titleOf(record)}
        </span>
        <small class={toneOf(record)}>
          {isSwarm(record) ? `${record.members.completed}/${record.members.total}` : doing}
        </small>
        <small class="figure">{formatCount(totalTokens(record.treeUsage))}</small>
        <small class="figure">{turnTime(record, now)}</small>
      </a>
    );
  }

  return (
    <nav class={isOpen ? 'open' : undefined}>
      <input
        type="search"
        placeholder="Filter agents"
        aria-label="Filter agents"
        aria-keyshortcuts="/"
        onInput={({ currentTarget }) => setQuery(currentTarget.value)}
        onKeyDown={({ key }) => {
          if (key !== 'Enter' || !shown[0]) return;
          choose(shown[0]);
          onChosen();
        }}
      />
      {shown.length === 0 && query && <p class="empty">No agent matches.</p>}
      <LongList
        role="tree"
        aria-label="Agents"
        aria-keyshortcuts="t"
        aria-activedescendant={index < 0 ? undefined : `row-${id}`}
        onKeyDown={onKeyDown}
        items={shown}
        draw={draw}
        reveal={{ key: `${id} ${query} ${index < 0} ${isOpen}`, index }}
      />
    </nav>
  );
}
