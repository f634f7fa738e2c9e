// Takes checkpoints around each call of a turn that can change files.
import { resolve } from 'node:path';
import { unlessAborted, atMost } from '../../../shared/domain/async.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import { type FileChange, isChange, isCommand } from '../../../shared/tools/definition.ts';
import { describeStorageError } from '../../journal/full-disk.ts';
import type { Entry } from '../../machine/checkpoints/edits.ts';
import type { ScanOptions } from '../../machine/checkpoints/scan.ts';
import { limitsOf } from '../../machine/checkpoints/limits.ts';
import { scanOptions } from '../../machine/checkpoints/scan-options.ts';
import { type CallGuard, type CheckedCall, type HowItRuns, makesCalls, type TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import type { Activity } from './blame.ts';
import { pathsByRoot, watchPaths } from './named-files.ts';
import { momentsOf, recordChanges } from './record.ts';
import { REST_PER_LOOK, timelineOf } from './timeline.ts';
import { askToGoUncovered, isUncovered } from './too-large.ts';

/** How long a turn that was stopped waits for its last checkpoint, which then goes on without it. */
const PATIENCE_MS = { killed: 500, failed: 10_000 };

export const checkpointPlugin = (turn: Turn): TurnPlugin | undefined =>
  turn.run.config.checkpoints.enabled && makesCalls(turn.agent.record) && !turn.agent.isReadOnly
    ? new TurnCheckpoints(turn)
    : undefined;

class TurnCheckpoints implements TurnPlugin {
  readonly #turn: Turn;
  /** Each takes the checkpoint after a call that has no result yet. */
  readonly #open = new Set<() => void>();
  /** The next step waits for the first, and the turn's end for both. */
  readonly #recording = new Set<Promise<unknown>>();
  readonly #lagging = new Set<Promise<unknown>>();
  /** The calls of commands that have no result yet, each with the process groups that there were before it. */
  readonly #commands = new Map<Activity, Set<number>>();
  #background: Activity | undefined;
  readonly #frozen = new Set<Activity>();
  #hasGoneUncovered = false;
  #restsUntil = 0;
  #place: { root: string; options: ScanOptions } | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  async beforeStep(): Promise<undefined> {
    await this.#recorded();
    if (this.#background && !(await this.#hasLeftRunning())) this.#endBackground();
    await this.#recorded();
  }

  /** A turn's first command waits for its watch and its network anyway. */
  async beforeCall({ access }: CheckedCall): Promise<undefined> {
    if (access.some(isCommand)) this.#turn.services.store.warmUp();
  }

  async guardCall(call: CheckedCall, { mayWriteAnywhere }: HowItRuns): Promise<CallGuard | undefined> {
    const changes = call.access.filter(isChange);
    if (changes.length > 0) return this.#beforeChange(this.#guardFiles(changes));
    if (!mayWriteAnywhere || call.own?.isSetUp) return undefined;
    if (isUncovered(this.#turn, this.#where().root)) return this.#recordUncovered();
    const command = call.access.find(isCommand);
    const guard = await this.#beforeChange(
      this.#guardWorkspace(
        command && { script: command.script, cwd: resolve(this.#turn.agent.record.cwd, command.cwd) },
        call.own?.program,
      ),
    );
    if (guard) return guard;
    if (!call.own?.isUsers || call.own.program) await askToGoUncovered(this.#turn, this.#where().root, call);
    return this.#recordUncovered();
  }

  async guardHooks(): Promise<CallGuard | undefined> {
    if (isUncovered(this.#turn, this.#where().root)) return undefined;
    return unlessAborted(this.#guardWorkspace(), this.#turn.signal).catch(() => undefined);
  }

  /** So that what two steps, or a step and a person, do to one file is on record apart. */
  betweenReportedCalls(): void {
    const began = Date.now();
    if (this.#commands.size === 0 || began < this.#restsUntil) return;
    this.#restsUntil = Infinity;
    const look = timelineOf(this.#turn.services, this.#where().root).look();
    this.#track(look.finally(() => (this.#restsUntil = began + (Date.now() - began) * REST_PER_LOOK)));
  }

  /** What changes during a pause is the person's doing. A runner's changes may arrive at any time. */
  async setFrozen(isFrozen: boolean): Promise<void> {
    const { services, processes } = this.#turn;
    if (processes.remote || !this.#place) return;
    const { root, options } = this.#place;
    // A command that has no process yet is not stopped.
    const begun = [...this.#commands].filter(([, earlier]) => [...processes.groups].some((id) => !earlier.has(id)));
    for (const activity of [...begun.map(([command]) => command), ...(this.#background ? [this.#background] : [])]) {
      if (isFrozen) this.#track(timelineOf(services, root).end(activity));
      else if (this.#frozen.has(activity)) this.#track(timelineOf(services, root).start(activity, options));
      if (isFrozen) this.#frozen.add(activity);
    }
    if (!isFrozen) this.#frozen.clear();
    await this.#recorded();
  }

  async leave(): Promise<void> {
    for (const end of this.#open) end();
    this.#endBackground();
    const status = this.#turn.outcome?.status ?? 'failed';
    const recorded = this.#recorded().then(() => Promise.all(this.#lagging));
    if (status === 'completed' || this.#recording.size + this.#lagging.size === 0) await recorded;
    else await atMost(PATIENCE_MS[status], recorded);
  }

  /** Known only once the turn is in its worktree. */
  #where(): { root: string; options: ScanOptions } {
    const { services, run } = this.#turn;
    return (this.#place ??= {
      root: workspaceOf(this.#turn),
      options: scanOptions(services, run.commandEnv, limitsOf(run.config.checkpoints)),
    });
  }

  /** So that `diff` and `undo` say what they do not know. */
  async #recordUncovered(): Promise<undefined> {
    const { services, agent } = this.#turn;
    if (this.#hasGoneUncovered) return;
    this.#hasGoneUncovered = true;
    const unknown = (id: string): Entry => ({ kind: 'omitted', mode: 0, id });
    const delta = { edits: [{ path: '', before: unknown('before'), after: unknown('after') }], moves: [] };
    await services.store.use(() =>
      recordChanges(services, [{ id: agent.id, moments: momentsOf(agent) }], this.#where().root, delta),
    );
  }

  /** What could not be taken back must not happen. */
  async #beforeChange<T>(checkpoint: Promise<T>): Promise<T> {
    const turn = this.#turn;
    try {
      return await unlessAborted(checkpoint, turn.signal);
    } catch (error) {
      turn.signal.throwIfAborted();
      const message = `No checkpoint could be taken, so the call was not run. ${describeStorageError(error)}`;
      turn.stop(failed('storage', message));
      throw new AgentdError('unavailable', message);
    }
  }

  /** Undefined if the workspace is too large. */
  async #guardWorkspace(command?: Activity['command'], program?: Activity['program']): Promise<CallGuard | undefined> {
    const { services } = this.#turn;
    const { root, options } = this.#where();
    const activity = { ...this.#newActivity(), command, program };
    // A program is still there from its last prompt.
    if (command) this.#commands.set(activity, new Set(program ? [] : this.#turn.processes.groups));
    let hasStarted = false;
    const release = this.#onRelease(async () => {
      this.#commands.delete(activity);
      // Nothing has run, so there is nothing to wait for.
      if (!hasStarted)
        return void timelineOf(services, root)
          .end(activity)
          .catch(() => {});
      const isLeftRunning = command && !this.#background && (await this.#hasLeftRunning());
      const successor =
        isLeftRunning && !this.#turn.signal.aborted
          ? { ...this.#newActivity(), command, isBackground: true }
          : undefined;
      this.#background ??= successor;
      const timeline = timelineOf(services, root);
      this.#track(timeline.end(activity, successor), timeline.isSlowAndUnshared ? this.#lagging : this.#recording);
    });
    // The changes of its last call must not be taken for this one's.
    await this.#recorded();
    this.#turn.signal.throwIfAborted();
    // First, so that what a failed checkpoint has stored goes with the agent too.
    services.store.keep(activity.id, 'folder', root);
    hasStarted = await timelineOf(services, root).start(activity, options);
    if (hasStarted) return { release };
    this.#open.delete(release);
    this.#commands.delete(activity);
    return undefined;
  }

  async #guardFiles(changes: FileChange[]): Promise<CallGuard> {
    const releases: (() => void)[] = [];
    for (const [root, paths] of pathsByRoot(this.#turn, this.#where().root, changes)) {
      const watching = watchPaths(this.#turn, root, paths);
      releases.push(this.#onRelease(async () => (await watching.catch(() => undefined))?.()));
      await watching;
    }
    return { release: () => releases.forEach((release) => release()) };
  }

  #newActivity(): Activity {
    const { agent } = this.#turn;
    return { id: agent.id, moments: momentsOf(agent), turn: this.#turn, witnessed: new Map() };
  }

  /** Gives the function that starts `record`, once. If nobody calls it, the turn's end does. */
  #onRelease(record: () => Promise<unknown>): () => void {
    const release = () => {
      if (this.#open.delete(release)) this.#track(record());
    };
    this.#open.add(release);
    return release;
  }

  #endBackground(): void {
    if (this.#background) this.#track(timelineOf(this.#turn.services, this.#where().root).end(this.#background));
    this.#background = undefined;
  }

  async #hasLeftRunning(): Promise<boolean> {
    const { processes, signal } = this.#turn;
    return !signal.aborted && processes.groups.size > 0 && (await processes.liveGroups()) > 0;
  }

  #track(work: Promise<unknown>, among = this.#recording): void {
    const recording = work
      .catch((error) =>
        this.#turn.stop(failed('storage', `Its last changes could not be stored. ${describeStorageError(error)}`)),
      )
      .finally(() => among.delete(recording));
    among.add(recording);
  }

  async #recorded(): Promise<void> {
    while (this.#recording.size > 0) await Promise.all(this.#recording);
  }
}
