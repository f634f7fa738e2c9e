import { EventEmitter } from 'node:events';
import { AgentdError } from '../../shared/domain/errors.ts';
import {
  type AgentEvent,
  type DurableEvent,
  type EventOf,
  type Fact,
  FORMAT_VERSION,
  type LiveEvent,
} from '../../shared/domain/events.ts';
import { applyEvent, createRecord } from '../../shared/domain/lifecycle.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { AgentFiles, wirePath } from './agent-files.ts';
import { createHistory, extendHistory, type History } from './history.ts';
import { readLines } from './read-lines.ts';

const MODE_EVENT = /^(swarm_mode|plan_mode|permissions)\./;

interface Signals {
  event: [AgentEvent];
  /** A file could not be written. The event is kept in memory until it can be. */
  unsaved: [error: unknown];
}

/** An agent in memory: the only writer of its files, and the fold of its events. */
export class Agent extends EventEmitter<Signals> {
  record: AgentRecord;
  readonly history: History;
  /** The node above it, which for a member is its swarm. */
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

  static create(fact: Extract<Fact, { type: 'agent.created' }>, dir: string, prompt: string): Agent {
    const created = { seq: 1, at: new Date().toISOString(), ...fact };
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
    const size = await readLines<DurableEvent>(wirePath(dir), (event) => {
      if (agent) return agent.#fold(event);
      if (event.type !== 'agent.created') throw new Error('its first event is missing');
      if (event.version > FORMAT_VERSION) {
        throw new AgentdError('version', `${dir} was written by a newer agentd. Upgrade to open it.`);
      }
      agent = new Agent(event, dir);
    });
    if (!agent) throw new Error('it has no events');
    agent.#files = new AgentFiles(dir, size);
    return agent;
  }

  get id(): string {
    return this.record.id;
  }

  /** Itself, its parent, and so on up. */
  get lineage(): Agent[] {
    return [this, ...(this.parent?.lineage ?? [])];
  }

  /** The agent that started it, or its swarm. */
  get caller(): Agent | undefined {
    return this.lineage.find(({ id }) => id === this.record.parentId);
  }

  get wireSize(): number {
    return this.#files.wireSize;
  }

  get isSaved(): boolean {
    return this.#files.isSaved && this.#savedRecord === this.record;
  }

  /** Makes a fact durable, then known. */
  write(fact: Fact): void {
    const event: DurableEvent = { seq: this.#seq + 1, at: new Date().toISOString(), ...fact };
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

  /** Writes anew what a crash may have caught between an event and its file. */
  restoreDerived(): void {
    this.#save(() => this.#files.saveContext(this.history.messages));
    this.#saveResult();
  }

  savePrompt(prompt: string): void {
    this.#save(() => this.#files.savePrompt(prompt));
  }

  /** Writes what could not be written before, and flushes to the disk. */
  async sync(): Promise<void> {
    await this.#files.sync();
    this.#saveMeta();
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
    if (event.type === 'message.tool') this.#files.saveContext(messages, event.message);
    else if (event.type.startsWith('message.')) this.#files.saveContext(messages, messages.at(-1));
    else if (event.type.startsWith('context.')) this.#files.saveContext(messages);
    // A new agent has no older record to mislead anyone, so its first is left to the sync that follows within a second.
    else if (event.type.startsWith('turn.') && (event.type !== 'turn.started' || this.history.turn.number > 1))
      this.#saveMeta();
  }

  #saveResult(): void {
    const { result } = this.record;
    if (result !== null) this.#save(() => this.#files.saveResult(result));
  }

  #saveMeta(): void {
    if (this.#savedRecord !== this.record) this.#files.saveMeta(this.record);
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
