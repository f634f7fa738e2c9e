// What a runner keeps between jobs: each repository's history, and in its store the files of that repository's last agent.
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import type { Peer } from '../../../shared/protocol/peer.ts';
import { type Git, run, uninterruptible } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { RunnerToDaemon, Workspace } from '../link.ts';
import { fetchCommits, fetchFiles } from '../objects.ts';
import type { Machine } from './machine.ts';

/** The last commit whose history was fetched in full. */
const CACHED_HEAD = 'refs/cached/head';
/** A runner that is never idle clears its store after this many agents. */
const SWEEP_EVERY = 50;

/** That ref's value by repository, so that each member of a swarm need not ask git. */
const heads = new Map<string, string>();
/** By repository, the attempt that left last. */
const lastToLeave = new Map<string, string>();
const toRelease: string[] = [];

/** Gives the repository that then has the workspace's history. Only within `store.use`. */
export async function fetchWorkspace(
  { folder, store }: Machine,
  git: Git,
  daemon: Peer<RunnerToDaemon>,
  workspace: Workspace,
): Promise<Checkout> {
  const root = join(folder, 'repositories', workspace.repository);
  const cache = { root, gitDir: join(root, '.git'), commonDir: join(root, '.git') };
  await withLocks([root], async () => {
    await fetchHistory(git, daemon, cache, workspace);
    await fetchFiles(git, store, daemon, { base: null, tree: workspace.tree });
  });
  return cache;
}

async function fetchHistory(git: Git, daemon: Peer<RunnerToDaemon>, cache: Checkout, { head, shallow }: Workspace) {
  if (heads.get(cache.root) === head && existsSync(cache.gitDir)) return;
  await mkdir(cache.root, { recursive: true });
  const format = head.length === 40 ? 'sha1' : 'sha256';
  await run(uninterruptible(git), cache.root, ['init', '--quiet', '--template=', `--object-format=${format}`]);
  if (shallow) await writeFile(join(cache.gitDir, 'shallow'), shallow);
  const have = await run(git, cache, ['for-each-ref', '--format=%(objectname)', CACHED_HEAD]);
  if (have !== head) {
    await fetchCommits(git, cache, daemon, { want: head, have, as: 'pack' });
    await run(uninterruptible(git), cache, ['update-ref', CACHED_HEAD, head]);
  }
  heads.set(cache.root, head);
}

/** What the attempt has in the store stays until another of that repository has left. */
export async function releaseFiles({ store, turns }: Machine, id: string, repository: string): Promise<void> {
  const previous = lastToLeave.get(repository);
  lastToLeave.set(repository, id);
  if (previous) toRelease.push(previous);
  if (turns.size === 0 || toRelease.length >= SWEEP_EVERY) await store.release(toRelease.splice(0));
}
