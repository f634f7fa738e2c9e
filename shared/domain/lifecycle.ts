import { hasCheck } from './check.ts';
import type { AgentEvent, EventOf, Spend, TurnOptions } from './events.ts';
import { applyQueueEvent } from './merge-queue.ts';
import { type AgentRecord, failed, isRunning, type MemberCounts, type NodeKind, type Status } from './record.ts';
import { shortfallOf } from './swarm.ts';
import { addCost, addUsage, NO_USAGE, totalTokens } from './usage.ts';
import { applyWorkflowEvent, createWorkflowState, withNoStepRunning } from './workflow.ts';
import { MAX_CHANGED_FILES } from './workspace.ts';

type Transition = EventOf<'turn.started' | 'turn.ended' | 'turn.rolled_back'>;

const AT_REST: Status[] = ['idle', 'completed', 'failed', 'killed'];
const RUNNING: Status[] = ['running_foreground', 'running_background'];

/** The state machine: where each event may occur. Anywhere else it changes nothing, so the first cause of an end wins. */
const ALLOWED_FROM: Record<Transition['type'], Status[]> = {
  'turn.started': AT_REST,
  'turn.ended': RUNNING,
  'turn.rolled_back': RUNNING,
};

const NO_OUTCOME = {
  reason: null,
  error: null,
  result: null,
  data: undefined,
  partial: false,
  notes: [],
  denied: undefined,
  endedAt: null,
};
const NO_MEMBER_RUN = { running: 0, failed: 0, killed: 0 };
const NOT_LIVE = { activity: null, detail: null, pid: null, deadlineAt: null, requests: [] };

/** Older journals and records do not say. In them, only a swarm has members. */
export const kindOf = ({ kind, members }: { kind?: NodeKind; members?: unknown }): NodeKind =>
  kind ?? (members === undefined ? 'agent' : 'swarm');

export function createRecord(created: EventOf<'agent.created'>, dir: string): AgentRecord {
  const { identity, options, members, queue, workflow, at } = created;
  return {
    ...identity,
    kind: kindOf({ kind: identity.kind, members }),
    ...shownOptions(options),
    status: 'idle',
    ...NO_OUTCOME,
    ...NOT_LIVE,
    steps: 0,
    usage: NO_USAGE,
    treeUsage: NO_USAGE,
    cost: null,
    treeCost: null,
    contextTokens: 0,
    returnedTokens: 0,
    todos: [],
    changedFiles: [],
    swarmMode: null,
    planMode: false,
    ...(members !== undefined && { members: { total: members, completed: 0, ...NO_MEMBER_RUN } }),
    ...(queue && { queue: { ...queue, landed: 0, left: 0, waiting: 0, checks: 0 } }),
    ...(workflow && { workflow: createWorkflowState(workflow) }),
    dir,
    createdAt: at,
    startedAt: null,
  };
}

/** Folds one event into a record. The daemon and every client use this, so they agree. */
export function applyEvent(record: AgentRecord, event: AgentEvent): AgentRecord {
  switch (event.type) {
    case 'turn.started':
    case 'turn.ended':
    case 'turn.rolled_back':
      return ALLOWED_FROM[event.type].includes(record.status) ? transition(record, event) : record;
    case 'message.assistant':
      if (!event.spend) return record;
      return {
        ...withPassed(spendOwn(record, event.spend), false),
        steps: record.steps + 1,
        contextTokens: event.contextTokens ?? totalTokens(event.spend.usage),
      };
    case 'context.compacted':
      return { ...record, contextTokens: event.tokens ?? record.contextTokens };
    case 'spend.own':
      return spendOwn(record, event.spend);
    case 'spend.descendant':
      return spendInTree(record, event.spend);
    case 'result.returned':
      return { ...record, returnedTokens: record.returnedTokens + event.tokens };
    case 'verify.started':
      return {
        ...record,
        verified: { command: event.command, passed: false, tries: (record.verified?.tries ?? 0) + 1 },
      };
    case 'verify.ended':
      return withPassed(record, event.passed);
    case 'file.changed':
      return { ...record, changedFiles: [...(record.changedFiles ?? []), event.path].slice(0, MAX_CHANGED_FILES) };
    case 'host.added': {
      const { hosts = { contacted: [], refused: [] } } = record;
      return { ...record, hosts: { ...hosts, [event.outcome]: [...hosts[event.outcome], event.host] } };
    }
    case 'worktree.set':
      return { ...record, worktree: event.worktree, changedFiles: event.files };
    case 'folder.set':
      return { ...record, cwd: event.cwd };
    case 'runner.set':
      return { ...record, runner: event.runner };
    case 'todos.set':
      return { ...record, todos: event.todos };
    case 'member.started':
      return countMembers(record, ({ running }) => ({ running: running + 1 }));
    case 'member.ended':
      return countMembers(record, (now) => ({ running: now.running - 1, [event.status]: now[event.status] + 1 }));
    case 'member.revised': {
      const { status, was } = event;
      return judgedAnew(
        countMembers(record, (now) => ({ ...(was && { [was]: now[was] - 1 }), [status]: now[status] + 1 })),
      );
    }
    case 'queue.filled':
    case 'queue.checked':
    case 'queue.decided':
    case 'queue.repairing':
      return { ...record, queue: record.queue && applyQueueEvent(record.queue, event) };
    case 'phase.started':
    case 'step.started':
    case 'step.ended':
    case 'steps.replayed':
      return { ...record, workflow: record.workflow && applyWorkflowEvent(record.workflow, event) };
    case 'swarm_mode.enter':
      return { ...record, swarmMode: record.swarmMode ?? event.trigger };
    case 'swarm_mode.exit':
      return { ...record, swarmMode: null };
    case 'plan_mode.enter':
    case 'plan_mode.exit':
      return { ...record, planMode: event.type === 'plan_mode.enter' };
    case 'permissions.changed':
      return { ...record, mode: event.mode ?? record.mode };
    case 'call.denied':
      return { ...record, denied: [...(record.denied ?? []), event.call] };
    case 'request.opened':
      return isRunning(record) ? { ...record, requests: [...record.requests, event.request] } : record;
    case 'request.closed':
      return { ...record, requests: record.requests.filter(({ id }) => id !== event.id) };
    case 'activity': {
      const { type, ...live } = event;
      return isRunning(record) ? { ...record, ...live } : record;
    }
    case 'snapshot':
      return event.record;
    default:
      return record;
  }
}

/** An ended swarm's status follows its members'. One that was stopped says so until all have completed. */
function judgedAnew(swarm: AgentRecord): AgentRecord {
  const { members, status, reason } = swarm;
  if (!members || isRunning(swarm)) return swarm;
  if (members.completed === members.total) return { ...swarm, status: 'completed', reason: null, error: null };
  const wasStopped = status !== 'completed' && reason !== 'members';
  return wasStopped ? swarm : { ...swarm, ...failed('members', shortfallOf(members)) };
}

/** The only place where a turn changes a status. */
function transition(record: AgentRecord, event: Transition): AgentRecord {
  switch (event.type) {
    case 'turn.started':
      return {
        ...countMembers(record, () => NO_MEMBER_RUN),
        ...shownOptions(event.options),
        ...NO_OUTCOME,
        ...(record.workflow && { workflow: { ...record.workflow, replayed: 0 } }),
        status: event.background ? 'running_background' : 'running_foreground',
        activity: 'queued',
        runner: undefined,
        verified: unverified(record.kind, event.options),
        ...(record.endedAt && { earlierMs: timeOfAllTurns(record, 0) }),
        startedAt: event.at,
      };
    case 'turn.ended': {
      const { outcome, result, notes, at } = event;
      const partial = outcome.status !== 'completed' && result !== null;
      const checked = outcome.status === 'completed' ? record : withPassed(record, false);
      const steps = record.workflow && { workflow: withNoStepRunning(record.workflow) };
      return { ...checked, ...steps, ...NOT_LIVE, ...outcome, result, partial, notes, endedAt: at };
    }
    case 'turn.rolled_back':
      return { ...record, ...NOT_LIVE, status: 'idle' };
  }
}

/** In milliseconds, without the time between them. */
export function timeOfAllTurns({ earlierMs = 0, startedAt, endedAt, status }: AgentRecord, now: number): number {
  if (!startedAt || status === 'idle') return earlierMs;
  return earlierMs + Math.max(0, (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt));
}

const shownOptions = ({ model, cwd, mode, isolation }: TurnOptions) => ({ model, cwd, mode, isolation });

const unverified = (kind: NodeKind, options: TurnOptions): AgentRecord['verified'] =>
  (kind === 'agent' && hasCheck(options)) || (kind === 'workflow' && options.verify)
    ? { command: options.verify?.command ?? null, passed: false, tries: 0 }
    : undefined;

const withPassed = (record: AgentRecord, passed: boolean): AgentRecord =>
  record.verified ? { ...record, verified: { ...record.verified, passed } } : record;

const countMembers = (record: AgentRecord, change: (now: MemberCounts) => Partial<MemberCounts>): AgentRecord =>
  record.members ? { ...record, members: { ...record.members, ...change(record.members) } } : record;

function spendOwn(record: AgentRecord, spend: Spend): AgentRecord {
  return {
    ...spendInTree(record, spend),
    usage: addUsage(record.usage, spend.usage),
    cost: addCost(record.cost, spend.cost),
  };
}

function spendInTree(record: AgentRecord, spend: Spend): AgentRecord {
  return {
    ...record,
    treeUsage: addUsage(record.treeUsage, spend.usage),
    treeCost: addCost(record.treeCost, spend.cost),
  };
}
