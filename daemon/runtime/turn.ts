import { setMaxListeners } from 'node:events';
import { Countdown } from '../../shared/domain/countdown.ts';
import { deferred } from '../../shared/domain/deferred.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import type { ProcessScope } from '../../shared/domain/process-scope.ts';
import { type Activity, type AgentRecord, failed, killed, type Outcome } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { currentTick } from '../../shared/node/processes/table.ts';
import type { Model } from '../config/models.ts';
import type { TurnHooks } from '../features/hooks/plugin.ts';
import type { Agent } from '../journal/agent.ts';
import type { Lease } from '../machine/hosts/lease.ts';
import { localProcesses } from '../machine/local-processes.ts';
import type { Processes } from '../machine/processes.ts';
import { Seat } from './seat.ts';
import type { Services, Setting } from './services.ts';

/** What a turn can be held up by, with the one that is shown first. */
const HOLDUPS = ['paused', 'approval', 'queued', 'waiting'] as const;
type Holdup = (typeof HOLDUPS)[number];

/** Descendants fail of these too, and a swarm's members of whatever the swarm fails of. */
const SHARED_FAILURES = ['budget', 'interrupted'];

/** One run of an agent, from a prompt to an outcome: what is live about it, and the means to stop it. */
export class Turn {
  readonly services: Services;
  readonly setting: Setting;
  readonly agent: Agent;
  readonly model: Model;
  /** Of what it starts on this machine. */
  readonly scope: ProcessScope;
  readonly hooks: TurnHooks | undefined;
  /** The tree's tokens before this turn, which its budget does not count. */
  readonly tokensBefore: number;
  /** Resolves to the final record once its processes are gone, and rejects if it never reached a worker. */
  readonly done: Promise<AgentRecord>;
  /** Resolved when it is about to ask the model for the first time. */
  readonly firstStep = deferred<void>();
  /** Of a swarm: those that run now. */
  readonly members = new Set<Turn>();
  /** For its reader, beside its answer. */
  readonly notes = new Set<string>();
  /** Set while it is paused. */
  pause: { over: Promise<void>; end(): void } | undefined;
  lease: Lease | undefined;
  processes: Processes;
  /** A remote agent takes none of this machine's slots: its host gives it a seat on a runner. */
  seat: Pick<Seat, 'take' | 'leave'> | undefined;
  hasRunCommands = false;

  readonly #stopping = new AbortController();
  readonly #forcing = new AbortController();
  readonly #deadline: Countdown;
  readonly #holdups = new Set<{ kind: Holdup; detail: string | null }>();
  #work: { activity: Activity; detail: string | null } = { activity: 'thinking', detail: null };

  constructor(
    services: Services,
    setting: Setting,
    agent: Agent,
    model: Model,
    run: (turn: Turn) => Promise<AgentRecord>,
  ) {
    this.services = services;
    this.setting = setting;
    this.agent = agent;
    this.model = model;
    const value = `${agent.id}.${agent.history.turn.number}`;
    this.scope = { mark: { variable: services.markVariable, value }, groups: new Set(), since: currentTick() };
    this.processes = localProcesses(this.scope);
    if (agent.record.isolation !== 'remote') this.seat = new Seat(services.slots, this.signal);
    this.hooks = setting.hooks?.(this);
    this.tokensBefore = totalTokens(agent.record.treeUsage);
    setMaxListeners(0, this.signal, this.forced);

    const timeoutMs = timeoutOf(agent, setting);
    this.#deadline = new Countdown(timeoutMs, () =>
      this.stop(failed('timeout', `It did not finish within ${formatDuration(timeoutMs)}.`)),
    );
    this.done = run(this);
    // Nobody has to wait for a turn.
    this.done.catch(() => {});
  }

  /** Aborted by the first cause of its end, with that outcome as the reason. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Aborted when its processes are to get no more time to end by themselves. */
  get forced(): AbortSignal {
    return this.#forcing.signal;
  }

  get children(): Turn[] {
    const tasks = [...this.agent.history.tasks.keys()].flatMap((id) => this.services.turns.get(id) ?? []);
    return [...tasks, ...this.members];
  }

  /** Itself and every running descendant. */
  get tree(): Turn[] {
    return [this, ...this.children.flatMap((child) => child.tree)];
  }

  /** Itself and every running ancestor. */
  get lineage(): Turn[] {
    return this.agent.lineage.flatMap(({ id }) => this.services.turns.get(id) ?? []);
  }

  /** Ends it and its descendants. From here on none of them spends or starts anything. The first cause stands. */
  stop(outcome: Outcome, force = false): void {
    if (force) this.#forcing.abort();
    this.#stopping.abort(outcome);
    this.#deadline.cancel();
    this.pause?.end();
    const isShared =
      outcome.status === 'failed' && (isSwarmId(this.agent.id) || SHARED_FAILURES.includes(outcome.reason));
    const inherited = isShared ? outcome : killed('parent', `It was ended with its parent, ${this.agent.id}.`);
    for (const child of this.children) child.stop(inherited, force);
  }

  show(activity: Activity, detail: string | null = null): void {
    if (this.#work.activity === activity && this.#work.detail === detail) return;
    this.#work = { activity, detail };
    this.#announce();
  }

  /** Shows why it is not working until `wait` settles. Only waiting for children counts against its deadline. */
  async heldUp<T>(kind: Holdup, detail: string | null, wait: Promise<T>): Promise<T> {
    const holdup = { kind, detail };
    // Whoever waits for this agent is waiting for the same person.
    const stilled = { waiting: [], queued: [this], paused: this.lineage, approval: this.lineage }[kind];
    const restarts = stilled.map((turn) => turn.#deadline.hold());
    const announce = () => {
      for (const turn of new Set([this, ...stilled])) turn.#announce();
    };
    this.#holdups.add(holdup);
    announce();
    try {
      return await wait;
    } finally {
      this.#holdups.delete(holdup);
      for (const restart of restarts) restart();
      announce();
    }
  }

  /** Waits for other agents, without keeping a slot from them. */
  async waitFor<T>(others: Promise<T>): Promise<T> {
    this.seat?.leave();
    const result = await this.heldUp('waiting', null, others);
    const isLast = ![...this.#holdups].some(({ kind }) => kind === 'waiting');
    if (isLast && this.seat) await this.heldUp('queued', null, this.seat.take('returning'));
    return result;
  }

  /** Resolves when it may do something new, and rejects once it is stopped. */
  async mayProceed(): Promise<void> {
    while (this.pause) await this.pause.over;
    this.signal.throwIfAborted();
  }

  #announce(): void {
    if (this.signal.aborted) return;
    const [holdup] = [...this.#holdups].toSorted(
      (a, b) => HOLDUPS.indexOf(a.kind) - HOLDUPS.indexOf(b.kind) || Number(!a.detail) - Number(!b.detail),
    );
    const { isHeld, leftMs } = this.#deadline;
    this.agent.announce({
      type: 'activity',
      ...(holdup ? { activity: holdup.kind, detail: holdup.detail } : this.#work),
      pid: this.lease?.pid ?? null,
      deadlineAt: isHeld || leftMs === Infinity ? null : new Date(Date.now() + leftMs).toISOString(),
    });
  }
}

/** A swarm's own `timeoutMs` is its members'. One from the shell may take as long as it needs. */
function timeoutOf({ id, record, history }: Agent, { config: { limits } }: Setting): number {
  const isRoot = record.sessionId === id && !record.guest;
  if (isSwarmId(id)) return isRoot ? Infinity : limits.swarmTimeoutMs;
  return history.options.timeoutMs ?? (isRoot ? limits.rootTimeoutMs : limits.subagentTimeoutMs);
}
