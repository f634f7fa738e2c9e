// Runs the set-up commands in a turn's worktree, and keeps what they change from counting as the agent's work.
import { unlessAborted } from '../../../shared/domain/async.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Worktree } from '../../../shared/domain/workspace.ts';
import { outputPath } from '../../../shared/node/home.ts';
import { type SetUp, setUpsOf } from '../../config/set-up.ts';
import type { Agent } from '../../journal/agent.ts';
import { withLocks } from '../../machine/path-locks.ts';
import { runCommand } from '../../runtime/own-command.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { baselineOf, momentOf } from './work.ts';
import { users, type WorktreeOwner } from './worktrees.ts';

const OUTPUT_CHARS = 2000;
const SHOWN_CHARS = 200;

const setUps = new WeakMap<Turn, { done: Promise<void>; isOver: boolean }>();
/** The turns that have got past the set-up, and so may be changing files. */
const working = new WeakSet<Turn>();

/**
 * Resolves once the turn's worktree, if it has one, is set up. It needs the turn's worker. A failure stops the turn, and
 * this then rejects.
 */
export function setUp(turn: Turn): Promise<void> {
  const known = setUps.get(turn);
  if (known) return known.done;
  const done = setUpOnce(turn).then(
    () => {
      state.isOver = true;
      working.add(turn);
    },
    (error: unknown) => {
      turn.stop(failed('setup', messageOf(error)));
      throw turn.signal.reason;
    },
  );
  const state = { done, isOver: false };
  setUps.set(turn, state);
  return done;
}

/** For a new runner's copy. A set-up that is under way moves there by itself. */
export async function setUpAgain(turn: Turn): Promise<void> {
  const earlier = setUps.get(turn);
  if (earlier?.isOver) setUps.delete(turn);
  await setUp(turn);
}

async function setUpOnce(turn: Turn): Promise<void> {
  const { agent, processes } = turn;
  const [owner] = agent.worktreeOwners;
  // A merge queue does it before each run of its check.
  if (!owner || agent.record.queue) return;
  // Subagents may share the worktree.
  const locked = withLocks([`${ownerOf(owner).worktree.root} set-up`], async () => {
    // An earlier one may have been cut short.
    await absorbChanges(turn, owner);
    // A read-only agent's commands could write nothing.
    if (agent.isReadOnly || (ownerOf(owner).worktree.isSetUp && !processes.remote)) return;
    const list = await setUpsFor(turn);
    // What had run on a runner that was lost meanwhile went with it.
    while (list.length > 0 && (await runAll(turn, owner, list)) !== processes.remote?.runners());
  });
  await unlessAborted(locked, turn.signal);
}

/** Gives the number of the runner on which the first command ran, if the turn is remote. */
async function runAll(turn: Turn, owner: Agent, list: SetUp[]): Promise<number | undefined> {
  const { services, processes } = turn;
  if (isUndisturbed(turn, owner))
    await services.store.use(async () =>
      update(turn, owner, { beforeSetUp: await momentOf(services, gitOfTurn(turn), ownerOf(owner)) }),
    );
  let runner: number | undefined;
  for (const [place, each] of list.entries()) {
    turn.show('tool', `set-up: ${oneLine(each.script, SHOWN_CHARS)}`);
    const { passed, output } = await runSetUp(turn, each, outputPath(turn.agent.record.dir, `setup-${place + 1}.log`));
    if (!passed) throw new Error(output);
    runner ??= processes.remote?.runners();
  }
  await processes.remote?.markSetUp();
  await absorbChanges(turn, owner);
  if (!processes.remote) update(turn, owner, { isSetUp: true });
  turn.show('thinking');
  return runner;
}

/** Another agent's edits, or a merge of a subagent's, must not be taken for the set-up's and so be dropped. */
function isUndisturbed(turn: Turn, owner: Agent): boolean {
  const others = [...(users.get(owner.id) ?? [])].filter((each) => each !== turn && working.has(each));
  const hasDelegated = working.has(turn) && turn.agent.childIds.length > 0;
  return !hasDelegated && !others.some(({ agent }) => agent.worktreeOwners[0] === owner);
}

async function absorbChanges(turn: Turn, owner: Agent): Promise<void> {
  if (!ownerOf(owner).worktree.beforeSetUp) return;
  await turn.services.store.use(async () => {
    const baseline = await baselineOf(turn.services, gitOfTurn(turn), ownerOf(owner));
    update(turn, owner, { ...baseline, beforeSetUp: undefined });
  });
}

function update(turn: Turn, owner: Agent, changes: Partial<Worktree>): void {
  // From then on, the worktree is in the hands of `leave`.
  turn.signal.throwIfAborted();
  const { worktree, changedFiles = [] } = ownerOf(owner);
  owner.write({ type: 'worktree.set', worktree: { ...worktree, ...changes }, files: changedFiles });
}

export async function setUpsFor({ run, top }: Turn): Promise<SetUp[]> {
  const { list, note } = await setUpsOf(run.config, run.sources.project);
  if (note) top.notes.add(note);
  return list;
}

/** Runs one at the root of the turn's worktree. */
export async function runSetUp(turn: Turn, { script, timeoutMs, source }: SetUp, log: string) {
  const { record, worktreeOwners } = turn.agent;
  const root = worktreeOwners[0]?.record.worktree?.root ?? record.cwd;
  const { passed, output } = await runCommand(turn, {
    script: record.cwd === root ? script : `cd ${shellWord(root)} || exit\n${script}`,
    isUsers: true,
    isSetUp: true,
    timeoutMs,
    outputPath: log,
    maxChars: OUTPUT_CHARS,
  });
  const failure = `The worktree's set-up command failed: ${oneLine(script, SHOWN_CHARS)} (from ${source})\n${output}`;
  return { passed, output: passed ? output : failure };
}

const ownerOf = ({ record }: Agent) => record as WorktreeOwner;
