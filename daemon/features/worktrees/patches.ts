// What `agentd diff` prints. Patches are files, since one may be of any size and in any encoding.
import { createHash, randomUUID } from 'node:crypto';
import { rename, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { inLanes } from '../../../shared/domain/async.ts';
import type { Diff, Patch, Selection } from '../../../shared/domain/changes.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { patchPath } from '../../../shared/node/home.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { type Edit, fileEdits, filesOf, toText, filesUnder } from '../../machine/checkpoints/edits.ts';
import { countLines, writePatch } from '../../machine/checkpoints/patch.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { netEdits } from '../checkpoints/net-edits.ts';
import { listPaths, notesOnOmitted } from '../checkpoints/plan.ts';
import { AT_ONCE } from '../checkpoints/rewrite.ts';
import { type OwnedSet, type Selected, selectChanges } from '../checkpoints/select.ts';
import { caughtUp } from '../checkpoints/timeline.ts';
import { storedPatchOf, type WritePatch } from './stored-patch.ts';
import { workIn } from './work.ts';
import { contributorsOf, hasWorktree, type WorktreeOwner, worktreePath } from './worktrees.ts';

type Subject = Selection & { id: string };

/**
 * One patch for what was changed in place or has been merged, and one for each worktree that has not been.
 * The worktrees past `maxWorktrees` are only named.
 */
export async function diffOf(
  services: Services,
  git: Git,
  id: string,
  { maxWorktrees = Infinity, ...selection }: Selection & { maxWorktrees?: number },
): Promise<Diff> {
  await caughtUp();
  const isWhole = selection.turn === undefined && selection.step === undefined;
  const selected = await selectChanges(services.registry, id, selection);
  const mayHaveOwn = (record: AgentRecord) => hasWorktree(record) || Boolean(record.changedFiles?.length);
  const isWorthAWalk = isWhole && selected.family.some(mayHaveOwn);
  const found = isWorthAWalk ? await contributorsOf(services.registry, id) : [];
  const contributors = found.filter(mayHaveOwn).map((record) => record.id);

  const unread = found.filter(hasWorktree).slice(maxWorktrees);
  const unreadIds = new Set(unread.map((record) => record.id));
  const read = contributors.filter((each) => !unreadIds.has(each));
  const own = await inLanes(AT_ONCE, read, (each) => ownDiffOf(services, git, each, selected));
  const apart: Diff = { patches: own.flatMap(({ patches }) => patches), notes: own.flatMap(({ notes }) => notes) };
  const further = selected.family.filter(
    (record) => isWhole && hasWorktree(record) && !contributors.includes(record.id),
  );
  if (further.length > 0)
    apart.notes.push(
      `These subagents have unmerged work, which \`agentd diff\` shows by their own ids: ${listPaths(further.map((record) => record.id))}.`,
    );

  const diff: Diff = { patches: [], notes: [] };
  for (const [root, sets] of setsByFolder(selected, isWhole)) {
    // A node has one patch, so another folder's goes by the name of an agent that worked there.
    const taken = new Set([...diff.patches, ...apart.patches, ...unread].map((patch) => patch.id));
    const owner = root === '/' ? undefined : [id, ...sets.map((set) => set.owner)].find((each) => !taken.has(each));
    await services.store.use(async () => {
      const edits = await editsOf(services, git, sets);
      const files = filesUnder(root, edits);
      diff.notes.push(...notesOnOmitted(edits, (path) => join(root, toText(path))));
      if (owner) {
        const authors = await authorsOf(services, [...sets, ...selected.sets.filter(({ isInPlace }) => !isInPlace)]);
        diff.patches.push(...(await patchOfEdits(services, git, { id: owner, ...selection }, edits, { authors })));
      } else if (files.length > 0)
        diff.notes.push(`Also changed, outside the folder of this patch: ${listPaths(files)}.`);
    });
  }
  return {
    patches: [...diff.patches, ...apart.patches],
    notes: [...diff.notes, ...apart.notes],
    ...(unread.length > 0 && { unread: unread.map(asRecorded) }),
  };
}

const asRecorded = ({ id, worktree: { root }, changedFiles = [] }: WorktreeOwner) => ({
  id,
  files: changedFiles.filter((path) => isInside(root, path)).map((path) => relative(root, path)),
});

/** Leaves out the steps taken in a worktree whose work is shown as a whole: by its merge, or as it is now. */
function setsByFolder({ family, sets }: Selected, isWhole: boolean): Map<string, OwnedSet[]> {
  const merged = new Set(sets.filter(({ work }) => work).map(({ owner }) => owner));
  const shownWhole = new Set(
    family.filter(({ id }) => isWhole || merged.has(id)).map(({ worktree }) => worktree?.root),
  );
  const folders = new Map<string, OwnedSet[]>();
  for (const set of sets) if (!shownWhole.has(set.root)) addTo(folders, set.root, set);
  return folders;
}

/**
 * A merge by itself shows as it did before it was made. Among other changes, only what it wrote fits with them.
 * One that landed on another branch wrote nothing.
 */
async function editsOf({ store }: Services, git: Git, sets: OwnedSet[]): Promise<Edit[]> {
  const deltas = sets.map(({ work, delta, count }) => (work && (sets.length === 1 || count === 0) ? work : delta));
  return netEdits(store, git, await store.perform('getDeltas', deltas));
}

/** The owner of a merged worktree comes before those that took the steps in it. */
async function authorsOf({ store }: Services, sets: OwnedSet[]): Promise<Patch['authors']> {
  const deltas = await store.perform(
    'getDeltas',
    sets.map(({ work, delta }) => work ?? delta),
  );
  const edits = new Map<string, Edit[][]>();
  for (const [place, { owner }] of sets.entries()) addTo(edits, owner, deltas[place]?.edits ?? []);
  return [...edits].map(([id, own]) => ({ id, files: filesOf(own.flat()) }));
}

/** For what no change set tells: an agent's worktree, or its work from before there were checkpoints. */
function ownDiffOf(services: Services, git: Git, id: string, { sets }: Selected): Promise<Diff> {
  return withLocks([worktreePath(services.home, id)], async () => {
    const record = await services.registry.record(id);
    if (hasWorktree(record))
      return services.store.use(async () => {
        const { edits, inner } = await workIn(services, git, record);
        const authors = await authorsOf(
          services,
          sets.filter(({ root }) => root === record.worktree.root),
        );
        const digest = createHash('sha256').update(JSON.stringify(edits)).digest('hex');
        const patches = await patchOfEdits(services, git, { id }, edits, { isUnmerged: true, digest, authors });
        const paths = inner.map((path) => join(record.worktree.root, path));
        const note = `Not shown, since they are repositories of their own: ${listPaths(paths)}.`;
        return { patches, notes: paths.length > 0 ? [note] : [] };
      });
    const write = await storedPatchOf(services.registry, record);
    return { patches: write ? [await savePatch(services, git, { id }, write)] : [], notes: [] };
  });
}

async function patchOfEdits(
  services: Services,
  git: Git,
  subject: Subject,
  edits: Edit[],
  about: Pick<Patch, 'authors' | 'isUnmerged' | 'digest'>,
): Promise<Patch[]> {
  if (fileEdits(edits).length === 0) return [];
  return [
    { ...(await savePatch(services, git, subject, (file) => writePatch(services.store, git, edits, file))), ...about },
  ];
}

/** A client may be reading the last one, or be about to read that of another turn or step. */
async function savePatch({ registry }: Services, git: Git, subject: Subject, write: WritePatch): Promise<Patch> {
  const { id, turn, step } = subject;
  const part = turn === undefined ? (step === undefined ? '' : `-step-${step}`) : `-turn-${turn}`;
  const path = patchPath(registry.index.dirOf(id)).replace(/(?=\.patch$)/, part);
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
