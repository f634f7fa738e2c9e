import { relative, sep } from 'node:path';
import type { UndoResult } from '../../../shared/domain/changes.ts';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import { journalPath } from '../../../shared/node/home.ts';
import { workFolders } from '../../../shared/node/work-folders.ts';
import { readLines } from '../../journal/line-file.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { measuredAs, workIn } from './work.ts';
import { hasWorktree, stateEvents, users, worktreePath } from './worktrees.ts';

/** After an undo or a redo, lists anew what each worktree that it changed holds. One that is now untouched stays, for `redo`. */
export async function relistWorktrees(services: Services, git: Git, result: UndoResult): Promise<UndoResult> {
  const { registry, home, log } = services;
  const files = result.isApplied ? result.files : [];
  const ids = new Set(
    workFolders(home, 'worktrees').flatMap((folder) => files.map((file) => relative(folder, file).split(sep)[0] ?? '')),
  );
  for (const id of [...ids].filter((each) => registry.index.has(each))) {
    await withLocks([worktreePath(home, id)], () => relist(services, git, id, new Set(files))).catch((error) =>
      log.warn({ id, err: error }, 'could not list the changes of a worktree'),
    );
  }
  return result;
}

async function relist(services: Services, git: Git, id: string, rewritten: Set<string>): Promise<void> {
  const record = await services.registry.record(id);
  // The last turn to leave it will.
  if (!hasWorktree(record) || users.has(id)) return;
  // A file that a tool wrote counts even if git ignores it, and an undo took it off the list.
  const changedFiles = [...(record.changedFiles ?? [])];
  await readLines<DurableEvent>(journalPath(record.dir), (event) => {
    if (event.type === 'file.changed' && rewritten.has(event.path)) changedFiles.push(event.path);
  });
  const work = await services.store.use(() => workIn(services, git, { ...record, changedFiles }));
  await services.registry.use(id, (agent) => {
    for (const event of stateEvents(agent, measuredAs(record, work), work.files)) agent.write(event);
  });
}
