// A worktree starts with the user's uncommitted work. This tells that from the agent's, so that it is never committed.
import { combine } from '../../../machine/checkpoints/combine.ts';
import { type Edit, type Entry, hasContent, toText } from '../../../machine/checkpoints/edits.ts';
import { storeFileOf } from '../../../machine/checkpoints/merge-contents.ts';
import { filesOfCommit } from '../../../machine/git/checkout.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import type { Committer } from '../../../machine/git/commits.ts';
import type { Entrant } from './entrant.ts';

export interface Uncommitted {
  /** As text: the files in which the agent's changes need the user's, and the branch does not have those. */
  needed: string[];
  /** For each file in which the two are apart, the edit that takes the user's out. */
  apart: Edit[];
}

/** Looks at some of an entrant's edits. `branch` is a commit. Only within `store.use`. */
export async function uncommittedBelow(
  turn: Turn,
  committer: Committer,
  { owner: { worktree } }: Entrant,
  edits: Edit[],
  branch: string,
): Promise<Uncommitted> {
  const [{ store }, git, { at }] = [turn.services, gitOfTurn(turn), committer];
  const found: Uncommitted = { needed: [], apart: [] };
  if (edits.length === 0) return found;
  await committer.fetch(worktree.head);
  const [atStart, onBranch] = await Promise.all([
    filesOfCommit(git, at, worktree.head),
    filesOfCommit(git, at, branch),
  ]);

  for (const edit of edits) {
    const { path, before } = edit;
    if (!hasContent(before)) continue;
    const versionIn = async (files: Map<string, string>): Promise<Entry | null> => {
      const id = files.get(path)?.split(' ')[1];
      return id ? { ...before, id: id === before.id ? id : await storeFileOf(store, git, at, id, path) } : null;
    };
    const onto = async (file: Entry | null, change: Edit) =>
      (await combine(store, git, at.root, [{ edits: [change] }], { instead: new Map([[path, file]]) })).layers[0];

    const committed = await versionIn(atStart);
    if (committed?.id === before.id) continue;
    if (committed && (await onto(committed, edit))?.conflicts.length === 0) {
      found.apart.push({ path, before, after: committed });
      continue;
    }
    const lacking = await onto(await versionIn(onBranch), { path, before: committed, after: before });
    if (lacking?.conflicts.length || lacking?.edits.length) found.needed.push(toText(path));
  }
  return found;
}
