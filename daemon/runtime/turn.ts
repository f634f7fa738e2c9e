// A turn, the services that it uses, and the driver that runs it. The three refer to each other, so they share a file.
import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { deferred, serializer } from '../../shared/domain/async.ts';
import { Countdown } from '../../shared/domain/countdown.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import type { ProcessScope } from '../../shared/domain/process-scope.ts';
import {
  type Activity,
  type AgentRecord,
  failed,
  type Isolation,
  killed,
  type NodeKind,
  type Outcome,
} from '../../shared/domain/record.ts';
import type { Asking, Decision } from '../../shared/domain/request.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { currentTick } from '../../shared/node/processes/table.ts';
import type { DaemonLink } from '../../shared/protocol/link.ts';
import type { Handlers } from '../../shared/protocol/peer.ts';
import type { ToolDefinition } from '../../shared/tools/definition.ts';
import type { Model } from '../config/models.ts';
import type { Config } from '../config/schema.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Agent } from '../journal/agent.ts';
import type { DailyCost } from '../journal/daily-cost.ts';
import type { Registry } from '../journal/registry.ts';
import type { Store } from '../machine/checkpoints/store.ts';
import type { Host, Slot, Worker } from '../machine/hosts/host.ts';
import { Lease } from '../machine/hosts/lease.ts';
import { localProcesses } from '../machine/local-processes.ts';
import type { Processes } from '../machine/processes.ts';
import { LiveOutput } from './live-output.ts';
import { Notes } from './notes.ts';
import type { TurnPlugin } from './plugin.ts';
import type { Requests } from './requests.ts';
import type { RunContext } from './run-context.ts';
import { SlotClaim, type Slots } from './slots.ts';

/** The parts of one daemon, which `main.ts` puts together. */
export interface Services {
  home: string;
  log: Logger;
  registry: Registry;
  /** Of checkpoints. */
  store: Store;
  gateway: Gateway;
  dailyCost: DailyCost;
  hosts: Record<Isolation, Host<Turn>>;
  slots: Slots;
  /** An external agent takes one of these too, since it needs far more memory. */
  externalSlots: Slots;
  requests: Requests;
  /** The built-in ones. */
  tools: readonly ToolDefinition[];
  drivers: Record<NodeKind | 'external', Driver>;
  /** Each gives its part in a turn, if it has one. */
  plugins: ((turn: Turn) => TurnPlugin | undefined)[];
  /** By id, from a turn's start until its processes are gone. */
  turns: Map<string, Turn>;
  /** The variable that marks every process of this daemon. */
  markVariable: string;
  /** Aborted when the daemon stops. */
  closing: AbortSignal;
  /** Takes on the settings that hold for the whole daemon, and says which of them do not work. */
  configure(config: Config): Promise<string[]>;
}

/** What one kind of node does. */
export interface Driver {
  timeoutMs(node: Agent, limits: Config['limits']): number;
  /**
   * Works until the turn is stopped, which it does itself if the work ends first. Resolves to the result once every
   * process and child is gone. If the turn cannot begin, it throws what `rollBack` gives.
   */
  run(turn: Turn): Promise<string | null>;
  /** Closes what a dead daemon's turn left open in the journal, and gives the result so far. Its children have ended. */
  recover(services: Services, node: Agent, outcome: Outcome): Promise<string | null>;
  /** An ended node's result, in words for the model that started it. */
  report(registry: Registry, record: AgentRecord, reader: Reader): Promise<string>;
}

export const driverOf = ({ drivers }: Services, { record: { kind }, history }: Agent): Driver =>
  drivers[kind === 'agent' && history.type.external ? 'external' : kind];

/** A model that is handed a result. */
export interface Reader {
  /** The most of one agent's answer that it gets. */
  resultChars: number;
  /** The room in its context. */
  totalChars: number;
  /** It has a shell of its own, and no `MergeChanges` tool. */
  mergesInShell?: boolean;
}

/** An agent and what it runs with, whether or not it is in a turn. */
export type AgentContext = Pick<Turn, 'services' | 'run' | 'agent'>;

/** What a turn can be held up by, with the one that is shown first. */
const HOLDUPS = ['paused', 'approval', 'hook', 'queued', 'waiting'] as const;
type Holdup = (typeof HOLDUPS)[number];

/** Children fail of these too. */
const SHARED_FAILURES = ['budget', 'interrupted'];

/** One run of a node, from a prompt to an outcome: what is live about it, and the means to pause and stop it. */
export class Turn {
  readonly services: Services;
  readonly run: RunContext;
  readonly agent: Agent;
  /** Of what it starts on this machine. */
  readonly scope: ProcessScope;
  readonly plugins: TurnPlugin[];
  readonly notes = new Notes();
  readonly output: LiveOutput;
  /** Of a swarm or a workflow, those that run now. Of a merge queue, those that it has sent back to work. */
  readonly members = new Set<Turn>();
  /** The swarms, workflows and merge queues that it is a member of. One that continues an earlier agent is not among that agent's ancestors. */
  readonly swarms = new Set<Turn>();
  /** Resolved when it is about to ask the model for the first time. */
  readonly firstStep = deferred<void>();
  /** Resolves to the final record once its processes are gone, and rejects if it was rolled back. */
  readonly done: Promise<AgentRecord>;
  /** By its tree before this turn, which its budget does not count. A workflow's budget is over all of its turns. */
  readonly spentBefore: { tokens: number; cost: number };
  hasRunCommands = false;

  readonly #model: Model | undefined;
  readonly #stopping = new AbortController();
  readonly #forcing = new AbortController();
  readonly #deadline: Countdown;
  readonly #holdups = new Set<{ kind: Holdup; detail: string | null }>();
  #work: { activity: Activity; detail: string | null } = { activity: 'thinking', detail: null };
  #slot: Slot | undefined;
  #lease: Lease | undefined;
  #timeoutHolds = 0;
  #processes: Processes;
  #pause: { over: Promise<void>; end(): void } | undefined;
  /** A freeze that overlapped a thaw could undo it, so they are done in order. */
  readonly #inOrder = serializer();

  constructor(
    { services, run, agent }: AgentContext,
    model: Model | undefined,
    supervise: (turn: Turn) => Promise<AgentRecord>,
  ) {
    this.services = services;
    this.run = run;
    this.agent = agent;
    this.#model = model;
    this.output = new LiveOutput(agent, this.signal);
    const value = `${agent.id}.${agent.history.turn.number}`;
    this.scope = { mark: { variable: services.markVariable, value }, groups: new Set(), since: currentTick() };
    this.#processes = localProcesses(this.scope);
    const { workflow, treeUsage, treeCost } = agent.record;
    this.spentBefore = workflow ? { tokens: 0, cost: 0 } : { tokens: totalTokens(treeUsage), cost: treeCost ?? 0 };
    this.plugins = services.plugins.flatMap((pluginFor) => pluginFor(this) ?? []);
    setMaxListeners(0, this.signal, this.forced);

    const timeoutMs = driverOf(services, agent).timeoutMs(agent, run.config.limits);
    this.#deadline = new Countdown(timeoutMs, () =>
      this.stop(failed('timeout', `It did not finish within ${formatDuration(timeoutMs)}.`)),
    );
    this.done = supervise(this);
    // Nobody has to wait for a turn.
    this.done.catch(() => {});
  }

  get hasModel(): boolean {
    return this.#model !== undefined;
  }

  get model(): Model {
    if (!this.#model) throw new Error(`${this.agent.id} has no model`);
    return this.#model;
  }

  /** Aborted by the first cause of its end, with that outcome as the reason. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Undefined until it is stopped. */
  get outcome(): Outcome | undefined {
    return this.signal.reason;
  }

  /** Aborted when its processes are to get no more time to end by themselves. */
  get forced(): AbortSignal {
    return this.#forcing.signal;
  }

  get lease(): Lease | undefined {
    return this.#lease;
  }

  get processes(): Processes {
    return this.#processes;
  }

  /** While it is paused, a promise of the pause's end. */
  get paused(): Promise<void> | undefined {
    return this.#pause?.over;
  }

  get children(): Turn[] {
    const tasks = [...this.agent.history.tasks.keys()].flatMap((id) => this.services.turns.get(id) ?? []);
    return [...tasks, ...this.members];
  }

  /** Itself and every running descendant. */
  get tree(): Turn[] {
    return [this, ...this.children.flatMap((child) => child.tree)];
  }

  /** Itself and every running ancestor, with the swarms that any of them runs in. */
  get lineage(): Turn[] {
    const turns = this.agent.lineage.flatMap(({ id }) => this.services.turns.get(id) ?? []);
    return [...new Set(turns.flatMap((turn) => [turn, ...turn.swarms]))];
  }

  /** The turn that a person or a program started, and whose notes they read. */
  get top(): Turn {
    return this.lineage.at(-1) ?? this;
  }

  /** Ends it and its descendants. From here on none of them spends or starts anything. The first cause stands. */
  stop(outcome: Outcome, force = false): void {
    if (force) this.#forcing.abort();
    // The driver is waiting for this, and then ends the processes: see `run` in drivers/agent/driver.ts.
    this.#stopping.abort(outcome);
    this.#deadline.cancel();
    this.#pause?.end();
    const withParent = killed('parent', `It was ended with its parent, ${this.agent.id}.`);
    for (const child of this.children) {
      const isShared =
        outcome.status === 'failed' && (this.members.has(child) || SHARED_FAILURES.includes(outcome.reason));
      child.stop(isShared ? outcome : withParent, force);
    }
  }

  /**
   * Stops its commands and clocks. Its worker is left idle rather than stopped: it is refused every step and call, and
   * can still clean up if the daemon dies.
   */
  async pause(): Promise<void> {
    if (this.#pause || this.signal.aborted) return;
    const { promise, resolve } = deferred<void>();
    const end = () => {
      this.#pause = undefined;
      resolve();
    };
    this.#pause = { over: this.heldUp('paused', null, promise), end };
    this.holdTimeouts(promise);
    await this.#freezeIfPaused();
  }

  async unpause(): Promise<void> {
    const pause = this.#pause;
    if (!pause) return;
    pause.end();
    await Promise.all([pause.over, this.#freezeIfPaused()]);
  }

  /** The timeouts of its commands stand still until `over` settles. */
  holdTimeouts(over: Promise<unknown>): void {
    const count = (change: number) => {
      this.#timeoutHolds += change;
      this.#lease?.peer.notify('setPaused', { paused: this.#timeoutHolds > 0 });
    };
    count(1);
    void Promise.allSettled([over]).then(() => count(-1));
  }

  /** Has a turn share its pause, its end and its budget, and resolves to that turn's final record. */
  async runMember(member: Turn): Promise<AgentRecord> {
    this.members.add(member);
    member.swarms.add(this);
    // A script goes on while a question of its waits, so its time counts whenever one of its steps works.
    if (this.agent.record.workflow) for (const turn of this.lineage) member.#deadline.drive(turn.#deadline);
    // A stop or a pause that came while it was starting could not find it.
    if (this.outcome) this.stop(this.outcome);
    else if (this.#pause) void member.pause();
    return member.done.finally(() => this.members.delete(member));
  }

  /** Resolves when it may do something new, and rejects once it is stopped. */
  async mayProceed(): Promise<void> {
    while (this.#pause) await this.#pause.over;
    this.signal.throwIfAborted();
  }

  /** Waits for one of this machine's slots. */
  takeSlot(): Promise<void> {
    const claim = new SlotClaim(this.services.slots, this.signal);
    this.#slot = claim;
    return claim.take(this.agent.record.swarmId ? 'swarm' : 'single');
  }

  leaveSlot(): void {
    this.#slot?.leave();
  }

  /** Puts a worker in its service. */
  attach(worker: Worker, handlers: Handlers<DaemonLink>): Lease {
    this.#lease = new Lease(worker, this.scope.mark.value, handlers);
    this.#processes = worker.processes ?? localProcesses(this.scope, this.#lease);
    this.#slot ??= worker.slot;
    return this.#lease;
  }

  /** A command has started, as the leader of this process group. */
  async addGroup(id: number): Promise<void> {
    this.#processes.groups.add(id);
    // It may have been permitted just before a pause.
    if (this.#pause) await this.#freezeIfPaused();
  }

  /**
   * Waits for a person's answer, and rejects once it is stopped. `isMoot` is asked after each change of mode or rules.
   * The deadline stands still meanwhile, unless the agent `worksOn`.
   */
  async ask(asking: Asking, summary: string, isMoot?: () => Promise<boolean>, worksOn = false): Promise<Decision> {
    const { request, decided } = this.services.requests.open(this, asking, summary, isMoot);
    for (const plugin of this.plugins) plugin.onRequest?.(request);
    const decision = await this.heldUp('approval', `${request.id} ${summary}`, decided, worksOn);
    await this.mayProceed();
    return decision;
  }

  /** Waits for other agents, without keeping a slot from them. */
  async waitFor<T>(others: Promise<T>): Promise<T> {
    this.leaveSlot();
    const result = await this.heldUp('waiting', null, others);
    const isLast = ![...this.#holdups].some(({ kind }) => kind === 'waiting');
    if (isLast && this.#slot) await this.heldUp('queued', null, this.#slot.take());
    return result;
  }

  show(activity: Activity, detail: string | null = null): void {
    if (this.#work.activity === activity && this.#work.detail === detail) return;
    this.#work = { activity, detail };
    this.#announce();
  }

  /** Shows why it is not working until `wait` settles. Only waiting for children or a hook counts against its deadline. */
  async heldUp<T>(kind: Holdup, detail: string | null, wait: Promise<T>, worksOn = false): Promise<T> {
    const holdup = { kind, detail };
    // Whoever waits for this agent is waiting for the same person.
    const held = { waiting: [], hook: [], queued: [this], paused: this.lineage, approval: this.lineage }[kind];
    const restarts = (worksOn ? [] : held).map((turn) => turn.#deadline.hold());
    const announce = () => {
      for (const turn of new Set([this, ...held])) turn.#announce();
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

  #freezeIfPaused(): Promise<void> {
    return this.#inOrder(async () => {
      const isFrozen = this.#pause !== undefined;
      if (isFrozen) await this.#processes.setFrozen(true);
      for (const plugin of this.plugins) await plugin.setFrozen?.(isFrozen);
      if (!isFrozen) await this.#processes.setFrozen(false);
    });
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
      pid: this.#lease?.pid ?? null,
      deadlineAt: isHeld || leftMs === Infinity ? null : new Date(Date.now() + leftMs).toISOString(),
    });
  }
}
