import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { journalPath, patchPath } from '../../../shared/node/home.ts';
import { readLines } from '../../journal/line-file.ts';
import { type Change, writePatch } from '../../machine/git/diff.ts';
import { lenderOf } from '../../machine/git/private-folder.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { contributorsOf, hasWorktree, workIn, type WorktreeOwner, worktreePath } from './worktrees.ts';

/** Files, since a patch may be of any size and in any encoding. */
export async function patchesOf(services: Services, git: Git, id: string): Promise<{ id: string; path: string }[]> {
  const patches: { id: string; path: string }[] = [];
  for (const { id: each } of await contributorsOf(services.registry, id)) {
    const path = await withLocks([worktreePath(services.home, each)], async () =>
      patchOf(git, await services.registry.record(each)),
    );
    if (path) patches.push({ id: each, path });
  }
  return patches;
}

async function patchOf(git: Git, record: AgentRecord): Promise<string | null> {
  const { worktree, changedFiles } = record;
  if (hasWorktree(record)) {
    const work = await workIn(git, record, { verified: true });
    return work.files.length > 0 ? savePatch(git, record, work) : null;
  }
  if (worktree?.state === 'merged') return existsSync(patchPath(record.dir)) ? patchPath(record.dir) : null;
  if (!changedFiles?.length) return null;
  return replacePatch(record, async (file) => writeFile(file, await editsOf(record)));
}

/** The patch outlives the worktree. */
export const savePatch = (git: Git, owner: WorktreeOwner, change: Change): Promise<string> =>
  replacePatch(owner, (file) => writePatch(git, lenderOf(owner.worktree), change, file));

/** One diff for each edit: in a shared checkout, a file's first and last states may differ by the work of others too. */
async function editsOf({ dir }: AgentRecord): Promise<string[]> {
  const diffs: string[] = [];
  let isOwn = false;
  await readLines<DurableEvent>(journalPath(dir), (event) => {
    // What comes before a fork's first turn is a copy.
    isOwn ||= event.type === 'turn.started';
    if (isOwn && event.type === 'message.tool' && event.message.diff) diffs.push(event.message.diff);
  });
  return diffs;
}

/** A client may be reading the last one. */
async function replacePatch(record: AgentRecord, write: (file: string) => Promise<void>): Promise<string> {
  const path = patchPath(record.dir);
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await write(draft);
    await rename(draft, path);
    return path;
  } finally {
    await rm(draft, { force: true });
  }
}
