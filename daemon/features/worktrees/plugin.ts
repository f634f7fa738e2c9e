// A turn's way into its worktree, or its parent's, and out again.
import { existsSync } from 'node:fs';
import { mkdir, realpath, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { failed } from '../../../shared/domain/record.ts';
import { isKept, type Worktree } from '../../../shared/domain/workspace.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { makeWorkFolder } from '../../../shared/node/work-folders.ts';
import type { Agent } from '../../journal/agent.ts';
import { planDependencies, planOf } from '../../machine/dependency-plan.ts';
import { writeFreshIndex } from '../../machine/git/fresh-index.ts';
import { handOver } from '../../machine/git/hand-over.ts';
import { allEnded } from '../../machine/git/private-folder.ts';
import type { Git } from '../../machine/git/run.ts';
import { findCheckoutAndHead, refreshIndex } from '../../machine/git/checkout.ts';
import { addSubmodules } from '../../machine/git/submodules.ts';
import { addGitFolder, emptyWorktree, makePrivate, foldersOf } from '../../machine/git/worktree.ts';
import { withLocks } from '../../machine/path-locks.ts';
import { throwAway } from '../../machine/trash.ts';
import type { TurnPlugin } from '../../runtime/plugin.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { gitOfDaemon, gitOfTurn } from '../../runtime/workspace.ts';
import { listPaths } from '../checkpoints/plan.ts';
import { setUp, setUpAgain } from './set-up.ts';
import { type Source, sourceFor } from './source.ts';
import { isUntouched, measuredAs, workIn } from './work.ts';
import { discardWorktree, hasWorktree, saveIgnored, stateEvents, users, worktreePath } from './worktrees.ts';

const LOOK_MS = 60_000;
const LOOK_AFTER_KILL_MS = 1000;

export const worktreePlugin = (turn: Turn): TurnPlugin => ({
  enter: () => enterWorktree(turn),
  afterHandover: () => setUpAgain(turn).catch(() => {}),
  beforeStep: () => makeReady(turn),
  // A runner that takes over goes on with the calls of the last reply.
  guardCall: async ({ own }) => (own?.isSetUp ? { grant: { isSetUp: true } } : makeReady(turn)),
  leave: () => leaveWorktree(turn),
});

/** A write would make a deleted worktree's folder again, and a merge would then delete every other file. */
async function makeReady(turn: Turn): Promise<undefined> {
  const worktree = turn.agent.worktreeOwners[0]?.record.worktree;
  if (isKept(worktree) && !existsSync(worktree.root)) {
    const advice = 'Put it back, or resume to go on in a new one.';
    turn.stop(failed('crash', `Its worktree ${worktree.root} was moved or deleted while it worked. ${advice}`));
    throw turn.signal.reason;
  }
  await setUp(turn);
}

/** Refuses, before anything is started, a folder that no worktree can be made from. */
export async function checkCanMakeWorktree(services: Services, env: Git['env'], cwd: string): Promise<void> {
  services.store.warmUp();
  await findCheckoutAndHead(gitOfDaemon(services, env), cwd);
}

/** Makes the worktrees that it needs and lacks, and points the record's `cwd` into the innermost. */
async function enterWorktree(turn: Turn): Promise<void> {
  const { agent, services } = turn;
  let worktree: Worktree | undefined;
  for (const owner of agent.worktreeOwners.toReversed()) {
    const outer = worktree;
    worktree = await withLocks([worktreePath(services.home, owner.id)], () => open(turn, owner, outer));
  }
  if (!worktree) return;
  const asked = await realpath(agent.history.options.cwd);
  if (!isInside(worktree.origin, asked)) {
    throw new AgentdError(
      'usage',
      `it works in a worktree of ${worktree.origin}, and ${asked} is outside that. Leave out --cwd`,
    );
  }
  const cwd = join(worktree.root, relative(worktree.origin, asked));
  // Git has no record of a folder that is empty or ignored.
  await mkdir(cwd, { recursive: true });
  agent.write({ type: 'folder.set', cwd });
}

async function open(turn: Turn, owner: Agent, outer: Worktree | undefined): Promise<Worktree> {
  users.set(owner.id, (users.get(owner.id) ?? new Set<Turn>()).add(turn));
  const { worktree: earlier, changedFiles = [] } = owner.record;
  if (isKept(earlier) && existsSync(earlier.root)) {
    const kept = earlier.lender || !existsSync(earlier.gitDir) ? earlier : await makePrivate(gitOfTurn(turn), earlier);
    owner.write({ type: 'worktree.set', worktree: { ...kept, state: 'open' }, files: changedFiles });
    if (kept !== earlier) await rm(earlier.gitDir, { recursive: true, force: true });
    return kept;
  }
  const { worktree, written = [] } = await turn.services.store.use(async () => {
    const source = await sourceFor(turn, owner, outer);
    return { worktree: await create(turn, owner.id, source), written: source.written };
  });
  const elsewhere = changedFiles.filter((path) => !isInside(worktree.root, path));
  const files = [...elsewhere, ...written.map((path) => join(worktree.root, path))];
  owner.write({ type: 'worktree.set', worktree, files });
  // A merge queue's holds no work, and nor does a reader's.
  if (isKept(earlier) && !owner.record.queue && !owner.isReadOnly) tellOfLoss(turn, owner);
  return worktree;
}

function tellOfLoss(turn: Turn, owner: Agent): void {
  const loss = `The worktree of ${owner.id} had been moved or deleted. The new one lacks the unmerged changes that were in it.`;
  const advice = `\`agentd diff ${owner.id} --turn N\` prints those of an earlier turn.`;
  for (const each of new Set([turn, turn.top])) each.notes.add(`${loss} ${advice}`);
  for (const each of new Set([owner, turn.agent]))
    if (each.record.kind === 'agent')
      each.write({ type: 'note.added', text: `${loss} Look at the files before you go on.` });
}

async function create(turn: Turn, id: string, source: Source): Promise<Worktree> {
  const { store, home } = turn.services;
  const { from, origin, head, files, start, supplied } = source;
  const [git, root] = [gitOfTurn(turn), worktreePath(home, id)];
  makeWorkFolder(dirname(root));
  try {
    const made = await emptyWorktree(git, from, root);
    for (const tree of [start, files, supplied]) if (tree) store.keep(id, 'tree', tree);
    store.keep(id, 'folder', root);
    const sources = turn.run.config.worktrees.dependencies ? [from.root, ...planOf(from.root).sources, origin] : [];
    const addGit = async () => {
      await addGitFolder(git, from, made, head, source.settings);
      if (from.lender) await handOver(git, from, made, head);
      await planDependencies(made, { paths: source.dependencies, sources: [...new Set(sources)] });
    };
    const writing = store.writeTree(root, files, git.signal, source.index);
    await allEnded([writing, addGit()]);
    const { gitIndex = source.index, unstamped } = await writing;
    await writeFreshIndex(made, head, gitIndex);
    if (unstamped > 0) await refreshIndex(git, made);
    const submodules =
      source.submodules.length > 0 ? await addSubmodules(git, from, made, source.submodules) : undefined;
    return { state: 'open', ...made, origin, head, start, submodules, supplied, createdAt: new Date().toISOString() };
  } catch (error) {
    await throwAway(turn.services, foldersOf(root));
    throw error;
  }
}

/** Once its processes are gone. The last turn to leave a worktree lists its changes, or removes it if it has none. */
async function leaveWorktree(turn: Turn): Promise<void> {
  const { agent, services } = turn;
  const owners = agent.lineage.filter(({ id }) => users.get(id)?.has(turn));
  if (owners.length === 0) return;
  // If that takes too long it is left open, for `rm`, `prune` or `merge` to look at.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), turn.outcome?.status === 'killed' ? LOOK_AFTER_KILL_MS : LOOK_MS);
  const git = { ...gitOfTurn(turn), signal: AbortSignal.any([services.closing, turn.forced, late.signal]) };
  for (const owner of owners) {
    await withLocks([worktreePath(services.home, owner.id)], async () => {
      users.get(owner.id)?.delete(turn);
      if (users.get(owner.id)?.size) return;
      users.delete(owner.id);
      const { record } = owner;
      // A merge queue removes its own.
      if (!hasWorktree(record) || record.queue) return;
      await services.store.use(async () => {
        const work = await workIn(services, git, record);
        const state = isUntouched(record, work) ? 'unchanged' : 'unmerged';
        const { folder, warning } =
          state === 'unchanged' ? await saveIgnored(services, record, work, turn.run.secrets) : {};
        if (folder) turn.notes.add(`It made only files that git ignores. They are in ${folder}.`);
        if (warning) turn.notes.add(warning);
        if (work.unreadable.length > 0)
          turn.notes.add(
            `These cannot be read in its worktree, so no diff or merge has them: ${listPaths(work.unreadable)}.`,
          );
        for (const event of stateEvents(owner, { ...measuredAs(record, work), state }, work.files)) owner.write(event);
        if (state === 'unchanged') await discardWorktree(services, git, record);
      });
    }).catch((error) => services.log.warn({ id: owner.id, err: error }, 'kept a worktree without looking at it'));
  }
  clearTimeout(timer);
}
