// Keeps a turn's workspace under watch from its first sandboxed command on, and tells of what is set aside.
import { rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { unlessAborted, atMost } from '../../../shared/domain/async.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { foldersFromRepositoryRoot, resolved } from '../../../shared/node/paths.ts';
import { type FileChange, isChange, isCommand } from '../../../shared/tools/definition.ts';
import { gitFoldersOf } from '../../machine/sandbox/git-folders.ts';
import { finishWatch, storedWatches } from '../../machine/watch/stored.ts';
import type { CallGuard, TurnPlugin } from '../../runtime/plugin.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import { SharedWatch } from './shared-watch.ts';

/** How long anything waits for a search, which then goes on in the background. */
const PATIENCE_MS = 5000;
const PATIENCE_AFTER_KILL_MS = 500;
const LEFT_RUNNING_POLL_MS = 250;
const MOST_NOTES = 10;

const MORE = `More files were set aside. To list them all: find . -name '*.set-aside-*'`;
const ADVICE = 'Do not put it back. If the task needs it, say so in your answer.';

/** By workspace. Each member is a turn's way to be told. */
const watches = new Map<string, { shared: SharedWatch; members: Set<(note: string) => void> }>();

/** By workspace, what was set aside when no turn was there to hear it. The next one is told. */
const untold = new Map<string, string[]>();

function keepUntold({ log }: Services, workspace: string, note: string): void {
  log.warn(note);
  untold.set(workspace, [...(untold.get(workspace) ?? []), note].slice(0, MOST_NOTES));
}

/** Finishes the watches of a daemon that died, unless its janitor has. */
export async function finishStoredWatches(services: Services): Promise<void> {
  const finishing = (await storedWatches(services.home)).map(async (file) => {
    const finished = await finishWatch(file);
    for (const note of finished?.notes ?? []) keepUntold(services, finished?.place.workspace ?? '', note);
    await rm(file, { force: true });
  });
  await atMost(PATIENCE_AFTER_KILL_MS, Promise.allSettled(finishing));
}

export function setAsidePlugin(turn: Turn): TurnPlugin | undefined {
  // Nobody runs git or an editor in a runner's copy, and its changes come back as a diff.
  if (turn.agent.record.isolation === 'remote') return undefined;
  const forModel: string[] = [];
  let joined: Promise<SharedWatch> | undefined;
  let workspace = '';
  let running = 0;
  let endExposure: (() => void) | undefined;
  let poll: NodeJS.Timeout | undefined;
  const watched = () => (watches.size > 0 ? watches.get((workspace ||= workspaceOf(turn)))?.shared : undefined);

  function tell(note: string): void {
    turn.top.notes.add(note, { topic: 'set aside', most: MOST_NOTES, more: MORE });
    if (forModel.length < MOST_NOTES) forModel.push(note);
  }

  async function join(): Promise<SharedWatch> {
    const { services, run } = turn;
    workspace ||= workspaceOf(turn);
    const git = await gitFoldersOf({ workspace, home: services.home });
    const members = watches.get(workspace)?.members ?? new Set();
    const tellAll = (note: string) =>
      members.size > 0 ? members.forEach((member) => member(note)) : keepUntold(services, workspace, note);
    const shared =
      watched() ?? new SharedWatch(services, { workspace, userHome: run.userHome, env: run.env }, git, tellAll);
    shared.watch.include(resolved(turn.agent.record.cwd));
    watches.set(workspace, { shared, members: members.add(tell) });
    return shared;
  }

  function calmDown(): void {
    clearInterval(poll);
    poll = undefined;
    endExposure?.();
    endExposure = undefined;
  }

  async function watchCommand(): Promise<CallGuard> {
    const isFirst = !joined;
    const shared = await (joined ??= join());
    if (isFirst) await unlessAborted(atMost(PATIENCE_MS, shared.ready), turn.signal);
    turn.signal.throwIfAborted();
    running++;
    endExposure ??= shared.exposure.begin();
    const endCommand = shared.beginCommand();
    const isOver = () => running === 0 && turn.processes.groups.size === 0;
    return {
      release: once(() => {
        running--;
        if (turn.signal.aborted) return endCommand();
        if (isOver()) calmDown();
        // What it left running can write too.
        else poll ??= setInterval(() => isOver() && (calmDown(), shared.look()), LEFT_RUNNING_POLL_MS).unref();
        endCommand();
      }),
    };
  }

  /** The file tools have asked about whatever is guarded among these. */
  function permit({ watch }: SharedWatch, changes: FileChange[]): CallGuard {
    const files = changes.map(({ path }) => ({ path: resolved(resolve(turn.agent.record.cwd, path)) }));
    for (const file of files) watch.permitted.add(file);
    return {
      release: once(() => {
        watch.glance();
        for (const { path } of files) watch.acceptChangeIn(foldersFromRepositoryRoot(dirname(path))?.[0] ?? workspace);
        for (const file of files) watch.permitted.delete(file);
      }),
    };
  }

  return {
    async beforeStep() {
      if (untold.size > 0) {
        for (const note of untold.get((workspace ||= workspaceOf(turn))) ?? []) tell(note);
        untold.delete(workspace);
      }
      return forModel.length > 0 ? unframed([...forModel.splice(0), ADVICE].join('\n')) : undefined;
    },

    async beforeCall({ access }) {
      // What the user has made meanwhile must be seen before a command can touch the folder that it is in.
      if (access.some(isCommand)) watched()?.watch.glance();
      return undefined;
    },

    async guardCall({ access }, { isSandboxed, mayWriteAnywhere }) {
      if (isSandboxed && mayWriteAnywhere) return watchCommand();
      const shared = watched();
      if (!shared) return undefined;
      // It may be waiting for one that was left running, and that one can write.
      if (isSandboxed) return poll && { release: once(() => shared.look()) };
      if (access.some(isChange)) return permit(shared, access.filter(isChange));
      // What a command outside the sandbox writes is the user's choice, and the list of groups lags.
      if (access.some(isCommand) && poll && (await turn.processes.liveGroups()) === 0 && running === 0) calmDown();
      return undefined;
    },

    betweenReportedCalls: () => (joined ? watched()?.look() : undefined),

    async leave() {
      calmDown();
      const shared = await joined?.catch(() => undefined);
      const members = watches.get(workspace)?.members;
      if (!shared || !members?.has(tell)) return;
      shared.look();
      const isLast = members.size === 1;
      if (isLast) watches.delete(workspace);
      // A subagent leaves the search to those who stay, or a swarm would make one for each member.
      if (isLast || turn.top === turn) {
        const whole = atMost(PATIENCE_MS, isLast ? shared.close() : shared.search());
        await (turn.outcome?.status === 'completed' ? whole : atMost(PATIENCE_AFTER_KILL_MS, shared.searchQuickly()));
      }
      members.delete(tell);
    },
  };
}

function once(action: () => void): () => void {
  let isDone = false;
  return () => {
    if (!isDone) action();
    isDone = true;
  };
}
