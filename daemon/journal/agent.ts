import { EventEmitter } from 'node:events';
import { AgentdError } from '../../shared/domain/errors.ts';
import {
  type AgentEvent,
  type DurableEvent,
  type EventOf,
  FORMAT_VERSION,
  type LiveEvent,
  type NewEvent,
} from '../../shared/domain/events.ts';
import { applyEvent, createRecord } from '../../shared/domain/lifecycle.ts';
import { type AgentRecord, isRunning, type SwarmTrigger } from '../../shared/domain/record.ts';
import { journalPath } from '../../shared/node/home.ts';
import { AgentFiles, readRecord } from './agent-files.ts';
import { createHistory, extendHistory, type History, type ReportingResult } from './history.ts';
import { readLines } from './line-file.ts';
import { landedIn } from './queue.ts';
import { upgrade } from './upgrade.ts';

const MODE_EVENT = /^(swarm_mode|plan_mode|permissions)\./;

interface Signals {
  event: [AgentEvent];
  /** A file could not be written. The event is kept in memory until it can be. */
  unsaved: [error: unknown];
}

/** A node of any kind in memory: the only writer of its files, and the fold of its events. */
export class Agent extends EventEmitter<Signals> {
  record: AgentRecord;
  readonly history: History;
  /** The node above it, which for a member is its swarm or workflow, or else the member in whose worktree it works. */
  parent: Agent | null = null;
  #files: AgentFiles;
  #seq = 1;
  #savedRecord: AgentRecord | undefined;

  private constructor(created: EventOf<'agent.created'>, dir: string) {
    super();
    this.setMaxListeners(0);
    this.record = createRecord(created, dir);
    this.history = createHistory(created);
    this.#files = new AgentFiles(dir, 0);
  }

  static create(event: Extract<NewEvent, { type: 'agent.created' }>, dir: string, prompt: string): Agent {
    const created = { seq: 1, at: new Date().toISOString(), ...event };
    const agent = new Agent(created, dir);
    try {
      agent.#files.appendEvent(created);
      agent.#files.savePrompt(prompt);
    } catch (error) {
      agent.close();
      throw error;
    }
    return agent;
  }

  static async load(dir: string): Promise<Agent> {
    let agent: Agent | undefined;
    const size = await readLines<DurableEvent>(journalPath(dir), (event) => {
      if (agent) return agent.#fold(upgrade(event));
      if (event.type !== 'agent.created') throw new Error('its first event is missing');
      if (event.version > FORMAT_VERSION) {
        throw new AgentdError('version', `${dir} was written by a newer agentd. Upgrade to open it.`);
      }
      agent = new Agent(event, dir);
    });
    if (!agent) throw new Error('it has no events');
    agent.#files = new AgentFiles(dir, size);
    // So that only looking at a node, as a diff does at every member, writes nothing.
    if (JSON.stringify(readRecord(dir)) === JSON.stringify(agent.record)) agent.#savedRecord = agent.record;
    return agent;
  }

  get id(): string {
    return this.record.id;
  }

  /** Itself, its parent, and so on up. */
  get lineage(): Agent[] {
    return [this, ...(this.parent?.lineage ?? [])];
  }

  /** Itself and those of its ancestors that are running. The last is the one that a person or a program started. */
  get runningLineage(): Agent[] {
    return this.lineage.filter((node) => node === this || isRunning(node.record));
  }

  /** The nodes that it started, in order. A swarm's include those that it continued, and a merge queue's are those that it landed. */
  get childIds(): string[] {
    const { tasks, roster, queue, steps } = this.history;
    return [
      ...[...tasks.values()].filter(({ kind }) => kind !== 'command').map(({ id }) => id),
      ...[...roster.ids].toSorted(([a], [b]) => a - b).map(([, id]) => id),
      ...(queue ? landedIn(queue) : []),
      ...(steps?.ids ?? []),
    ];
  }

  /** Itself and its ancestors, as far as they work in worktrees of their own. A swarm's option is for its members. */
  get worktreeOwners(): Agent[] {
    return this.lineage.filter(({ record, history }) => history.options.worktree && record.kind !== 'swarm');
  }

  /** Whether its type, or that of an ancestor, may change nothing. */
  get isReadOnly(): boolean {
    return this.lineage.some(({ history }) => history.type.readOnly);
  }

  /** Whether it was started by a person or a program, and not by a model or a swarm. */
  get isRoot(): boolean {
    return this.record.sessionId === this.id && !this.record.guest;
  }

  /** The agent that started it, or that started its swarm. */
  get caller(): Agent | undefined {
    return this.lineage.find(({ id }) => id === this.record.parentId);
  }

  get journalSize(): number {
    return this.#files.journalSize;
  }

  get isSaved(): boolean {
    return this.#files.isSaved && this.#savedRecord === this.record;
  }

  /** Appends an event to the journal, and then tells listeners. */
  write(unnumbered: NewEvent & { at?: string }): void {
    const event: DurableEvent = { seq: this.#seq + 1, at: new Date().toISOString(), ...unnumbered };
    this.#fold(event);
    this.#save(() => this.#files.appendEvent(event));
    if (event.type === 'turn.ended') this.#saveResult();
    this.#save(() => this.#saveDerived(event));
    this.emit('event', event);
    if (!MODE_EVENT.test(event.type)) return;
    const { swarmMode, planMode, mode } = this.record;
    this.announce({ type: 'status', swarmMode, planMode, mode });
  }

  announce(event: LiveEvent): void {
    this.record = applyEvent(this.record, event);
    this.emit('event', event);
  }

  /** Entering twice, or leaving twice, changes nothing. */
  setPlanMode(on: boolean): void {
    if (this.record.planMode !== on) this.write({ type: on ? 'plan_mode.enter' : 'plan_mode.exit' });
  }

  setSwarmMode(trigger: SwarmTrigger | null): void {
    if ((trigger === null) === (this.record.swarmMode === null)) return;
    this.write(trigger ? { type: 'swarm_mode.enter', trigger } : { type: 'swarm_mode.exit' });
  }

  writeResult(index: number, name: string, { reports, ...result }: ReportingResult): void {
    this.write({ type: 'message.tool', message: { role: 'tool', index, name, ...result }, reports });
  }

  /** Writes anew what a crash may have caught between an event and its file. */
  restoreDerived(): void {
    this.#save(() => this.#files.saveHistory(this.history.messages));
    this.#saveResult();
  }

  savePrompt(prompt: string): void {
    this.#save(() => this.#files.savePrompt(prompt));
  }

  /** Writes what could not be written before, and flushes to the disk. */
  async sync(): Promise<void> {
    await this.#files.sync();
    this.#saveRecord();
  }

  close(): void {
    this.#files.close();
  }

  #fold(event: DurableEvent): void {
    this.#seq = event.seq;
    this.record = applyEvent(this.record, event);
    extendHistory(this.history, event);
  }

  #saveDerived(event: DurableEvent): void {
    const { messages } = this.history;
    if (event.type === 'message.tool') this.#files.saveHistory(messages, event.message);
    else if (event.type.startsWith('message.')) this.#files.saveHistory(messages, messages.at(-1));
    else if (event.type.startsWith('context.')) this.#files.saveHistory(messages);
    // A new agent has no older record to mislead anyone, so its first is left to the sync that follows within a second.
    else if (event.type.startsWith('turn.') && (event.type !== 'turn.started' || this.history.turn.number > 1))
      this.#saveRecord();
  }

  #saveResult(): void {
    const { result } = this.record;
    if (result !== null) this.#save(() => this.#files.saveResult(result));
  }

  #saveRecord(): void {
    if (this.#savedRecord !== this.record) this.#files.saveRecord(this.record);
    this.#savedRecord = this.record;
  }

  #save(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.emit('unsaved', error);
    }
  }
}
