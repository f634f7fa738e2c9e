// The start from which protected files must not differ.
import type { ProtectedStart } from '../../../shared/domain/check.ts';
import { foldersFromRepositoryRoot, resolved } from '../../../shared/node/paths.ts';
import { findCheckout } from '../../machine/git/checkout.ts';
import { findSubmodules } from '../../machine/git/submodules.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn, workspaceOf } from '../../runtime/workspace.ts';
import { filesNow, ownWorktreeOf } from './files.ts';

/**
 * A worktree's start, or else what an earlier turn left unsettled, or else the files as they are now. A swarm holds one
 * for its members too, or a later member would begin with the tests that an earlier one has edited.
 */
export async function startOf(turn: Turn): Promise<ProtectedStart> {
  const { services, agent } = turn;
  const worktree = ownWorktreeOf(turn);
  if (worktree?.start) {
    const { root, start: tree, submodules, supplied, createdAt: at } = worktree;
    return { root, tree, isRepository: true, submodules, supplied, at };
  }

  const { forkOf, cwd } = agent.record;
  const original = forkOf && agent.history.turn.number === 1 ? forkOf : agent.id;
  const swarm = swarmOf(turn)?.agent;
  return services.store.use(async () => {
    const earlier = await services.registry.use(original, ({ history }) => history.protectedStart).catch(() => {});
    const unsettled = () =>
      [earlier, swarm?.history.protectedStart].find((each) => each && `${resolved(cwd)}/`.startsWith(`${each.root}/`));
    const found = unsettled() ?? (await startNow(turn));
    // Another member may have begun meanwhile.
    const start = unsettled() ?? found;
    for (const holder of swarm && !swarm.history.protectedStart ? [agent, swarm] : [agent]) {
      for (const tree of [start.tree, start.supplied]) if (tree) services.store.keep(holder.id, 'tree', tree);
      holder.write({ type: 'protect.set', start });
    }
    return start;
  });
}

/** Call it when no protected file differs. */
export function forgetStart(turn: Turn): void {
  turn.agent.write({ type: 'protect.set' });
  const swarm = swarmOf(turn);
  if (swarm && ![...swarm.members].some(({ agent }) => agent.history.protectedStart))
    swarm.agent.write({ type: 'protect.set' });
}

const swarmOf = ({ swarms }: Turn): Turn | undefined => [...swarms].find(({ agent }) => agent.record.kind === 'swarm');

async function startNow(turn: Turn): Promise<ProtectedStart> {
  const root = resolved(workspaceOf(turn));
  const place = { root, isRepository: foldersFromRepositoryRoot(root)?.[0] === root };
  const git = gitOfTurn(turn);
  const submodules = place.isRepository ? await findSubmodules(git, await findCheckout(git, root)) : [];
  const { tree, whole } = await filesNow(turn, { ...place, submodules });
  return {
    ...place,
    tree,
    ...(submodules.length > 0 && { submodules, supplied: whole }),
    at: new Date().toISOString(),
  };
}
