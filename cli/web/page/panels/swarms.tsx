import { useMemo, useState } from 'preact/hooks';
import type { AgentRecord } from '../../../../shared/domain/record.ts';
import { isSwarm, type SwarmRecord } from '../../../../shared/domain/swarm.ts';
import { oneLine } from '../../../../shared/domain/truncate.ts';
import { statusLabel } from '../../../../shared/view/status.ts';
import { endedCount, memberTally } from '../../../../shared/view/swarm.ts';
import { printable, textOf } from '../../../../shared/view/text.ts';
import { Spans } from '../../render/text.tsx';
import { useStore } from '../hooks.ts';
import { doingOf, Mark, markOf, titleOf, toneOf } from '../parts.tsx';
import { Reasons, Rerun } from '../review/failures.tsx';
import { Some } from '../review/parts.tsx';
import { type PanelProps, percent } from './parts.tsx';

const PAGE_CELLS = 1024;
const LISTED = 50;

export function Swarms({ subtree }: PanelProps) {
  const records = subtree.map(({ record }) => record);
  const members = Map.groupBy(records, ({ swarmId }) => swarmId);
  return (
    <div class="scrolls">
      {records.filter(isSwarm).map((swarm) => (
        <Grid key={swarm.id} swarm={swarm} members={members.get(swarm.id) ?? []} />
      ))}
    </div>
  );
}

function Grid({ swarm, members }: { swarm: SwarmRecord; members: AgentRecord[] }) {
  const { total, completed, failed, killed, running } = swarm.members;
  const [chosenPage, setPage] = useState<number | null>(null);
  const pages = Math.ceil(total / PAGE_CELLS);
  // Until a person turns the page, it is the one on which members are starting.
  const page = chosenPage ?? Math.min(pages - 1, Math.floor(endedCount(swarm.members) / PAGE_CELLS));
  const first = page * PAGE_CELLS;
  const byIndex = new Map(members.map((member) => [member.index, member]));
  const indexes = Array.from({ length: Math.min(PAGE_CELLS, total - first) }, (_, offset) => first + offset);
  const stop = indexes.find((index) => byIndex.has(index));
  const troubled = members.filter((member) => ['bad', 'warn'].includes(toneOf(member)));
  const atWork = members.filter((member) => toneOf(member) === 'accent');

  return (
    <section class="swarm">
      <div class="asks">
        <a href={`#${swarm.id}`}>
          <code>{swarm.id}</code>
        </a>
        <b>{memberTally(swarm)}</b>
        {pages > 1 && (
          <>
            <small>
              items {first} to {indexes.at(-1)}
            </small>
            <button disabled={page === 0} onClick={() => setPage(page - 1)}>
              Earlier
            </button>
            <button disabled={page === pages - 1} onClick={() => setPage(page + 1)}>
              Later
            </button>
          </>
        )}
      </div>
      <div class="progress">
        {Object.entries({ good: completed, bad: failed, warn: killed, accent: running }).map(([tone, count]) => (
          <i class={tone} style={{ width: percent(count, total) }} />
        ))}
      </div>
      <div class={total > 256 ? 'grid small' : 'grid'} role="group" aria-label="Members" onKeyDown={moveInGrid}>
        {indexes.map((index) => (
          <Cell key={index} member={byIndex.get(index)} isStop={index === stop} />
        ))}
      </div>
      {swarm.error && swarm.reason !== 'members' && <p class="problem">{printable(swarm.error)}</p>}
      <Rerun record={swarm} />
      {troubled.length > 0 && <Heading title="Needs a look" count={troubled.length} />}
      <Reasons members={troubled} first={LISTED} />
      {atWork.length > 0 && <Heading title="At work" count={atWork.length} />}
      <Some items={atWork} first={LISTED} draw={(member) => <AtWork key={member.id} member={member} />} />
    </section>
  );
}

/** The grid is one stop for Tab, and arrows move inside it. */
function Cell({ member, isStop }: { member: AgentRecord | undefined; isStop: boolean }) {
  return useMemo(() => {
    if (!member) return <span class="cell" />;
    const label = `${titleOf(member)}: ${textOf(statusLabel(member))}`;
    return (
      <a
        class={`cell ${toneOf(member)}`}
        href={`#${member.id}`}
        tabIndex={isStop ? 0 : -1}
        title={label}
        aria-label={label}
      >
        {markOf(member)}
      </a>
    );
  }, [member, isStop]);
}

function moveInGrid(event: KeyboardEvent): void {
  const grid = event.currentTarget as HTMLElement;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(' ').length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (!step) return;
  event.preventDefault();
  const cells = [...grid.children] as HTMLElement[];
  cells[cells.indexOf(event.target as HTMLElement) + step]?.focus();
}

const Heading = ({ title, count }: { title: string; count: number }) => (
  <h3>
    {title} <small>{count}</small>
  </h3>
);

function AtWork({ member }: { member: AgentRecord }) {
  const { agents } = useStore();
  return (
    <a class="row" href={`#${member.id}`}>
      <span class="label">
        <Mark record={member} />
        <span class="name">{titleOf(member)}</span>
      </span>
      <small class="state">
        <Spans line={statusLabel(member)} />
      </small>
      <small class="name">{printable(oneLine(agents.draftOf(member.id) || doingOf(member), 200))}</small>
    </a>
  );
}
