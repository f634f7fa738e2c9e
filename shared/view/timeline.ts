// Who ran when. It folds only durable events, so an ended run looks as it did live.
import type { DurableEvent } from '../domain/events.ts';

/** `waiting` is for other agents, and `approval` for a person. Pauses and rate limits leave no durable event. */
export const PHASES = ['model', 'tool', 'waiting', 'approval', 'queued'] as const;
type Phase = (typeof PHASES)[number];

const WAITING_TOOLS = ['Agent', 'AgentSwarm', 'Workflow', 'TaskOutput'];

/** In milliseconds since the epoch. `to` is null while it lasts. */
interface Interval {
  phase: Phase;
  from: number;
  to: number | null;
}

export interface Lane {
  intervals: Interval[];
  /** The tools of the calls that have no result yet, by their index in the reply. */
  calls: Map<number, string>;
  requests: number;
  /** What it does while no call and no request is open. */
  otherwise: Phase;
}

export const createLane = (): Lane => ({ intervals: [], calls: new Map(), requests: 0, otherwise: 'model' });

export function extendLane(lane: Lane, event: DurableEvent): void {
  if (event.type === 'agent.created' && (event.workflow || event.command))
    lane.otherwise = event.workflow ? 'waiting' : 'tool';
  const last = lane.intervals.at(-1);
  const open = last?.to === null ? last : undefined;
  // Outside a turn there is only a history that a fork copied.
  if (!open && event.type !== 'turn.started') return;
  const phase = phaseAfter(lane, event);
  if (phase === undefined || phase === open?.phase) return;
  const at = Date.parse(event.at);
  if (open) open.to = at;
  if (phase) lane.intervals.push({ phase, from: at, to: null });
}

/** Null when the turn is over, and undefined when the event says nothing of it. */
function phaseAfter(lane: Lane, event: DurableEvent): Phase | null | undefined {
  switch (event.type) {
    case 'turn.started':
      lane.calls.clear();
      lane.requests = 0;
      return 'queued';
    case 'member.started':
    case 'queue.repairing':
      return 'waiting';
    case 'verify.started':
    case 'queue.filled':
    case 'queue.checked':
    case 'queue.decided':
      return 'tool';
    case 'message.user':
      return 'model';
    case 'message.assistant':
      lane.calls = new Map(event.message.calls.map(({ name }, index) => [index, name]));
      return lane.calls.size > 0 ? phaseOfCalls(lane) : 'waiting';
    case 'message.tool':
      lane.calls.delete(event.message.index);
      return phaseOfCalls(lane);
    case 'step.started':
    case 'step.ended':
    case 'shell.started':
      return phaseOfCalls(lane);
    case 'request.opened':
    case 'request.closed':
      lane.requests += event.type === 'request.opened' ? 1 : -1;
      return phaseOfCalls(lane);
    case 'turn.ended':
    case 'turn.rolled_back':
      return null;
    default:
      return undefined;
  }
}

function phaseOfCalls({ calls, requests, otherwise }: Lane): Phase {
  if (requests > 0) return 'approval';
  if (calls.size === 0) return otherwise;
  return [...calls.values()].every((name) => WAITING_TOOLS.includes(name)) ? 'waiting' : 'tool';
}

export function timeIn({ intervals }: Lane, wanted: Phase, now: number): number {
  return intervals.reduce((sum, { phase, from, to }) => sum + (phase === wanted ? (to ?? now) - from : 0), 0);
}
