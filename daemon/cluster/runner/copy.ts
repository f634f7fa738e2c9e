// A runner's copies of workspaces: worktrees of a repository that is kept between jobs.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import type { Peer } from '../../../shared/protocol/peer.ts';
import { type Git, run, uninterruptible } from '../../machine/git/run.ts';
import type { Snapshot } from '../../machine/git/snapshot.ts';
import { addWorktree, removeFolders } from '../../machine/git/worktree.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { RunnerToDaemon, Workspace } from '../link.ts';
import { fetchObjects, objectsOf } from '../objects.ts';
import type { Machine } from './machine.ts';

/** Refs to the last snapshot that was fetched in full. */
const CACHED = { head: 'refs/cached/head', tree: 'refs/cached/tree' };

/** The values of those refs by repository, so that each member of a swarm need not ask git. */
const latest = new Map<string, Snapshot>();

const copyPath = ({ folder }: Machine, id: string): string => join(folder, 'copies', id);

/** For an attempt's saved output and its sandbox's /tmp. */
export const scratchPath = ({ folder }: Machine, id: string): string => join(folder, 'scratch', id);

export async function makeCopy(
  machine: Machine,
  git: Git,
  daemon: Peer<RunnerToDaemon>,
  id: string,
  workspace: Workspace,
) {
  const root = join(machine.folder, 'repositories', workspace.repository);
  const cache = { root, gitDir: join(root, '.git'), commonDir: join(root, '.git') };
  await withLocks([root], () => refresh(git, daemon, cache, workspace));
  try {
    const copy = await addWorktree(git, cache, copyPath(machine, id), workspace.head);
    await run(git, copy, ['read-tree', '--reset', '-u', workspace.tree]);
    await run(git, copy, ['read-tree', '--reset', workspace.head]);
    return copy;
  } catch (error) {
    await removeFolders(copyPath(machine, id));
    throw error;
  }
}

async function refresh(git: Git, daemon: Peer<RunnerToDaemon>, cache: Checkout, { head, tree, shallow }: Workspace) {
  const known = latest.get(cache.root);
  if (known?.head === head && known.tree === tree && existsSync(cache.gitDir)) return;
  await mkdir(cache.root, { recursive: true });
  const format = head.length === 40 ? 'sha1' : 'sha256';
  await run(uninterruptible(git), cache.root, ['init', '--quiet', '--template=', `--object-format=${format}`]);
  if (shallow) await writeFile(join(cache.gitDir, 'shallow'), shallow);
  const listed = await run(git, cache, ['for-each-ref', '--format=%(objectname)', CACHED.head, CACHED.tree]);
  const [lastHead = '', lastTree] = listed.split('\n');
  if (lastHead !== head || lastTree !== tree) {
    const have = lastTree ? objectsOf({ head: lastHead, tree: lastTree }) : [];
    await fetchObjects(git, cache, daemon, { want: [head, tree], have, as: lastHead === head ? 'loose' : 'pack' });
    await run(uninterruptible(git), cache, ['update-ref', CACHED.head, head]);
    await run(uninterruptible(git), cache, ['update-ref', CACHED.tree, tree]);
  }
  latest.set(cache.root, { head, tree });
}

/** For a copy with files that the daemon could not fetch. It becomes a plain folder, which agentd never deletes. */
export async function keepCopy(machine: Machine, id: string): Promise<string> {
  const kept = join(machine.folder, 'kept', id);
  await mkdir(dirname(kept), { recursive: true });
  await rename(copyPath(machine, id), kept);
  await rm(join(kept, '.git')).catch(() => {});
  return kept;
}

/** Deletes what a killed runner left behind. The daemon has all the work that was reported. */
export async function clearCopies(machine: Machine): Promise<void> {
  const repositories = join(machine.folder, 'repositories');
  const names = await readdir(repositories).catch(() => []);
  const entries = names.map((name) => join(repositories, name, '.git/refs/agentd'));
  for (const path of [copyPath(machine, ''), scratchPath(machine, ''), ...entries]) {
    await rm(path, { recursive: true, force: true });
  }
}
