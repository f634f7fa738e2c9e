import { unlessAborted } from '../../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../../shared/domain/errors.ts';
import { type AgentRecord, failed, type Outcome } from '../../../../shared/domain/record.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { commitsPath } from '../../../../shared/node/home.ts';
import { queueTally } from '../../../../shared/view/merge-queue.ts';
import { counted } from '../../../../shared/view/numbers.ts';
import type { Agent } from '../../../journal/agent.ts';
import { allEnded } from '../../../machine/git/private-folder.ts';
import { removeFolders } from '../../../machine/git/worktree.ts';
import { lockAll } from '../../../machine/path-locks.ts';
import { deleteFolders } from '../../../machine/trash.ts';
import { endWith } from '../../../runtime/supervise.ts';
import type { Driver, Services, Turn } from '../../../runtime/turn.ts';
import { gitOfDaemon, gitOfTurn } from '../../../runtime/workspace.ts';
import {
  contributorsOf,
  discardWorktree,
  hasWorktree,
  stateEvents,
  statusOfWork,
  worktreePath,
} from '../../worktrees/worktrees.ts';
import { reportOnMerge } from '../report.ts';
import { queueOf, readWaiting } from './entrant.ts';
import { MergeQueue } from './queue.ts';
import { resultOf } from './result.ts';
import { Scratch } from './scratch.ts';
import { destinationOf } from './start.ts';

/** A merge queue's turn lands each worktree of its source that has not landed yet. */
export const queueDriver: Driver = {
  // Its own `timeoutMs` option is for each run of its check, and a repair has its agent's deadline.
  timeoutMs: () => Infinity,

  async run(turn) {
    const outcome = await work(turn).then(
      () => outcomeOf(turn),
      (error) => failureOf(turn, error),
    );
    await endWith(turn, outcome);
    return close(turn.services, turn.agent);
  },

  recover: close,

  report: (registry, record, reader) =>
    registry.use(record.id, (queue) => reportOnMerge(resultOf(queue), reader.totalChars, record)),
};

async function work(turn: Turn): Promise<void> {
  const git = gitOfTurn(turn);
  const into = await destinationOf(git, turn.agent);
  // Two queues on one branch would keep spoiling each other's checks.
  const locking = lockAll([`${into.commonDir}/${queueOf(turn).target}\0queue`]);
  try {
    await turn.heldUp('queued', 'behind another merge', unlessAborted(locking, turn.signal));
    if (!(await fill(turn))) return;
    // The one mostly waits for git, and the other for the store's thread.
    const [opening, reading] = [openScratch(turn, into), readWaiting(turn)];
    await allEnded([opening, reading]);
    await new MergeQueue(turn, into, await opening, await reading).run();
  } finally {
    void locking.then((unlock) => unlock());
  }
}

/** Tells whether anything waits. Work that is not complete lands only by its own id. */
async function fill(turn: Turn): Promise<boolean> {
  const { agent, services } = turn;
  const { source, agents } = queueOf(turn);
  const { entries, repairing } = agent.history.queue ?? {};
  const all: AgentRecord[] = [];
  for (const id of agents?.filter((each) => services.registry.index.has(each)) ?? [source])
    for (const record of await contributorsOf(services.registry, id))
      all.push(hasWorktree(record) ? { ...record, status: await statusOfWork(services.registry, record) } : record);
  await noteUndone(turn, all);
  const unlanded = all.filter(
    ({ id, worktree }) => entries?.get(id)?.kind !== 'landed' && worktree?.state !== 'merged',
  );
  const isIn = (each: AgentRecord) =>
    hasWorktree(each) && (each.id === source || each.status === 'completed' || repairing?.has(each.id));
  // A member that failed before it changed anything is still an item left undone. One that never started has no id.
  const isLeft = (each: AgentRecord) =>
    hasWorktree(each) ||
    (each.status !== 'completed' &&
      ((each.index !== undefined && each.swarmId === source) || (each.members?.total ?? 0) >= all.length));
  const ids = unlanded.filter(isIn).map(({ id }) => id);
  const skipped = unlanded.filter((each) => !isIn(each) && isLeft(each)).map(({ id, status }) => ({ id, status }));
  agent.write({ type: 'queue.filled', ids, skipped });
  return ids.length > 0;
}

async function noteUndone({ services, notes }: Turn, records: AgentRecord[]): Promise<void> {
  for (const { id } of records.filter(({ worktree }) => worktree?.state === 'merged')) {
    const undo = await services.registry.use(id, ({ history }) => [...history.undos.values()].at(-1));
    if (undo) notes.add(`Work that had landed has been undone. \`agentd redo ${undo.id}\` brings it back.`);
  }
}

async function openScratch(turn: Turn, into: Checkout): Promise<Scratch> {
  turn.show('merging');
  for (const plugin of turn.plugins) await plugin.enter?.();
  const scratch = await Scratch.open(turn, into);
  if (scratch.committer.signsCommits)
    turn.notes.add(
      'Your git settings ask for signed commits, and these are not. `git rebase --force-rebase` signs them.',
    );
  return scratch;
}

function outcomeOf(turn: Turn): Outcome {
  const { landed, left } = queueOf(turn);
  return left === 0
    ? { status: 'completed' }
    : failed('members', `${left} of ${counted(landed + left, 'agent')} did not land.`);
}

function failureOf({ services, agent, outcome }: Turn, error: unknown): Outcome {
  if (outcome) return outcome;
  if (error instanceof AgentdError) return failed('repository', error.message);
  services.log.error({ id: agent.id, err: error }, 'a merge queue failed');
  return failed('crash', `agentd failed while merging: ${messageOf(error)}`);
}

/** Removes its scratch worktree and the commits that did not land, and gives its result. */
async function close(services: Services, queue: Agent): Promise<string> {
  const { record } = queue;
  try {
    await deleteFolders(services, [commitsPath(record.dir)]);
    if (hasWorktree(record)) {
      for (const event of stateEvents(queue, { ...record.worktree, state: 'unchanged' }, [])) queue.write(event);
      await services.store.use(() => discardWorktree(services, gitOfDaemon(services), record));
    } else await removeFolders(services, worktreePath(services.home, record.id));
  } catch (error) {
    services.log.warn({ id: record.id, err: error }, 'could not remove a scratch worktree');
  }
  return queueTally(record);
}
