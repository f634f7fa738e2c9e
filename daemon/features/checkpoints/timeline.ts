// One workspace while calls that may change any file run in it. It takes a checkpoint whenever one starts or ends, and
// puts the difference from the last down to those that ran in between.
import { join } from 'node:path';
import { serializer } from '../../../shared/domain/async.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { describeStorageError } from '../../journal/full-disk.ts';
import { deltaBetween } from '../../machine/checkpoints/delta.ts';
import { type Delta, type Edit, toText } from '../../machine/checkpoints/edits.ts';
import type { Checkpoint } from '../../machine/checkpoints/operations.ts';
import { newCancelled, type ScanOptions } from '../../machine/checkpoints/scan.ts';
import { noteUnfinished } from '../../machine/checkpoints/unfinished.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { attribute } from './attribute.ts';
import type { Activity } from './blame.ts';
import { witness } from './overlaps.ts';

/** While commands of several agents run, it also looks this often, and for at most a tenth of the time. */
const OVERLAP_LOOK_MS = 200;
export const REST_PER_LOOK = 10;
/** What a file tool or a merge writes beside the paths that it has claimed. */
const DRAFT = /(?:^|\/)\.agentd-\w+-\w+(?:\.tmp)?$/;
/** With more files, a checkpoint takes long enough to be worth taking while the model thinks. */
const MANY_FILES = 1000;

/** What to do right after a checkpoint. */
interface Step {
  start?: Activity;
  end?: Activity;
  options?: ScanOptions;
  isTooLarge?: boolean;
}

interface Batch {
  steps: Step[];
  done: Promise<void>;
}

const timelines = new Map<string, Timeline>();

/** The one that there is, or a new one, which must be used before anything is awaited. */
export function timelineOf(services: Services, root: string): Timeline {
  const timeline = timelines.get(root) ?? new Timeline(services, root);
  timelines.set(root, timeline);
  return timeline;
}

/** Resolves once the changes of every call that has ended are on record. */
export async function caughtUp(): Promise<void> {
  await Promise.all([...timelines.values()].map((each) => each.catchUp())).catch((error) => {
    throw new AgentdError(
      'unavailable',
      `An agent's last changes are not on record yet. ${describeStorageError(error)}`,
    );
  });
}

export class Timeline {
  readonly #services: Services;
  readonly #root: string;
  readonly #running = new Set<Activity>();
  /** Their last checkpoint failed, so they count as running until one succeeds. */
  readonly #overdue = new Set<Activity>();
  /** Paths that a file tool or a merge is changing, and records by itself. */
  readonly #claims = new Set<Set<string>>();
  /** Absolute paths at which agents of other workspaces have worked since the last checkpoint. */
  readonly #foreign = new Set<string>();
  readonly #serially = serializer();
  readonly #cancelled = newCancelled();
  #queued = 0;
  /** The checkpoint that is yet to begin, and the one that is being taken. */
  #next: Batch | undefined;
  #current: Batch | undefined;
  #last: Checkpoint | undefined;
  #lastBegan = 0;
  #options: ScanOptions | undefined;
  #forgetNote: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(services: Services, root: string) {
    this.#services = services;
    this.#root = root;
  }

  /** Whether an agent should go on without waiting for the checkpoint after its call. No other has news for it. */
  get isSlowAndUnshared(): boolean {
    return (this.#last?.files ?? 0) > MANY_FILES && new Set([...this.#running].map(({ id }) => id)).size === 1;
  }

  get #isBusy(): boolean {
    return this.#running.size + this.#claims.size > 0;
  }

  /** False if the workspace is too large. */
  async start(activity: Activity, options: ScanOptions): Promise<boolean> {
    const step: Step = { start: activity, options };
    activity.endedAt = undefined;
    // One that is under way is as good as a new one: either way, the call starts as the scan ends.
    const current = this.isSlowAndUnshared && this.#queued === 1 ? this.#current : undefined;
    current?.steps.push(step);
    await (current?.done ?? this.#afterCheckpoint(step));
    return !step.isTooLarge;
  }

  /** `successor` takes its place without a gap. */
  end(activity: Activity, successor?: Activity): Promise<void> {
    activity.endedAt = Date.now();
    const isOrphaned = this.#running.size === 0 && this.#current?.steps.every(({ start }) => start?.endedAt);
    // A first checkpoint can take long. The next goes on from where this one stops.
    if (isOrphaned) this.#cancelled.fill(1);
    return this.#afterCheckpoint({ end: activity, start: successor });
  }

  /** `first` runs once what commands have done so far is on record. Until `release`, no command is blamed for the paths. */
  async claim<T>(paths: string[], first: () => Promise<T>) {
    const claim = new Set(paths);
    const result = await this.#inOrder(async () => {
      if (this.#running.size > 0) await this.#look([]);
      const result = await first();
      this.#claims.add(claim);
      return result;
    });
    const release = (last: () => Promise<Edit[]>, by?: Turn) =>
      this.#inOrder(async () => {
        try {
          const changed = (await last()).map(({ path }) => path);
          for (const path of changed) if (by) witness(this.#running, path, [by]);
          this.#tellOuter(this.#root === '/' ? changed.map((path) => join('/', toText(path))) : [this.#root]);
          if (this.#running.size > 0) await this.#look([]);
        } finally {
          this.#claims.delete(claim);
        }
      });
    return { result, release };
  }

  /** Records what those that are running have changed so far. */
  look(): Promise<void> {
    return this.#afterCheckpoint({});
  }

  async catchUp(): Promise<void> {
    if (this.#overdue.size > 0) await this.look();
    else if (this.#isBusy) await this.#inOrder(async () => {});
  }

  /** Workspaces can lie inside each other. A command in the outer one is not blamed for sure for what happens here. */
  #tellOuter(paths: string[]): void {
    for (const outer of timelines.values()) {
      if (outer === this || outer.#running.size === 0) continue;
      for (const path of paths) if (path !== outer.#root && isInside(outer.#root, path)) outer.#foreign.add(path);
    }
  }

  #inOrder<T>(action: () => Promise<T>): Promise<T> {
    this.#queued++;
    return this.#serially(() => this.#services.store.use(action)).finally(() => {
      if (--this.#queued === 0 && !this.#isBusy) timelines.delete(this.#root);
    });
  }

  /** All who are waiting share one checkpoint, or a swarm would take two for each of its commands. */
  #afterCheckpoint(step: Step): Promise<void> {
    const steps: Step[] = [];
    this.#next ??= {
      steps,
      done: this.#inOrder(() => {
        [this.#current, this.#next] = [this.#next, undefined];
        return this.#look(steps);
      }),
    };
    this.#next.steps.push(step);
    return this.#next.done;
  }

  async #look(steps: Step[]): Promise<void> {
    const began = Date.now();
    const starts = steps.filter(({ options, start }) => options && !start?.endedAt);
    // What it needs of the store may have gone with it.
    for (const each of this.#overdue) if (!this.#services.registry.index.has(each.id)) this.#forget(each);
    if (this.#running.size > 0) this.#tellOuter([this.#root]);
    const options = (this.#options = starts.at(-1)?.options ?? this.#options);
    if (!options || this.#running.size + starts.length === 0) return void (this.#current = undefined);
    clearTimeout(this.#timer);
    const ended = steps.flatMap(({ end }) => (end && this.#running.has(end) ? end : []));
    try {
      const { perform } = this.#services.store;
      this.#cancelled.fill(0);
      let now =
        starts.length > 0 ? await perform('checkpoint', this.#root, { ...options, cancelled: this.#cancelled }) : null;
      if (!now && this.#running.size > 0)
        now = await perform('checkpoint', this.#root, { ...options, isPartial: true });
      this.#current = undefined;
      for (const step of steps) step.isTooLarge = step.options && (now?.isTooLarge ?? true);
      if (!now) return;
      if (this.#last && this.#running.size > 0)
        await this.#attribute(await deltaBetween(perform, this.#root, this.#last, now));
      [this.#last, this.#lastBegan] = [now, began];
    } catch (error) {
      this.#current = undefined;
      for (const activity of ended) this.#overdue.add(activity);
      throw error;
    }
    for (const activity of [...ended, ...this.#overdue]) this.#forget(activity);
    this.#foreign.clear();
    // One whose turn was stopped meanwhile may have ended already.
    const started = steps.flatMap(({ start, isTooLarge }) => (start && !isTooLarge && !start.endedAt ? start : []));
    this.#noteUnfinished([...this.#running, ...started], this.#last, options);
    for (const activity of started) this.#running.add(Object.assign(activity, { startedAt: Date.now() }));
    this.#lookAgainIfShared(Date.now() - began);
  }

  #forget(activity: Activity): void {
    this.#running.delete(activity);
    this.#overdue.delete(activity);
  }

  #attribute({ edits, moves }: Delta): Promise<void> {
    const root = this.#root;
    const isBusyInside = (other: Timeline) => other !== this && other.#isBusy && isInside(root, other.#root);
    const interval = {
      root,
      activities: [...this.#running],
      foreign: [...this.#foreign, ...[...timelines.values()].filter(isBusyInside).map((other) => other.#root)],
      isOverdue: this.#overdue.size > 0,
      slowScanAt: this.isSlowAndUnshared ? this.#lastBegan : undefined,
    };
    const claims = [...this.#claims];
    const unclaimed = edits.filter(({ path }) => !claims.some((claim) => claim.has(path) || DRAFT.test(path)));
    return attribute(this.#services, interval, { edits: unclaimed, moves });
  }

  /** On a full disk this throws, and so no call starts. */
  #noteUnfinished(activities: Activity[], from: Checkpoint, { git, ...options }: ScanOptions): void {
    const { home, store } = this.#services;
    const authors = [...new Map(activities.map(({ id, moments }) => [id, { id, moments }])).values()];
    for (const { id } of authors) store.keep(id, 'tree', from.tree);
    const forget = this.#forgetNote;
    this.#forgetNote =
      authors.length > 0
        ? noteUnfinished(home, git, { kind: 'commands', root: this.#root, authors, from, options })
        : undefined;
    forget?.();
  }

  /** A version that another command overwrites before either ends would otherwise never be seen. */
  #lookAgainIfShared(tookMs: number): void {
    const agents = new Set([...this.#running].flatMap(({ id, isBackground }) => (isBackground ? [] : id)));
    if (agents.size < 2) return;
    const look = () => void this.look().catch(() => {});
    this.#timer = setTimeout(look, Math.max(OVERLAP_LOOK_MS, tookMs * REST_PER_LOOK)).unref();
  }
}
