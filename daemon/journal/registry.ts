import { EventEmitter } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import type { Logger } from 'pino';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError, errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { type AgentEvent, FORMAT_VERSION, type TurnOptions } from '../../shared/domain/events.ts';
import { type AgentRecord, type Identity, isRunning } from '../../shared/domain/record.ts';
import { isSwarmId } from '../../shared/domain/swarm.ts';
import { Agent } from './agent.ts';
import { readMeta, wirePath } from './agent-files.ts';
import type { Catalog } from './id-index.ts';
import { describeStorageError } from './storage-error.ts';
import { savePlan, type SwarmPlan } from './swarm-plan.ts';

const SYNC_EVERY_MS = 1000;

export interface NewAgent {
  parent: Agent | null;
  type: AgentType;
  options: TurnOptions;
  prompt: string;
  identity: Pick<Identity, 'description'> & Partial<Identity>;
  /** Makes it a swarm, whose members get `type` and `options`. */
  plan?: SwarmPlan;
}

interface Entry {
  holds: number;
  opening: Promise<Agent>;
  agent?: Agent;
}

/** Every agent by id. One is in memory only while it is held, by its turn, a child or a request, or is not yet saved. */
export class Registry extends EventEmitter<{ event: [Agent, AgentEvent]; removedUnloaded: [id: string] }> {
  readonly catalog: Catalog;
  readonly #log: Logger;
  readonly #entries = new Map<string, Entry>();
  readonly #postponed = new Map<string, (agent: Agent) => Promise<void>>();
  #syncTimer: NodeJS.Timeout | undefined;

  constructor(catalog: Catalog, log: Logger) {
    super();
    this.setMaxListeners(0);
    this.catalog = catalog;
    this.#log = log;
  }

  /** The new agent is idle, and must be held before anything is awaited. */
  create({ parent, type, options, prompt, identity: given, plan }: NewAgent): Agent {
    const session = parent?.record.sessionId ?? null;
    if (given.id && this.catalog.has(given.id))
      throw new AgentdError('conflict', `${given.id} is taken. Draw another id.`);
    let claim: { id: string; dir: string } | undefined;
    try {
      claim = this.catalog.claim(plan ? 's' : 'a', session, given.id);
      const { id, dir } = claim;
      const identity = {
        id,
        ...placeUnder(parent),
        sessionId: session ?? id,
        type: type.name,
        ...given,
      };
      if (plan) savePlan(dir, plan);
      const members = plan && plan.items.length + plan.resumes.length;
      const agent = Agent.create(
        { type: 'agent.created', version: FORMAT_VERSION, identity, agentType: type, options, members },
        dir,
        prompt,
      );
      this.#entries.set(id, { holds: 0, opening: Promise.resolve(agent), agent });
      if (parent) this.hold(parent);
      return this.#adopt(agent, parent);
    } catch (error) {
      if (claim) this.discard(claim);
      throw new AgentdError('unavailable', `The agent could not be created. ${describeStorageError(error)}`);
    }
  }

  /** Deletes an agent that never ran. */
  discard({ id, dir }: { id: string; dir: string }): void {
    this.forget(id);
    rmSync(dir, { recursive: true, force: true });
  }

  /** Puts off an unreadable agent's recovery until it has been repaired. */
  postpone(id: string, recover: (agent: Agent) => Promise<void>): void {
    if (!this.catalog.has(id)) return this.catalog.unmarkRunning(id);
    const dir = this.catalog.dirOf(id);
    // One that a crash caught before its first event was never acknowledged.
    if (!statSync(wirePath(dir), { throwIfNoEntry: false })?.size && !readMeta(dir)) this.discard({ id, dir });
    else this.#postponed.set(id, recover);
  }

  /** Makes an id unknown. Its folder is the caller's to delete. */
  forget(id: string): void {
    this.catalog.forget(id);
    const agent = this.loaded(id);
    agent?.announce({ type: 'removed' });
    if (agent) this.#evict(agent);
    else this.emit('removedUnloaded', id);
  }

  async use<T>(id: string, action: (agent: Agent) => T | Promise<T>): Promise<T> {
    const agent = await this.#acquire(id);
    try {
      const recover = this.#postponed.get(id);
      if (this.#postponed.delete(id)) await recover?.(agent);
      return await action(agent);
    } finally {
      void this.release(agent);
    }
  }

  hold(agent: Agent): void {
    const entry = this.#entries.get(agent.id);
    if (entry) entry.holds++;
  }

  /** Resolves once an agent that nobody else holds is on the disk. */
  async release(agent: Agent): Promise<void> {
    const entry = this.#entries.get(agent.id);
    if (entry && --entry.holds === 0) await this.#sync(entry);
  }

  loaded(id: string): Agent | undefined {
    return this.#entries.get(id)?.agent;
  }

  async record(id: string): Promise<AgentRecord> {
    const loaded = this.loaded(id);
    if (loaded) return loaded.record;
    // Whatever runs is loaded, so a saved record that says so is out of date.
    const saved = readMeta(this.catalog.dirOf(id));
    return saved && !isRunning(saved) ? saved : this.use(id, (agent) => agent.record);
  }

  async syncAll(): Promise<void> {
    // One at a time, since each takes a thread that a sweep may need.
    for (const entry of Array.from(this.#entries.values())) await this.#sync(entry);
  }

  async #acquire(id: string): Promise<Agent> {
    const entry = this.#entries.get(id) ?? { holds: 0, opening: this.#load(id) };
    this.#entries.set(id, entry);
    entry.holds++;
    try {
      entry.agent = await entry.opening;
      return entry.agent;
    } catch (error) {
      this.#entries.delete(id);
      if (error instanceof AgentdError) throw error;
      throw new AgentdError(
        'damaged',
        `The files of ${id} are damaged (${messageOf(error)}). \`agentd rm ${id}\` removes them.`,
      );
    }
  }

  async #load(id: string): Promise<Agent> {
    const agent = await Agent.load(this.catalog.dirOf(id));
    const parentId = agent.record.swarmId ?? agent.record.parentId;
    // A damaged parent must not hide its child.
    return this.#adopt(agent, parentId ? await this.#acquire(parentId).catch(() => null) : null);
  }

  #adopt(agent: Agent, parent: Agent | null): Agent {
    agent.parent = parent;
    agent.on('event', (event) => this.emit('event', agent, event));
    this.#scheduleSync();
    return agent;
  }

  #scheduleSync(): void {
    if (this.#syncTimer) return;
    this.#syncTimer = setTimeout(async () => {
      await this.syncAll();
      this.#syncTimer = undefined;
      if (this.#entries.size > 0) this.#scheduleSync();
    }, SYNC_EVERY_MS).unref();
  }

  async #sync(entry: Entry): Promise<void> {
    const { agent } = entry;
    if (!agent || this.loaded(agent.id) !== agent) return;
    try {
      await agent.sync();
      if (entry.holds > 0 || !agent.isSaved || this.loaded(agent.id) !== agent) return;
      if (!isRunning(agent.record)) this.catalog.unmarkRunning(agent.id);
      this.#evict(agent);
    } catch (error) {
      this.#log.debug({ id: agent.id, err: error }, 'could not save an agent');
      agent.emit('unsaved', error);
      // With its folder deleted there is nowhere to save it, ever.
      if (errnoOf(error) === 'ENOENT' && entry.holds === 0) this.#evict(agent);
    }
  }

  #evict(agent: Agent): void {
    if (!this.#entries.delete(agent.id)) return;
    agent.close();
    if (agent.parent) void this.release(agent.parent);
  }
}

function placeUnder(node: Agent | null): Pick<Identity, 'parentId' | 'swarmId'> {
  if (node && isSwarmId(node.id)) return { parentId: node.record.parentId, swarmId: node.id };
  return { parentId: node?.id ?? null, swarmId: null };
}
