// What the daemon is asked for a review.
import { journalEvents, type Requester } from '../../../../shared/client/pages.ts';
import type { ChangedFile, Patch } from '../../../../shared/domain/changes.ts';
import { addTo } from '../../../../shared/domain/groups.ts';
import { NODE_LETTERS } from '../../../../shared/domain/ids.ts';
import { type FileDiff, filesOfPatch } from '../../../../shared/view/patch.ts';
import { CALLER } from '../connection.ts';

/** Looking at a worktree runs git, so the others wait until they are scrolled to. */
const WORKTREES_AT_FIRST = 8;

export interface ListedFile extends Partial<ChangedFile> {
  path: string;
  /** Who can be sent a comment on it, the likeliest first. */
  agents: string[];
}

/** The changes in one worktree, or those that are in place. */
export interface Part {
  id: string;
  isUnmerged: boolean;
  files: ListedFile[];
  /** These two are missing until its worktree has been looked at. */
  digest?: string;
  read?: (path: string) => Promise<(FileDiff & { isCut: boolean }) | undefined>;
}

export interface Listing {
  parts: Part[];
  notes: string[];
  canRedo: boolean;
}

export async function listingOf(daemon: Requester, id: string): Promise<Listing> {
  const [{ patches, unread = [], notes }, { canRedo }] = await Promise.all([
    daemon.request('diff', { id, caller: CALLER, maxWorktrees: WORKTREES_AT_FIRST }),
    factsOf(daemon, id),
  ]);
  const later = unread.map(({ id, files }) => ({
    id,
    isUnmerged: true,
    files: files.map((path) => ({ path, agents: [] })),
  }));
  // A queue's own worktree is only where it tries the others' work.
  const work = patches.filter((patch) => !(patch.isUnmerged && patch.id.startsWith(NODE_LETTERS.merge)));
  const parts = [...work.map((patch) => partFrom(daemon, patch, id)), ...later];
  // What waits for a decision comes first.
  return { parts: parts.toSorted((a, b) => Number(b.isUnmerged) - Number(a.isUnmerged)), notes, canRedo };
}

/** For a part that the listing only named. That keeps the digest, as the record of what was shown. */
export async function lookAt(daemon: Requester, named: Part, reviewed: string): Promise<Part> {
  const { id } = named;
  const { patches } = await daemon.request('diff', { id, caller: CALLER });
  const patch = patches.find((each) => each.id === id && each.isUnmerged);
  named.digest = patch?.digest ?? '';
  return partFrom(daemon, patch ?? { id, path: '', files: [], isUnmerged: true }, reviewed);
}

/** Whether the unmerged work of `id` is no more than what was `shown`. Of a part that nobody looked at, only its name is. */
export async function isAsShown(daemon: Requester, id: string, shown: Part[]): Promise<boolean> {
  const digests = new Map(shown.filter(({ isUnmerged }) => isUnmerged).map((part) => [part.id, part.digest]));
  for (const part of (await listingOf(daemon, id)).parts.filter(({ isUnmerged }) => isUnmerged)) {
    if (!digests.has(part.id)) return false;
    const digest = digests.get(part.id);
    if (digest !== undefined && digest !== (part.digest ?? (await lookAt(daemon, part, id)).digest)) return false;
  }
  return true;
}

function partFrom(
  daemon: Requester,
  { id, files, authors = [], isUnmerged, digest = '' }: Patch,
  reviewed: string,
): Part {
  const byFile = new Map<string, string[]>();
  for (const author of authors.toReversed()) for (const path of author.files) addTo(byFile, path, author.id);
  const agentsOf = (path: string) =>
    [...new Set([...(byFile.get(path) ?? []), id, reviewed])].filter((each) => each.startsWith(NODE_LETTERS.agent));
  const listed = new Map<string, ListedFile>();
  for (const { path, added, removed } of files) {
    const earlier = listed.get(path);
    const plus = (count: number | null, more?: number | null) => (count === null ? null : count + (more ?? 0));
    listed.set(path, {
      path,
      added: plus(added, earlier?.added),
      removed: plus(removed, earlier?.removed),
      agents: agentsOf(path),
    });
  }
  return { id, isUnmerged: Boolean(isUnmerged), files: [...listed.values()], digest, read: readerOf(daemon, id) };
}

/** Reads a patch as far as the file that is asked for, and each page once. */
function readerOf({ request }: Requester, id: string): Part['read'] {
  const pages: Promise<{ files: Map<string, FileDiff>; isCut: boolean; next?: number }>[] = [];
  return async (path) => {
    for (let place = 0, cursor: number | undefined = 0; cursor !== undefined; place++) {
      const { files, isCut, next }: Awaited<(typeof pages)[number]> = await (pages[place] ??= request('patch', {
        id,
        cursor,
      }).then(({ text, ...page }) => ({ ...page, files: filesOfPatch(text) })));
      const file = files.get(path);
      if (file) return { ...file, isCut };
      cursor = next;
    }
    return undefined;
  };
}

/** What only its journal tells: whether an undo can be taken back, and what the latest try of its check printed. */
export async function factsOf(daemon: Requester, id: string): Promise<{ canRedo: boolean; checkOutput: string }> {
  const undos = new Set<number>();
  let checkOutput = '';
  let checker: string | undefined;
  for await (const event of journalEvents(daemon, id)) {
    if (event.type === 'changes.undone' && event.undo.id === id) undos.add(event.undo.order);
    else if (event.type === 'changes.redone') undos.delete(event.order);
    else if (event.type === 'turn.started' || event.type === 'verify.started') [checkOutput, checker] = ['', undefined];
    else if (event.type === 'verify.ended') checkOutput = event.output;
    // A workflow's check is one of its commands.
    else if (event.type === 'step.ended' && event.key.startsWith('verify.')) checker = event.id;
  }
  const command = checker === undefined ? null : await daemon.request('show', { id: checker }).catch(() => null);
  return { canRedo: undos.size > 0, checkOutput: command?.result ?? checkOutput };
}
