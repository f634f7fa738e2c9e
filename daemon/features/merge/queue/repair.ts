// Sends an agent back to work on what has landed since it began.
import { branchName } from '../../../../shared/domain/merge-queue.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { combine } from '../../../machine/checkpoints/combine.ts';
import { toText } from '../../../machine/checkpoints/edits.ts';
import type { Committer } from '../../../machine/git/commits.ts';
import { headMove } from '../../../machine/git/move-refs.ts';
import { withLocks } from '../../../machine/path-locks.ts';
import { checkLaunchNow, launch, type Launcher } from '../../../runtime/launch.ts';
import type { Turn } from '../../../runtime/turn.ts';
import { gitOfTurn } from '../../../runtime/workspace.ts';
import { listPaths } from '../../checkpoints/plan.ts';
import { nextOrder } from '../../checkpoints/record.ts';
import { rewrite, storeParts, withFolders } from '../../checkpoints/rewrite.ts';
import { measuredAs } from '../../worktrees/work.ts';
import { worktreePath } from '../../worktrees/worktrees.ts';
import { queueOf, readEntrant } from './entrant.ts';
import { uncommittedBelow } from './uncommitted.ts';

/** The branch's side of a conflict marker. The other side bears the agent's id. */
const LANDED = 'LANDED';

export interface NewBase {
  from: Checkout;
  committer: Committer;
  commit: string;
  /** Its stored files. */
  tree: string;
}

/** Makes the branch the start of an agent's worktree, with the agent's changes on top. Gives the files that conflict. */
export function rebase(turn: Turn, id: string, { from, committer, commit, tree }: NewBase): Promise<string[]> {
  const [{ services, agent }, git] = [turn, gitOfTurn(turn)];
  const { store, home } = services;
  const root = worktreePath(home, id);
  return withLocks([root], () =>
    withFolders(services, [root], async () => {
      const entrant = await readEntrant(turn, id);
      if (!('work' in entrant)) throw new Error(entrant.reason);
      const { owner, work } = entrant;
      const landed = await store.perform('compare', work.start, tree);
      const paths = new Set(landed.map(({ path }) => path));
      const both = work.edits.filter(({ path }) => paths.has(path));
      // The user's uncommitted lines go first, or they could end up on the agent's side of a conflict.
      const { apart } = await uncommittedBelow(turn, committer, entrant, both, commit);
      const stripped = new Map(apart.map(({ path, after }) => [path, after]));
      const layer = {
        edits: [...apart, ...landed.map((edit) => ({ ...edit, before: stripped.get(edit.path) ?? edit.before }))],
        findAdded: async () => work.edits.filter(({ before }) => !before),
        labels: { ours: id, theirs: LANDED },
      };
      const { edits, layers } = await combine(store, git, root, [layer], { markers: true });
      const part = { root, edits, moves: [await headMove(git, from, owner.worktree, commit)] };
      const conflicts = layers.flatMap((each) => each.conflicts.map(toText));
      // Its set-up runs again for the new base, unless conflict markers would make that fail.
      const worktree = { ...measuredAs(owner, work), start: tree, head: commit, isSetUp: conflicts.length > 0 };
      store.keep(id, 'tree', tree);
      await rewrite(
        services,
        git,
        {
          kind: 'merge',
          id: agent.id,
          order: nextOrder(),
          parts: await storeParts(services, agent.id, [part]),
          events: [[id, { type: 'worktree.set', worktree, files: owner.changedFiles ?? [] }]],
        },
        [part],
      );
      return conflicts;
    }),
  );
}

export function repairPrompt(turn: Turn, id: string, why: string, conflicts: string[]): string {
  return [
    `Your changes could not land on ${branchName(queueOf(turn).target)}. ${why}`,
    'Your folder now has that branch as it is, with your changes on top and uncommitted. Read a file again before you edit it.',
    conflicts.length > 0 &&
      `These files conflict: ${listPaths(conflicts)}. Markers show your side as ${id}, and the branch's as ${LANDED}. Remove every marker. A file without any is binary or was deleted by one side: \`git diff HEAD\` shows how yours differs.`,
    'Make your task work together with what has landed, and take nothing of that back. Then answer, and your changes will be tried again.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

const launcherOf = ({ services, run, agent }: Turn): Launcher => ({
  services,
  run,
  node: agent,
  defaults: agent.history.options,
});

/** So that a worktree gets no conflict markers which nobody will resolve, as when the budget is spent. */
export const checkCanSendBack = (turn: Turn, id: string): Promise<void> =>
  turn.services.registry.use(id, (resume) => void checkLaunchNow(launcherOf(turn), { resume }));

/** Resolves when its turn has ended. Without a prompt, it goes on with a repair that was cut short. */
export async function sendBack(turn: Turn, id: string, prompt?: string): Promise<void> {
  const { services, agent } = turn;
  await services.registry.use(id, (resume) => {
    turn.signal.throwIfAborted();
    const member = launch(launcherOf(turn), { resume, prompt });
    const ended = turn.runMember(member);
    member.agent.announce({ type: 'snapshot', record: member.agent.record });
    if (prompt) agent.write({ type: 'queue.repairing', id });
    return ended;
  });
}
