// What becomes of an agent's worktree. Callers hold the lock on its folder.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import type { NewEvent } from '../../../shared/domain/events.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isKept, MAX_CHANGED_FILES, type Worktree } from '../../../shared/domain/workspace.ts';
import { ignoredFilesPath } from '../../../shared/node/home.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { workFolder, workFolders } from '../../../shared/node/work-folders.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';
import { toText } from '../../machine/checkpoints/edits.ts';
import { wantedIn } from '../../journal/steps.ts';
import type { Snapshot } from '../../machine/checkpoints/snapshot.ts';
import type { Git } from '../../machine/git/run.ts';
import { foldersOf, removeFromRepository } from '../../machine/git/worktree.ts';
import { makeWayFor } from '../../machine/make-way.ts';
import { checkoutAt } from '../../machine/secrets/files.ts';
import { maskFile } from '../../machine/secrets/mask-file.ts';
import type { Secrets } from '../../machine/secrets/secrets.ts';
import { throwAway } from '../../machine/trash.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { listPaths } from '../checkpoints/plan.ts';
import { forgetWriter } from '../conflicts/writers.ts';

export type WorktreeOwner = AgentRecord & { worktree: Worktree };

export const hasWorktree = (record: AgentRecord): record is WorktreeOwner => isKept(record.worktree);

/** Where it is, or else where it would be made. A stored home may have one in the folder that is no longer used. */
export const worktreePath = (home: string, id: string): string =>
  workFolders(home, 'worktrees')
    .map((folder) => join(folder, id))
    .find((root) => existsSync(root)) ?? join(workFolder(home, 'worktrees'), id);

/** By the owner's id, the turns that work in its worktree or in one made from it. */
export const users = new Map<string, Set<Turn>>();

/** The events that record a worktree's new state, in which it has these changed files. */
export function stateEvents({ record, history }: Agent, worktree: Worktree, files: string[]): NewEvent[] {
  const changed = new Set(files.map((file) => join(worktree.root, file)));
  // Those that a tool wrote come first, since only this list keeps the ones that git ignores.
  const written = (record.changedFiles ?? []).filter((path) => changed.has(path) || !isInside(worktree.root, path));
  return [
    { type: 'worktree.set', worktree, files: [...new Set([...written, ...changed])].slice(0, MAX_CHANGED_FILES) },
    ...(isKept(worktree) ? [] : [{ type: 'folder.set' as const, cwd: history.options.cwd }]),
  ];
}

/** Copies what would go with a worktree to the agent's output, masked as all output is. Warns of what it cannot. */
export async function saveIgnored(
  { store }: Services,
  { id, dir, worktree }: WorktreeOwner,
  { ignored, unsaved }: Snapshot,
  secrets: Secrets,
): Promise<{ folder?: string; warning?: string }> {
  if (ignored.length > 0) {
    const checkouts = [worktree.origin, worktree.root].map(checkoutAt);
    await Promise.all(checkouts.map((checkout) => checkout.sweep()));
    secrets.look({ checkouts, cwd: worktree.root, named: ignored.map(([path]) => toText(path)) });
  }
  const folder = ignoredFilesPath(dir);
  const failed: string[] = [];
  for (const [path, content] of ignored) {
    const copy = join(folder, toText(path));
    try {
      await makeWayFor(folder, copy);
      await store.perform('copyOut', content, copy);
      await maskFile(copy, secrets.masker);
    } catch (error) {
      if (!messageOf(error).includes('ENAMETOOLONG')) throw error;
    }
    if (!existsSync(copy)) failed.push(toText(path));
  }
  const lost = [...unsaved, ...failed];
  return {
    folder: failed.length < ignored.length ? folder : undefined,
    warning:
      lost.length > 0
        ? `Git ignores these, and they could not be saved, so they went with the worktree of ${id}: ${listPaths(lost)}.`
        : undefined,
  };
}

/** Its folders are gone at once, and deleted in the background. It may be damaged or half removed. */
export async function discardWorktree(
  services: Services,
  git: Git,
  { id, worktree, changedFiles = [] }: WorktreeOwner,
) {
  await throwAway(services, foldersOf(worktree.root));
  await removeFromRepository(git, worktree);
  await services.store.perform('forgetFolder', worktree.root);
  await forgetWriter(
    services.home,
    id,
    changedFiles.filter((path) => isInside(worktree.root, path)),
  );
}

/** Whose changes an id stands for: its own and its descendants', down to and including any that has a worktree. */
export async function contributorsOf(registry: Registry, id: string): Promise<AgentRecord[]> {
  const found = new Map([[id, await registry.record(id)]]);
  for (const record of found.values()) {
    for await (const child of yielding(record.worktree ? [] : await registry.use(record.id, contributingTo))) {
      if (registry.index.has(child)) found.set(child, await registry.record(child));
    }
  }
  return [...found.values()];
}

/** The status of the work in a worktree. In a workflow, another agent may have been the last to edit there. */
export async function statusOfWork(registry: Registry, owner: AgentRecord): Promise<AgentRecord['status']> {
  const { id, swarmId, phase } = owner;
  if (phase === undefined || !swarmId || !registry.index.has(swarmId)) return owner.status;
  let last = owner;
  for (const each of await registry.use(swarmId, ({ history }) => history.steps?.guests.get(id) ?? [])) {
    const guest = registry.index.has(each) ? await registry.record(each) : undefined;
    if (guest?.changedFiles?.length && (guest.endedAt ?? '') >= (last.endedAt ?? '')) last = guest;
  }
  return last.status;
}

const contributingTo = ({ history: { steps }, childIds }: Agent): string[] => (steps ? wantedIn(steps) : childIds);
