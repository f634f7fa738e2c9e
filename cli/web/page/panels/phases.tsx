import { useMemo, useState } from 'preact/hooks';
import { type AgentRecord, isRunning } from '../../../../shared/domain/record.ts';
import { oneLine } from '../../../../shared/domain/truncate.ts';
import type { Phase } from '../../../../shared/domain/workflow.ts';
import type { Entry } from '../../../../shared/view/conversation.ts';
import { statusLabel } from '../../../../shared/view/status.ts';
import { printable } from '../../../../shared/view/text.ts';
import { type EndedStep, phaseLine } from '../../../../shared/view/workflow.ts';
import { Step } from '../../render/entry.tsx';
import { Spans } from '../../render/text.tsx';
import { useConversation } from '../hooks.ts';
import { LongList } from '../long-list.tsx';
import { doingOf, Problem } from '../parts.tsx';
import { hasStoppedShort, Reasons } from '../review/failures.tsx';
import type { PanelProps } from './parts.tsx';

/** Of each phase, until a person asks for all. */
const LISTED = 12;

type Item = { phase: Phase; count: number } | { member: AgentRecord } | { step: EndedStep };

/** A workflow's steps by phase: those at work, then those that failed, then the rest. */
export function Phases({ record, subtree }: PanelProps) {
  const { value: conversation, error } = useConversation(record.id);
  const entries = conversation?.entries ?? [];
  const ended = useMemo(() => stepsByPhase(entries), [entries.length]);
  const [opened, setOpened] = useState<string | null>(null);
  const own = subtree.map((row) => row.record).filter(({ swarmId }) => swarmId === record.id);
  const members = own.filter(isRunning);
  const running = Map.groupBy(members, ({ phase }) => phase);
  const atWork = new Set<string | undefined>(members.map(({ id }) => id));

  const latest = new Set([...ended.values()].flat().map(({ id }) => id));
  const failed = own.filter((member) => hasStoppedShort(member) && latest.has(member.id));

  const items = (record.workflow?.phases ?? []).flatMap((phase): Item[] => {
    const steps = (ended.get(phase.title) ?? []).filter(({ id, status }) => status === 'completed' || !atWork.has(id));
    const all = [...(running.get(phase.title) ?? []).map((member) => ({ member })), ...steps.map((step) => ({ step }))];
    return [{ phase, count: all.length }, ...(opened === phase.title ? all : all.slice(0, LISTED))];
  });

  function draw(item: Item) {
    if ('step' in item) return <Step step={item.step} />;
    if ('member' in item) return <Member member={item.member} />;
    const { phase, count } = item;
    const isOpen = opened === phase.title;
    return (
      <div class="row heads">
        <h3 class="name">
          <Spans line={phaseLine(phase)} />
        </h3>
        {count > LISTED && (
          <button class="quiet" onClick={() => setOpened(isOpen ? null : phase.title)}>
            {isOpen ? 'Show fewer' : `Show all ${count}`}
          </button>
        )}
      </div>
    );
  }

  return (
    <div class="chart phases">
      <Problem text={error} />
      {!conversation && !error && <div class="caption">Reading its steps…</div>}
      {items.length === 0 && <p class="empty">It has taken no steps.</p>}
      <LongList role="region" aria-label="Phases" items={items} draw={draw} />
      {/* A row has room for only the start of a reason. */}
      {failed.length > 0 && (
        <section class="reasons" aria-label="Why steps failed" tabIndex={0}>
          <Reasons members={failed} first={3} />
        </section>
      )}
    </div>
  );
}

/** A step that was tried again has only its last end. */
function stepsByPhase(entries: Entry[]): Map<string, EndedStep[]> {
  const latest = new Map(entries.flatMap((entry) => (entry.kind === 'step' ? [[entry.step.key, entry.step]] : [])));
  const rank = ({ status }: EndedStep) => Number(status === 'completed');
  return Map.groupBy(
    [...latest.values()].sort((a, b) => rank(a) - rank(b)),
    ({ phase }) => phase,
  );
}

const Member = ({ member }: { member: AgentRecord }) => (
  <div class="row step">
    <span class="name">
      <span class="dim">{member.kind === 'shell' ? 'sh' : member.kind}</span> {printable(member.description)}
    </span>
    <a href={`#${member.id}`}>{member.id}</a>
    <small class="name">
      <Spans line={statusLabel(member)} /> {printable(oneLine(doingOf(member), 200))}
    </small>
  </div>
);
