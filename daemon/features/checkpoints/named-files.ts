// A file tool names what it changes, so nothing else is looked at, and no limit applies.
import { relative, resolve } from 'node:path';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { ownFolders } from '../../../shared/node/work-folders.ts';
import type { FileChange } from '../../../shared/tools/definition.ts';
import { editsBetween, foldersAbove, toBytes } from '../../machine/checkpoints/edits.ts';
import { noteUnfinished } from '../../machine/checkpoints/unfinished.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfDaemon } from '../../runtime/workspace.ts';
import { momentsOf, recordChanges } from './record.ts';
import { timelineOf } from './timeline.ts';

/** The paths, with their folders, by the root that they are recorded under: the workspace, or else `/`. */
export function pathsByRoot(
  { agent, services }: Turn,
  workspace: string,
  changes: FileChange[],
): Map<string, string[]> {
  const roots = new Map<string, string[]>();
  for (const change of changes) {
    const file = resolved(resolve(agent.record.cwd, change.path));
    const root = isInside(workspace, file) ? workspace : '/';
    // The sandbox's /tmp is in the home.
    if (root !== workspace && ownFolders(services.home).some((own) => isInside(own, file))) continue;
    const path = toBytes(relative(root, file));
    roots.set(root, [...new Set([...(roots.get(root) ?? []), path, ...foldersAbove(path)])]);
  }
  return roots;
}

/** Stores what is at these paths, and gives the function that records what has become of them. */
export async function watchPaths(turn: Turn, root: string, paths: string[]): Promise<() => Promise<void>> {
  const { services, agent, run } = turn;
  const { store, home } = services;
  const authors = [{ id: agent.id, moments: momentsOf(agent) }];
  const { result, release } = await timelineOf(services, root).claim(paths, async () => {
    const before = await store.perform('look', root, paths);
    // Keeps the old content from a sweep while the tool runs.
    const asIfDeleted = { edits: editsBetween(paths, before, []), moves: [] };
    store.keep(agent.id, 'delta', await store.perform('putDelta', asIfDeleted));
    const git = gitOfDaemon(services, run.commandEnv);
    return { before, forget: noteUnfinished(home, git, { kind: 'files', root, authors, paths, before }) };
  });
  return () =>
    release(async () => {
      // The tool may have been killed between writing a file and renaming it.
      if (turn.signal.aborted) await store.perform('discardTemporaries', root, paths);
      const edits = editsBetween(paths, result.before, await store.perform('look', root, paths));
      await recordChanges(services, authors, root, { edits, moves: [] });
      result.forget();
      return edits;
    }, turn);
}
