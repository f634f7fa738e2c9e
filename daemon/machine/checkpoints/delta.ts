// What has changed between two checkpoints. Where a path has crossed a limit, they hold only one side of its change.
import { movesBetween } from '../git/refs.ts';
import { type Delta, type Edit, type Entry, editsBetween, hasContent, isFolder } from './edits.ts';
import type { Checkpoint, Perform } from './operations.ts';

const isOmitted = (entry: Entry | null): entry is Entry => entry?.kind === 'omitted';

/** `to` must have been taken just now. */
export async function deltaBetween(perform: Perform, root: string, from: Checkpoint, to: Checkpoint): Promise<Delta> {
  return {
    edits:
      from.tree === to.tree ? [] : await completeEdits(perform, root, await perform('compare', from.tree, to.tree)),
    moves: from.refs && to.refs ? movesBetween(from.refs, to.refs) : [],
  };
}

/** What a folder held, before it was left out. */
async function heldIn(perform: Perform, { path, before }: Edit): Promise<Edit[]> {
  const inside = isFolder(before) && before?.id ? await perform('compare', before.id, null) : [];
  return inside.map((edit) => ({ ...edit, path: `${path}/${edit.path}` }));
}

/** Follows what was held into what no longer is, and a rename back to its source. */
async function completeEdits(perform: Perform, root: string, edits: Edit[]): Promise<Edit[]> {
  const completed = new Map(edits.map((edit) => [edit.path, edit]));
  for (const edit of edits.filter(({ before, after }) => before && !isOmitted(before) && isOmitted(after))) {
    const held = (hasContent(edit.before) ? [edit] : await heldIn(perform, edit)).filter(
      ({ before }) => !isOmitted(before),
    );
    const paths = held.map(({ path }) => path);
    const changed = editsBetween(
      paths,
      held.map(({ before }) => before),
      await perform('look', root, paths),
    );
    for (const each of changed) completed.set(each.path, each);
  }

  const gone = edits.filter(({ before, after }) => isOmitted(before) && !after);
  const made = gone.length > 0 ? edits.filter(({ before, after }) => !before && !isOmitted(after)) : [];
  const stamps =
    made.length > 0
      ? await perform(
          'stamp',
          root,
          made.map(({ path }) => path),
        )
      : [];
  for (const { path, before } of gone) {
    const to = made[stamps.indexOf(before?.id)]?.path;
    if (!to) continue;
    for (const edit of edits.filter((each) => `${each.path}/`.startsWith(`${to}/`))) {
      const earlier = path + edit.path.slice(to.length);
      completed.set(earlier, { path: earlier, before: edit.after, after: null });
    }
  }
  return [...completed.values()];
}

/** If a folder was left out and later deleted, the files that were held of it went too. */
export async function withHiddenDeletions(perform: Perform, deltas: Delta[]): Promise<Delta[]> {
  const hidden = new Map<string, Edit>();
  const latest = new Map<string, Entry | null>();
  const completed: Delta[] = [];
  for (const { edits, moves } of deltas) {
    const more: Edit[] = [];
    for (const edit of edits) {
      const hiding = !edit.after && hidden.get(edit.path);
      for (const { path, before } of hiding ? await heldIn(perform, hiding) : [])
        more.push({ path, before: latest.has(path) ? (latest.get(path) ?? null) : before, after: null });
      if (isFolder(edit.before) && isOmitted(edit.after)) hidden.set(edit.path, edit);
      else if (!isOmitted(edit.after)) hidden.delete(edit.path);
      latest.set(edit.path, edit.after);
    }
    completed.push({ edits: [...edits, ...more], moves });
  }
  return completed;
}
