// Moves the branch to commits that have passed, and with it the files of a checkout that is on that branch.
import { inLanes } from '../../../../shared/domain/async.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { taskOf } from '../../../../shared/view/swarm.ts';
import { combine } from '../../../machine/checkpoints/combine.ts';
import { type Edit, fileEdits, filesOf, foldersAbove, toText } from '../../../machine/checkpoints/edits.ts';
import { stagedSince } from '../../../machine/git/checkout.ts';
import { handOver } from '../../../machine/git/hand-over.ts';
import { withLocks } from '../../../machine/path-locks.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { AT_ONCE, withFolders } from '../../checkpoints/rewrite.ts';
import { type Share, writeShares } from '../shares.ts';
import { checkCanMove, readBranch } from './branch.ts';
import { queueOf, type Refusal, readEntrant } from './entrant.ts';
import type { Link, Scratch } from './scratch.ts';

/** What the links would do to the checkout, and by id those that a person's work there is in the way of. */
export async function fitCheckout(turn: Turn, into: Checkout, { base, absent }: Scratch, links: Link[]) {
  const [{ store }, git] = [turn.services, gitOfTurn(turn)];
  const { isCheckedOut } = await readBranch(git, into, targetOf(turn));
  const inTheWay = new Map<string, Refusal>();
  if (!isCheckedOut) return { edits: [], layers: [], inTheWay };

  const [{ edits, layers }, staged] = await Promise.all([
    store.use(() =>
      combine(
        store,
        git,
        into.root,
        links.map(({ edits }) => ({ edits: withinSparse(edits, absent) })),
      ),
    ),
    stagedSince(git, into, base).then((changes) => new Set(changes.map(({ path }) => path))),
  ]);
  for (const [place, link] of links.entries()) {
    // The index would keep the old content, and the person's next commit would take the agent's change back.
    const inIndex = fileEdits(link.edits).flatMap(({ path }) => (staged.has(path) ? path : []));
    const inFiles = layers[place]?.conflicts ?? [];
    const files = [...new Set([...inFiles, ...inIndex])].map(toText);
    const reason =
      inFiles.length > 0
        ? 'The checkout has uncommitted changes in the same places. Commit or stash them, or use --branch.'
        : 'The checkout has staged changes in the same files. Commit or unstage them, or use --branch.';
    if (files.length > 0) inTheWay.set(link.owner.id, { kind: 'conflict', files, reason });
  }
  return { edits, layers, inTheWay };
}

/** What a sparse checkout leaves out stays out. A folder that other files need is made all the same. */
function withinSparse(edits: Edit[], absent: Set<string>): Edit[] {
  const out = edits.flatMap(({ path }) => (absent.has(path) ? path : []));
  const paths = new Set([...out, ...out.flatMap(foldersAbove)]);
  return edits.filter(({ path }) => !paths.has(path));
}

/** False, with nothing done, if the branch, the checkout or one of the worktrees has changed so that the links are stale. */
export function land(turn: Turn, into: Checkout, scratch: Scratch, links: Link[]): Promise<boolean> {
  const [{ services, agent, run }, git, name] = [turn, gitOfTurn(turn), targetOf(turn)];
  const folders = links.map(({ owner }) => owner.worktree.root);
  return withLocks(folders, () =>
    withFolders(services, [into.root], async () => {
      const { tip } = await readBranch(git, into, name);
      if (tip !== null && tip !== scratch.base) return false;
      const { edits, layers, inTheWay } = await fitCheckout(turn, into, scratch, links);
      if (inTheWay.size > 0) return false;

      const entrants = await inLanes(AT_ONCE, links, ({ owner }) => readEntrant(turn, owner.id));
      const shares: (Share & { link: Link })[] = [];
      for (const [place, link] of links.entries()) {
        const now = entrants[place];
        if (!now || !('work' in now) || now.work.tree !== link.work.tree) return false;
        const { parent, commit } = link;
        const before = parent === scratch.base ? tip : parent;
        shares.push({
          ...now,
          link,
          edits: layers[place]?.edits ?? [],
          moves: commit === parent ? [] : [{ name, before, after: commit }],
        });
      }
      const after = scratch.commitAt(links.length);
      await handOver(git, scratch.committer.at, into, after);
      await checkCanMove(git, into, { name, before: tip, after });
      await writeShares(services, git, {
        id: agent.id,
        root: into.root,
        edits,
        shares,
        secrets: run.secrets,
        queue: {
          moment: { turn: agent.history.turn.number, step: 0 },
          eventOf: ({ link: { owner, parent, commit, edits } }, leftovers) => ({
            type: 'queue.decided',
            id: owner.id,
            label: taskOf(owner),
            verdict: { kind: 'landed', commit: commit === parent ? null : commit, files: filesOf(edits), ...leftovers },
          }),
        },
      });
      return true;
    }),
  );
}

const targetOf = (turn: Turn): string => queueOf(turn).target;
