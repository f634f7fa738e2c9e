import { EventEmitter } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import type { Logger } from 'pino';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { deferred } from '../../shared/domain/async.ts';
import { AgentdError, errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { type AgentEvent, FORMAT_VERSION, type TurnOptions } from '../../shared/domain/events.ts';
import type { QueuePlan } from '../../shared/domain/merge-queue.ts';
import { type AgentRecord, type Identity, isRunning } from '../../shared/domain/record.ts';
import type { ShellCommand } from '../../shared/domain/shell.ts';
import type { WorkflowMeta } from '../../shared/domain/workflow.ts';
import { journalPath } from '../../shared/node/home.ts';
import { Agent } from './agent.ts';
import { readRecord, savePlan, saveWorkflowPlan, type SwarmPlan, type WorkflowPlan } from './agent-files.ts';
import { describeStorageError } from './full-disk.ts';
import type { IdIndex } from './id-index.ts';
import { lostEndOf } from './lost-end.ts';
import { wrongFieldOf } from './record-shape.ts';

const SYNC_EVERY_MS = 1000;
const GROUP_KEPT_MS = 1000;
const MOST_KEPT = 128;

export interface NewAgent {
  parent: Agent | null;
  type: AgentType;
  options: TurnOptions;
  prompt: string;
  identity: Pick<Identity, 'kind' | 'description'> & Partial<Identity>;
  /** Of a swarm, whose members get `type` and `options`. */
  plan?: SwarmPlan;
  queue?: QueuePlan;
  workflow?: { meta: WorkflowMeta; plan: WorkflowPlan };
  command?: ShellCommand;
  /** An earlier member of the same workflow, whose worktree it shares. */
  worksIn?: Agent;
}

interface Loaded {
  holds: number;
  opening: Promise<Agent>;
  agent?: Agent;
  recovering?: Promise<void>;
}

/** Every agent by id. One is in memory only while it is held, by its turn, a child or a request, or is not yet saved. */
export class Registry extends EventEmitter<{ event: [Agent, AgentEvent]; removedUnloaded: [id: string] }> {
  readonly index: IdIndex;
  readonly #log: Logger;
  readonly #inMemory = new Map<string, Loaded>();
  /** Those that are recovered at their next use. */
  readonly #postponed = new Set<string>();
  #recover: ((agent: Agent) => Promise<void>) | undefined;
  #syncTimer: NodeJS.Timeout | undefined;

  constructor(index: IdIndex, log: Logger) {
    super();
    this.setMaxListeners(0);
    this.index = index;
    this.#log = log;
  }

  /** The new agent is idle, and must be held before anything is awaited. */
  create({ parent, type, options, prompt, identity: given, plan, queue, workflow, command, worksIn }: NewAgent): Agent {
    const session = parent?.record.sessionId ?? null;
    if (given.id && this.index.has(given.id))
      throw new AgentdError('conflict', `${given.id} is taken. Draw another id.`);
    let claim: { id: string; dir: string } | undefined;
    try {
      claim = this.index.claim(given.kind, session, given.id);
      const { id, dir } = claim;
      const identity = {
        id,
        ...placeUnder(parent),
        sessionId: session ?? id,
        type: type.name,
        ...(worksIn && { worksIn: worksIn.id }),
        ...given,
      };
      if (plan) savePlan(dir, plan);
      if (workflow) saveWorkflowPlan(dir, workflow.plan);
      const members = plan && plan.items.length + plan.resumes.length;
      const agent = Agent.create(
        {
          type: 'agent.created',
          version: FORMAT_VERSION,
          identity,
          agentType: type,
          options,
          members,
          queue,
          workflow: workflow?.meta,
          command,
        },
        dir,
        prompt,
      );
      this.#inMemory.set(id, { holds: 0, opening: Promise.resolve(agent), agent });
      const above = worksIn ?? parent;
      if (above) this.hold(above);
      return this.#adopt(agent, above);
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

  /** Sets how a turn is ended that the journal has as running, and that nothing runs. */
  recoverWith(recover: (agent: Agent) => Promise<void>): void {
    this.#recover = recover;
  }

  /** Puts off an unreadable agent's recovery until it has been repaired. */
  postpone(id: string): void {
    if (!this.index.has(id)) return this.index.unmarkRunning(id);
    const dir = this.index.dirOf(id);
    // One that a crash caught before its first event was never acknowledged.
    if (!statSync(journalPath(dir), { throwIfNoEntry: false })?.size && !readRecord(dir)) this.discard({ id, dir });
    else this.#postponed.add(id);
  }

  /** Makes an id unknown. Its folder is the caller's to delete. */
  forget(id: string): void {
    this.index.forget(id);
    const agent = this.loaded(id);
    agent?.announce({ type: 'removed' });
    if (agent) this.#evict(agent);
    else this.emit('removedUnloaded', id);
  }

  /** As `use`, for an id or any unique prefix of one. */
  async useByPrefix<T>(prefix: string, action: (agent: Agent) => T | Promise<T>): Promise<T> {
    return this.use(await this.index.complete(prefix), action);
  }

  /** Keeps a node in memory until `action` is done with it. */
  async use<T>(id: string, action: (agent: Agent) => T | Promise<T>): Promise<T> {
    const agent = await this.#acquire(id);
    try {
      const loaded = this.#inMemory.get(id);
      if (loaded && this.#postponed.has(id))
        await (loaded.recovering ??= this.#recover?.(agent).finally(() => this.#postponed.delete(id)));
      return await action(agent);
    } finally {
      void this.release(agent);
    }
  }

  /** For work that comes back to each of these nodes, so that their journals are read once. Only the first are kept. */
  async keeping<T>(ids: string[], action: () => Promise<T>): Promise<T> {
    const { promise: ended, resolve: end } = deferred<void>();
    // Whoever needs one that cannot be loaded is told so by `use`.
    for (const id of ids.slice(0, MOST_KEPT)) this.use(id, () => ended).catch(() => {});
    return action().finally(end);
  }

  hold(agent: Agent): void {
    const loaded = this.#inMemory.get(agent.id);
    if (loaded) loaded.holds++;
  }

  /** Resolves once an agent that nobody else holds is on the disk. */
  async release(agent: Agent): Promise<void> {
    const loaded = this.#inMemory.get(agent.id);
    if (loaded && --loaded.holds === 0) await this.#sync(loaded);
  }

  loaded(id: string): Agent | undefined {
    return this.#inMemory.get(id)?.agent;
  }

  async record(id: string): Promise<AgentRecord> {
    const loaded = this.loaded(id);
    if (loaded && !this.#postponed.has(id)) return loaded.record;
    // Whatever runs is loaded, so a saved record that says so is out of date.
    const saved = readRecord(this.index.dirOf(id));
    if (saved && !isRunning(saved)) return saved;
    return this.use(id, (agent) => agent.record);
  }

  async syncAll(): Promise<void> {
    // One at a time, since each takes a thread that a sweep may need.
    for (const loaded of Array.from(this.#inMemory.values())) await this.#sync(loaded);
  }

  async #acquire(id: string): Promise<Agent> {
    const loaded = this.#inMemory.get(id) ?? { holds: 0, opening: this.#load(id) };
    this.#inMemory.set(id, loaded);
    loaded.holds++;
    try {
      loaded.agent = await loaded.opening;
      return loaded.agent;
    } catch (error) {
      this.#inMemory.delete(id);
      if (error instanceof AgentdError) throw error;
      throw damaged(id, messageOf(error));
    }
  }

  async #load(id: string): Promise<Agent> {
    const agent = await Agent.load(this.index.dirOf(id));
    const field = wrongFieldOf(agent.record);
    if (field) throw damaged(id, `its journal gives no valid "${field}"`);
    if (isRunning(agent.record) && !this.index.isMarkedRunning(id)) this.#mendEnd(agent);
    const parentId = agent.record.worksIn ?? agent.record.swarmId ?? agent.record.parentId;
    // A damaged parent must not hide its child.
    const parent = parentId ? await this.#acquire(parentId).catch(() => null) : null;
    if (parent && parent.id === agent.record.swarmId) this.#keepAWhile(parent);
    return this.#adopt(agent, parent);
  }

  /** Or a walk over the members of a swarm or a workflow would read its long journal again for each. */
  #keepAWhile(group: Agent): void {
    this.hold(group);
    setTimeout(() => void this.release(group), GROUP_KEPT_MS).unref();
  }

  /** For a node that had ended, but whose journal has since lost its last lines. No start of a daemon looks at it. */
  #mendEnd(agent: Agent): void {
    const end = lostEndOf(agent);
    if (end) agent.write(end);
    else this.#postponed.add(agent.id);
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
      if (this.#inMemory.size > 0) this.#scheduleSync();
    }, SYNC_EVERY_MS).unref();
  }

  async #sync(loaded: Loaded): Promise<void> {
    const { agent } = loaded;
    if (!agent || this.loaded(agent.id) !== agent) return;
    try {
      await agent.sync();
      if (loaded.holds > 0 || !agent.isSaved || this.loaded(agent.id) !== agent) return;
      if (!isRunning(agent.record)) this.index.unmarkRunning(agent.id);
      this.#evict(agent);
    } catch (error) {
      this.#log.debug({ id: agent.id, err: error }, 'could not save an agent');
      agent.emit('unsaved', error);
      // With its folder deleted there is nowhere to save it, ever.
      if (errnoOf(error) === 'ENOENT' && loaded.holds === 0) this.#evict(agent);
    }
  }

  #evict(agent: Agent): void {
    if (!this.#inMemory.delete(agent.id)) return;
    agent.close();
    if (agent.parent) void this.release(agent.parent);
  }
}

const damaged = (id: string, cause: string) =>
  new AgentdError('damaged', `The files of ${id} are damaged (${cause}). \`agentd rm ${id}\` removes them.`);

function placeUnder(node: Agent | null): Pick<Identity, 'parentId' | 'swarmId'> {
  if (node?.record.kind === 'swarm' || node?.record.kind === 'workflow')
    return { parentId: node.record.parentId, swarmId: node.id };
  return { parentId: node?.id ?? null, swarmId: null };
}
