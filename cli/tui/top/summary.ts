// The lines above and below the tree.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Resources } from '../../../shared/protocol/api.ts';
import { addUse, type AgentMap } from '../../../shared/view/agents.ts';
import { counted, formatBytes } from '../../../shared/view/numbers.ts';
import { runningLines } from '../../../shared/view/output.ts';
import { statusLabel, totalTime } from '../../../shared/view/status.ts';
import { memberTally, progressBar, taskOf } from '../../../shared/view/swarm.ts';
import { dim, type Line, type Span, strong, textOf, toned } from '../../../shared/view/text.ts';
import { typeLabel } from '../../../shared/view/tree.ts';
import { phaseLine, stepCount } from '../../../shared/view/workflow.ts';
import type { TreeState } from './rows.ts';
import { timeLeft } from './table.ts';

const LINE_CHARS = 400;

const joined = (parts: (Span | false | null | 0)[]): Span[] =>
  parts.flatMap((part) => (part ? [dim(' · '), part] : [])).slice(1);

export function totalsLine(agents: AgentMap, { agents: own, daemon }: Resources): Line {
  const { running, queued, requests } = agents.counts();
  const use = daemon && running + queued > 0 && Object.values(own).reduce(addUse, daemon);
  return joined([
    strong('agentd'),
    requests && toned('warn', `${counted(requests, 'request')} for you (a)`),
    `${running} running`,
    queued && `${queued} queued`,
    use && `CPU ${use.cpuPercent}%`,
    use && `memory ${formatBytes(use.memoryBytes)}`,
  ]);
}

/** A rule that says where the selection is, and what narrows the tree. */
export function ruleLine({ filter, showsEnded, order }: TreeState, index: number, count: number, width: number): Line {
  const notes = [
    index < 0 ? counted(count, 'row') : `${index + 1} of ${count}`,
    filter && `filter: ${oneLine(filter, 30)}`,
    showsEnded && 'with ended',
    order !== 'age' && `by ${order}`,
  ];
  const text = `── ${notes.filter(Boolean).join(' · ')} `;
  // In two spans, since the second may be cut.
  return [dim(text), dim('─'.repeat(Math.max(0, width - text.replace(/[^ -~─·…]/g, '  ').length)))];
}

export const titleLine = (record: AgentRecord, now: number): Line =>
  joined([
    strong(record.id),
    typeLabel(record),
    statusLabel(record),
    totalTime(record, now),
    record.deadlineAt !== null && `${textOf(timeLeft(record, now))} left`,
    record.kind === 'agent' && counted(record.steps, 'step'),
    record.model !== '' && dim(record.model),
    dim(`${record.mode} mode`),
  ]);

/** What a row has no room for. */
export const selectionLines = (record: AgentRecord, agents: AgentMap, now: number, outputLines: number): Line[] => [
  titleLine(record, now),
  oneLine(taskOf(record), LINE_CHARS),
  doingLine(record, agents.draftOf(record.id)),
  ...runningLines(agents.outputOf(record.id), outputLines, ''),
];

function doingLine(record: AgentRecord, draft: string): Line {
  const [request] = record.requests;
  if (request) return toned('warn', `Asks: ${oneLine(request.summary, LINE_CHARS)}`);
  if (isSwarm(record)) return [...progressBar(record), ` ${memberTally(record)}`];
  if (record.error) return toned('bad', oneLine(record.error, LINE_CHARS));
  // The latest phases first, since the line may be cut.
  const begun = record.workflow?.phases.filter((phase) => stepCount(phase) > 0) ?? [];
  if (begun.length > 0) return begun.toReversed().flatMap((phase) => [...phaseLine(phase), '  ']);
  return dim(oneLine(isRunning(record) ? draft.trim() || (record.detail ?? '') : (record.result ?? ''), LINE_CHARS));
}
