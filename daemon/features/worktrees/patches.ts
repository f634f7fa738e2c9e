// What `agentd diff` prints. Patches are files, since one may be of any size and in any encoding.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Diff, Patch, Selection } from '../../../shared/domain/changes.ts';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { journalPath, patchPath, storedPatchPath, worktreesPath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { readLines } from '../../journal/line-file.ts';
import { type Edit, fileEdits, filesOf, toText } from '../../machine/checkpoints/edits.ts';
import { countLines, writePatch } from '../../machine/checkpoints/patch.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { netEdits } from '../checkpoints/net-edits.ts';
import { listPaths, notesOnOmitted } from '../checkpoints/plan.ts';
import { type OwnedSet, selectChanges } from '../checkpoints/select.ts';
import { caughtUp } from '../checkpoints/timeline.ts';
import { workIn } from './work.ts';
import { contributorsOf, hasWorktree, worktreePath } from './worktrees.ts';

/** One patch for what was changed in place or has been merged, and one for each worktree that has not been. */
export async function diffOf(services: Services, git: Git, id: string, selection: Selection): Promise<Diff> {
  const { registry, store, home } = services;
  await caughtUp();
  const isWhole = selection.turn === undefined && selection.step === undefined;
  const { family, sets } = await selectChanges(registry, id, selection);
  const contributors = isWhole ? await contributorsOf(registry, id) : [];
  const diff: Diff = { patches: [], notes: [] };

  async function addPatch(owner: string, edits: Edit[]): Promise<void> {
    if (fileEdits(edits).length === 0) return;
    diff.patches.push(await savePatch(services, git, owner, (file) => writePatch(store, git, edits, file)));
  }

  for (const [root, own] of groupsOf(id, sets, isWhole, resolved(worktreesPath(home)))) {
    await store.use(async () => {
      const edits = await netEdits(
        store,
        git,
        await store.perform(
          'getDeltas',
          own.map(({ work, delta }) => work ?? delta),
        ),
      );
      diff.notes.push(...notesOnOmitted(edits, (path) => join(root, toText(path))));
      // The agent that worked in this folder, if not the one that was asked for.
      const owner = [id, ...own.map((set) => set.owner)].find(
        (each) => !diff.patches.some((patch) => patch.id === each),
      );
      const isOwners = hasWorktree(family[0] as AgentRecord) && isWhole && owner === id;
      if (root !== '/' && owner && !isOwners) return addPatch(owner, edits);
      const files = filesOf(edits).map((file) => join(root, file));
      if (files.length > 0) diff.notes.push(`Also changed, outside the folder of this patch: ${listPaths(files)}.`);
    });
  }

  for (const { id: each } of contributors) {
    await withLocks([worktreePath(home, each)], async () => {
      const record = await registry.record(each);
      if (hasWorktree(record))
        return store.use(async () => addPatch(each, (await workIn(services, git, record)).edits));
      const write = !diff.patches.some((patch) => patch.id === each) && (await storedPatchOf(services, record));
      if (write) diff.patches.push(await savePatch(services, git, each, write));
    });
  }
  return diff;
}

/** By folder. As a whole, a worktree is compared with its start, and a merge brings no change that is not shown. */
function groupsOf(id: string, sets: OwnedSet[], isWhole: boolean, worktrees: string): Map<string, OwnedSet[]> {
  const groups = new Map<string, OwnedSet[]>();
  for (const set of sets) {
    const isShown = isWhole ? !isInside(worktrees, set.root) || (set.work && set.owner === id) : !set.work;
    if (isShown) addTo(groups, set.root, set);
  }
  return groups;
}

/** For an agent that ran without checkpoints: the patch that was saved at its merge, or each of its edits. */
async function storedPatchOf({ registry }: Services, { id, dir, worktree, changedFiles }: AgentRecord) {
  if (!changedFiles?.length || (await registry.use(id, ({ history }) => history.changes.size > 0))) return undefined;
  if (worktree) return existsSync(storedPatchPath(dir)) && ((file: string) => copyFile(storedPatchPath(dir), file));
  const diffs: string[] = [];
  let isOwn = false;
  await readLines<DurableEvent>(journalPath(dir), (event) => {
    // What comes before a fork's first turn is a copy.
    isOwn ||= event.type === 'turn.started';
    if (isOwn && event.type === 'message.tool' && event.message.diff) diffs.push(event.message.diff);
  });
  return diffs.length > 0 && ((file: string) => writeFile(file, diffs));
}

/** A client may be reading the last one. */
async function savePatch(
  services: Services,
  git: Git,
  id: string,
  write: (file: string) => Promise<void>,
): Promise<Patch> {
  const path = patchPath(services.registry.index.dirOf(id));
  const draft = `${path}.${randomUUID()}`;
  try {
    await write(draft);
    const files = await countLines(git, draft);
    await rename(draft, path);
    return { id, path, files };
  } finally {
    await rm(draft, { force: true });
  }
}
