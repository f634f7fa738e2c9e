// What a new worktree is made from.
import { lstat, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { type AgentRecord, failed } from '../../../shared/domain/record.ts';
import type { Checkout, Submodule, Worktree } from '../../../shared/domain/workspace.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { bomEncoding } from '../../../shared/tools/files/encoding.ts';
import { INCLUDE_FILE } from '../../config/paths.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';
import { toText } from '../../machine/checkpoints/edits.ts';
import { DEPENDENCY_FOLDERS, UNLIMITED } from '../../machine/checkpoints/limits.ts';
import { scanOptions } from '../../machine/checkpoints/scan-options.ts';
import type { Snapshot } from '../../machine/checkpoints/snapshot.ts';
import type { Baseline } from '../../machine/checkpoints/supply.ts';
import { outside, snapshotOf } from '../../machine/checkpoints/take-snapshot.ts';
import { findDependencies } from '../../machine/dependencies/find.ts';
import { findCheckoutAndHead, headOf } from '../../machine/git/checkout.ts';
import { allEnded, lenderOf, listSettings } from '../../machine/git/private-folder.ts';
import { entriesOf, run } from '../../machine/git/run.ts';
import { sharedRefsOf } from '../../machine/git/shared-refs.ts';
import { findSubmodules, submodulesNow } from '../../machine/git/submodules.ts';
import { indexAt } from '../../machine/git/worktree.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { listPaths } from '../checkpoints/plan.ts';
import { withFolders } from '../checkpoints/rewrite.ts';
import { workIn, writtenIn } from './work.ts';
import { hasWorktree, type WorktreeOwner } from './worktrees.ts';

const MAX_INCLUDE_FILE_BYTES = 100_000;

/** What git says of the checkout. It is asked once for all the worktrees of a source. */
interface GitState {
  settings: string;
  index: Buffer;
}

export interface Source extends Baseline, GitState {
  from: Checkout;
  origin: string;
  head: string;
  /** The stored tree that it gets. */
  files: string;
  /** Those of `from`. */
  submodules: Submodule[];
  /** What is installed in `from`, below its root. `files` has none of it. */
  dependencies: string[];
  /** For a fork: the files that count as changed from its start, even if git ignores them. */
  written?: string[];
}

/** Every worktree of one run of a swarm starts from the same files. */
const swarmSources = new WeakMap<Turn, Promise<Source>>();

/** Only within `store.use`. */
export async function sourceFor(turn: Turn, owner: Agent, outer: Worktree | undefined): Promise<Source> {
  const { registry, turns } = turn.services;
  const { forkOf, parentId, worktree } = owner.record;
  // A read-only fork keeps no worktree, so each of its turns takes a new copy.
  if (forkOf && !parentId && (!worktree || owner.isReadOnly)) {
    const original = await ownerOfWork(registry, forkOf);
    if (original && hasWorktree(original))
      return withLocks([original.worktree.root], () => forkSource(turn, owner, original));
  }
  const swarm = owner.parent?.record.kind === 'swarm' ? turns.get(owner.parent.id) : undefined;
  if (!swarm) return takeSource(turn, owner, outer);
  const shared =
    swarmSources.get(swarm) ??
    takeSource(swarm, owner, outer).catch((error: unknown) => {
      swarm.stop(failed('crash', messageOf(error)));
      throw error;
    });
  swarmSources.set(swarm, shared);
  return shared;
}

/** The agent in whose worktree are the changes that this one remembers. */
async function ownerOfWork(registry: Registry, id: string): Promise<AgentRecord | undefined> {
  const agent = await registry.use(id, (found) => found).catch(() => undefined);
  const owner = agent?.worktreeOwners[0];
  const { forkOf, parentId } = owner?.record ?? {};
  return forkOf && !parentId && owner?.isReadOnly ? ownerOfWork(registry, forkOf) : owner?.record;
}

/** A fork remembers the original's changes, so it starts with them. They count as its own, unless it only reads. */
async function forkSource(turn: Turn, owner: Agent, original: WorktreeOwner): Promise<Source> {
  const [git, from] = [gitOfTurn(turn), original.worktree];
  const work = await workIn(turn.services, git, original);
  const submodules = await submodulesNow(git, from);
  const dependencies = await findDependencies(git, from, submodules);
  const { files, supplied } = await withIncluded(turn, owner, { ...from, dependencies }, from.origin, work);
  const head = work.head || from.head;
  return {
    ...(await gitStateOf(turn, from, head)),
    from,
    origin: from.origin,
    head,
    files,
    start: owner.isReadOnly ? work.tree : work.start,
    supplied: work.supplied ?? supplied,
    submodules,
    dependencies,
    written: owner.isReadOnly ? [] : writtenIn(original),
  };
}

async function takeSource(turn: Turn, owner: Agent, outer: Worktree | undefined): Promise<Source> {
  const git = gitOfTurn(turn);
  const [from, head] = outer
    ? [outer, await headOf(git, outer)]
    : await findCheckoutAndHead(git, owner.history.options.cwd);
  const origin = outer?.origin ?? from.root;
  const { services, agent } = turn;
  // Not in the middle of a merge.
  const taking = withFolders(services, [from.root], async () => {
    let submodules = outer ? await submodulesNow(git, outer) : [];
    const finding = findDependencies(git, from, submodules);
    let snapshot = await snapshotOf(services, git, { ...from, dependencies: finding }, { since: outer?.start });
    let dependencies = await finding;
    if (!outer && snapshot.inner.length > 0) {
      submodules = await findSubmodules(git, from);
      if (submodules.length > 0) {
        dependencies = await findDependencies(git, from, submodules);
        snapshot = await snapshotOf(services, git, { ...from, submodules, dependencies });
      }
    }
    const included = await withIncluded(turn, owner, { ...from, dependencies }, origin, snapshot);
    return { start: snapshot.tree, submodules, dependencies, ...included };
  });
  const asking = gitStateOf(turn, from, head);
  await allEnded([taking, asking]);
  const source = await taking;
  for (const tree of [source.start, source.files, source.supplied])
    if (tree) services.store.keep(agent.id, 'tree', tree);
  services.store.keep(agent.id, 'folder', from.root);
  return { from, origin, head, ...source, ...(await asking) };
}

async function gitStateOf(turn: Turn, from: Checkout, head: string): Promise<GitState> {
  const git = gitOfTurn(turn);
  const [settings, index] = [listSettings(git, from), indexAt(git, from, head, turn.agent.record.dir)];
  // The refs are listed now, or else each of the members that start together would have that done.
  await allEnded([settings, index, sharedRefsOf(git, lenderOf(from))]);
  return { settings: await settings, index: await index };
}

async function withIncluded(
  turn: Turn,
  owner: Agent,
  from: Checkout & Pick<Source, 'dependencies'>,
  origin: string,
  { tree, whole }: Snapshot,
): Promise<Pick<Source, 'files' | 'supplied'>> {
  let named = (await namedToInclude(turn, from, origin)).filter(outside(from.dependencies));
  if (named.length > 0 && owner.record.isolation === 'remote') {
    turn.top.notes.add(
      `What ${INCLUDE_FILE} names may be secret, so runners do not get it. A set-up command can make it there.`,
    );
    named = [];
  }
  if (named.length === 0 && tree === whole) return { files: tree };
  const { files, supplied, refused } = await turn.services.store.perform('supply', from.root, { tree, whole }, named);
  if (refused.length > 0)
    turn.top.notes.add(
      `${INCLUDE_FILE} names these, but worktrees get no link that leads out of the checkout, no inner repository and no unreadable file: ${listPaths(refused)}.`,
    );
  return { files, supplied };
}

/** The untracked paths of `from` that match, as byte strings. Git follows no link on its way to them. */
async function namedToInclude(turn: Turn, from: Checkout, origin: string): Promise<string[]> {
  const file = join(origin, INCLUDE_FILE);
  const stats = await lstat(file).catch(() => undefined);
  if (!stats) return [];
  if (!stats.isFile() || stats.size > MAX_INCLUDE_FILE_BYTES)
    throw new AgentdError('config', `${file} must be a plain file of at most 100 kB, with one pattern on each line.`);
  const git = gitOfTurn(turn);
  const args = ['ls-files', '-z', '--others', '--ignored', ...(await patternsIn(file))];
  const { skipped } = scanOptions(turn.services, git.env, UNLIMITED);
  const keys = skipped.filter((path) => isInside(from.root, path));
  return entriesOf(await run(git, from, args, { encoding: 'latin1' }))
    .filter((path) => !path.split('/').some((name) => DEPENDENCY_FOLDERS.includes(name)))
    .filter((path) => !keys.some((place) => isInside(place, join(from.root, toText(path)))))
    .map((path) => path.replace(/\/$/, ''));
}

/** As git's arguments. Git cannot read UTF-16, which Windows PowerShell writes. */
async function patternsIn(file: string): Promise<string[]> {
  const bytes = await readFile(file);
  const encoding = await bomEncoding(bytes);
  if (!encoding || encoding === 'utf-8') return [`--exclude-from=${file}`];
  const lines = new TextDecoder(encoding).decode(bytes).split('\n');
  return lines.filter((line) => !line.startsWith('#')).map((line) => `--exclude=${line.trimEnd()}`);
}
