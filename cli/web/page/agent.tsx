import type { FunctionComponent } from 'preact';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { detailRows } from '../../../shared/view/details.ts';
import { queueTally } from '../../../shared/view/merge-queue.ts';
import { counted, formatBytes, formatCost } from '../../../shared/view/numbers.ts';
import { statusLabel, turnTime } from '../../../shared/view/status.ts';
import { printable } from '../../../shared/view/text.ts';
import { typeLabel } from '../../../shared/view/tree.ts';
import { replayedNote, workflowTally } from '../../../shared/view/workflow.ts';
import { Facts, Spans } from '../render/text.tsx';
import { Composer, Controls } from './controls.tsx';
import { useLoaded, useStore } from './hooks.ts';
import { Changes } from './panels/changes.tsx';
import { Cost } from './panels/cost.tsx';
import type { PanelProps } from './panels/parts.tsx';
import { Phases } from './panels/phases.tsx';
import { Swarms } from './panels/swarms.tsx';
import { Timeline } from './panels/timeline.tsx';
import { Transcript } from './panels/transcript.tsx';
import { Mark, titleOf } from './parts.tsx';
import { Requests } from './requests.tsx';

const MEASURED_EVERY_MS = 2000;

const PANELS: Record<string, FunctionComponent<PanelProps>> = {
  transcript: Transcript,
  swarm: Swarms,
  timeline: Timeline,
  cost: Cost,
  changes: Changes,
  details: ({ record, now }) => (
    <div class="scrolls">
      <Facts rows={detailRows(record, now)} />
    </div>
  ),
  phases: Phases,
};

export function AgentView({ panel, ...props }: PanelProps & { panel: string }) {
  const { record, subtree } = props;
  const applies: Record<string, boolean> = {
    transcript: !isSwarm(record) && !record.queue,
    swarm: subtree.some((row) => isSwarm(row.record)),
    cost: record.kind !== 'shell',
    phases: record.kind === 'workflow',
  };
  const names = Object.keys(PANELS);
  // A workflow opens on its phases, and a merge queue on what it has landed.
  const offered = [...new Set([record.queue ? 'changes' : 'phases', ...names])].filter((name) => applies[name] ?? true);
  const chosen = offered.includes(panel) ? panel : offered[0];
  const Panel = PANELS[chosen ?? ''];
  return (
    <>
      <div class="title">
        <Mark record={record} />
        <h2>{titleOf(record)}</h2>
        <Controls record={record} />
      </div>
      <Vitals {...props} />
      <Requests subtree={subtree} />
      <div class="tabs" role="navigation" aria-label="Panels">
        {offered.map((name) => (
          <a
            key={name}
            href={`#${record.id}/${name}`}
            aria-current={name === chosen}
            aria-keyshortcuts={String(names.indexOf(name) + 1)}
          >
            {name}
          </a>
        ))}
      </div>
      {Panel && <Panel {...props} />}
      {record.kind === 'agent' && <Composer record={record} />}
    </>
  );
}

function Vitals({ record, now }: PanelProps) {
  const { agents, request } = useStore();
  const { id, deadlineAt, treeCost } = record;
  const { value: use } = useLoaded(
    async () => (isRunning(record) ? agents.treeUses((await request('resources', {})).agents).get(id) : undefined),
    [isRunning(record) && Math.floor(now / MEASURED_EVERY_MS)],
  );
  const parent = record.swarmId ?? record.parentId;
  const vitals = [
    <Spans line={statusLabel(record)} />,
    <code>{id}</code>,
    parent && (
      <>
        in{' '}
        <a href={`#${parent}`}>
          <code>{parent}</code>
        </a>
      </>
    ),
    printable(typeLabel(record) + (record.model && ` on ${record.model}`)),
    record.kind === 'agent' && counted(record.steps, 'step'),
    queueTally(record),
    printable(workflowTally(record)),
    record.workflow?.replayed ? replayedNote(record.workflow.replayed) : '',
    record.kind !== 'shell' && counted(totalTokens(record.treeUsage), 'token'),
    treeCost !== null && `cost ${formatCost(treeCost)}`,
    turnTime(record, now),
    deadlineAt && `${formatDuration(Math.max(0, Date.parse(deadlineAt) - now))} left`,
    use && `${Math.round(use.cpuPercent)}% CPU, ${formatBytes(use.memoryBytes)} memory`,
  ];
  return <div class="vitals">{vitals.map((vital) => vital && <span>{vital}</span>)}</div>;
}
