// What an undo or a redo would do to one folder.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { combine } from '../../machine/checkpoints/combine.ts';
import { withHiddenDeletions } from '../../machine/checkpoints/delta.ts';
import {
  byPath,
  type Delta,
  type Edit,
  gitFolderOf,
  isCovered,
  isFolder,
  reversed,
  toBytes,
  toText,
} from '../../machine/checkpoints/edits.ts';
import { ignoreCheck } from '../../machine/checkpoints/ignored.ts';
import { squash } from '../../machine/checkpoints/squash.ts';
import type { Store } from '../../machine/checkpoints/store.ts';
import { planMoves } from '../../machine/git/move-refs.ts';
import type { Git } from '../../machine/git/run.ts';
import { SET_ASIDE } from '../../machine/watch/suspects.ts';
import type { Part } from './rewrite.ts';

const LIST_CHARS = 600;

export interface Plan extends Part {
  /** Absolute paths. */
  conflicts: string[];
  /** No marker can stand for these. */
  refConflicts: string[];
  notes: string[];
}

export const listPaths = (paths: string[]): string => oneLine([...new Set(paths)].join(', '), LIST_CHARS);

/** Takes back deltas, which came in this order, from the folder as it is now. */
export async function planReversal(
  store: Store,
  git: Git,
  root: string,
  deltas: Delta[],
  { markers = false, isRedo = false } = {},
): Promise<Plan> {
  if (!existsSync(root))
    throw new AgentdError('unavailable', `The folder ${root} is gone. Put it back or create it, then try again.`);
  const squashed = squash(await withHiddenDeletions(store.perform, deltas));
  const all = squashed.edits;
  const absolute = (path: string) => join(root, toText(path));
  const notes = notesOnOmitted(all, absolute);

  const repositories = await gitFoldersToSpare(store, root, all);
  notes.push(...notesOnRepositories(all, repositories, absolute));
  const spared = new Set([...repositories, ...setAsideIn(deltas)]);
  const combineRest = () => {
    const isWanted = (edit: Edit) =>
      isCovered(edit) && !spared.has(edit.path) && !spared.has(gitFolderOf(edit.path) ?? '');
    return combine(store, git, root, [{ edits: all.filter(isWanted).map(reversed).reverse() }], { markers });
  };
  let { edits, layers } = await combineRest();

  // Such as a log or a coverage report, which a person's own test run has written again.
  const firstSeen = new Map(all.toReversed().map(({ path, before }) => [path, before]));
  const isIgnored = ignoreCheck(git);
  const byProducts: string[] = [];
  for (const path of layers.flatMap(({ conflicts }) => conflicts))
    if (firstSeen.get(path) === null && (await isIgnored(toBytes(root), path))) byProducts.push(path);
  if (byProducts.length > 0) {
    for (const path of byProducts) spared.add(path);
    notes.push(
      `Left in place, since git ignores them and they have changed since: ${listPaths(byProducts.map(absolute))}.`,
    );
    ({ edits, layers } = await combineRest());
  }

  const isRepository = existsSync(join(root, '.git'));
  const refs = isRepository
    ? await planMoves(git, root, squashed.moves.map(reversed), { isRedo })
    : { moves: [], conflicts: [], notes: [] };
  return {
    root,
    edits,
    moves: refs.moves,
    conflicts: [...new Set(layers.flatMap(({ conflicts }) => conflicts))].map(absolute),
    refConflicts: refs.conflicts,
    notes: [...notes, ...refs.notes],
  };
}

export function notesOnOmitted(edits: Edit[], nameOf: (path: string) => string): string[] {
  const omitted = edits.filter((edit) => !isCovered(edit) && !(gitFolderOf(edit.path) && edit.before && edit.after));
  const names = omitted.sort(byPath).map(({ path }) => nameOf(path));
  return names.length > 0
    ? [`These are beyond what checkpoints hold, so what was done to them is not shown or undone: ${listPaths(names)}.`]
    : [];
}

/** Even `git status` writes an index, which is not worth telling of. */
function notesOnRepositories(edits: Edit[], spared: string[], nameOf: (path: string) => string): string[] {
  const changed = spared.filter((folder) =>
    edits.some(({ path }) => gitFolderOf(path) === folder && path !== `${folder}/index`),
  );
  return changed.length > 0
    ? [`These inner repositories keep their history as it is: ${listPaths(changed.map(nameOf))}.`]
    : [];
}

/**
 * If nobody has worked in it since, an inner repository that was made is removed, and what was deleted of one comes back:
 * a kill may have cut the deleting short. Any other change inside it is git's own.
 */
async function gitFoldersToSpare(store: Store, root: string, edits: Edit[]): Promise<string[]> {
  const byFolder = new Map<string, Edit[]>();
  for (const edit of edits) {
    const folder = gitFolderOf(edit.path);
    if (folder) addTo(byFolder, folder, edit);
  }
  const spared: string[] = [];
  for (const [folder, inside] of byFolder) {
    const paths = new Set(inside.map(({ path }) => path));
    const isMadeOrDeleted =
      inside.some(({ path, before }) => path === folder && !before) ||
      inside.every(({ before, after }) => !after || [before, after].every(isFolder));
    const isWhole = isMadeOrDeleted && paths.size === inside.length && inside.every(isCovered);
    const found = isWhole
      ? await store.perform(
          'list',
          root,
          inside.filter(({ after }) => isFolder(after)).map(({ path }) => path),
        )
      : [];
    const movedOn = isWhole ? await store.perform('findMovedOn', root, inside.map(reversed)) : [];
    if (!isWhole || movedOn.length > 0 || found.flat().some((path) => !paths.has(path))) spared.push(folder);
  }
  return spared;
}

/** What agentd has renamed so that no program runs it must not get its name back. */
const setAsideIn = (deltas: Delta[]): string[] =>
  deltas
    .flatMap(({ edits }) => edits)
    .flatMap(({ path, before }) =>
      !before && path.includes(SET_ASIDE) ? path.replace(new RegExp(`\\${SET_ASIDE}\\w+`), '') : [],
    );
