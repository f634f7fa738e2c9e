// A worktree in which nothing was changed waits in the trash for a while, and the next takes its untouched folders.
import type { Worktree } from '../../../shared/domain/workspace.ts';
import type { Seals, Spare } from '../../machine/checkpoints/write-tree.ts';
import { holdInTrash, letGo } from '../../machine/trash.ts';
import type { Services } from '../../runtime/turn.ts';

const MAX_SPARES = 4;
const KEPT_MS = 5 * 60_000;

/** By the owner's id, those of the worktrees that have been in use ever since they were made. */
export const sealsOfOpen = new Map<string, Seals>();

/** The oldest first. */
const spares: (Spare & { origin: string; timer: NodeJS.Timeout })[] = [];

/** Takes the folder of its files away, if that can be done at once. */
export async function keepAsSpare(services: Services, { root, origin }: Worktree, seals?: Seals): Promise<void> {
  const held = seals?.size ? await holdInTrash(services, root) : undefined;
  if (!held || !seals) return;
  const timer = setTimeout(() => dropOldest(services), KEPT_MS).unref();
  if (spares.push({ root: held, seals, origin, timer }) > MAX_SPARES) dropOldest(services);
}

function dropOldest(services: Services): void {
  const spare = spares.shift();
  clearTimeout(spare?.timer);
  if (spare) letGo(services, spare.root);
}

export function dropSpares(services: Services): void {
  while (spares.length > 0) dropOldest(services);
}

/** `action` has a spare of that checkout to itself, if there is one. What it leaves of it is deleted. */
export async function withSpare<T>(services: Services, origin: string, action: (spare?: Spare) => Promise<T>) {
  const place = spares.findLastIndex((each) => each.origin === origin);
  const [spare] = place < 0 ? [] : spares.splice(place, 1);
  if (!spare) return action();
  clearTimeout(spare.timer);
  return action({ root: spare.root, seals: spare.seals }).finally(() => letGo(services, spare.root));
}
