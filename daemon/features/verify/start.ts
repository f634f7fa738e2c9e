// The start from which protected files must not differ.
import type { ProtectedStart } from '../../../shared/domain/check.ts';
import { foldersFromRepositoryRoot, resolved } from '../../../shared/node/paths.ts';
import type { Agent } from '../../journal/agent.ts';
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
  const { forkOf, cwd } = agent.record;
  const original = forkOf && agent.history.turn.number === 1 ? forkOf : agent.id;
  const earlier = await services.registry.use(original, ({ history }) => history.protectedStart).catch(() => {});
  const worktree = ownWorktreeOf(turn);
  if (worktree?.start) {
    // The worktree was made from files that an earlier turn may have edited.
    if (earlier?.root === worktree.origin) hold(turn, agent, earlier);
    else if (agent.history.protectedStart) agent.write({ type: 'protect.set' });
    const { root, start: tree, submodules, supplied, createdAt: at } = worktree;
    return { root, tree, isRepository: true, submodules, supplied, at };
  }

  const swarm = swarmOf(turn)?.agent;
  return services.store.use(async () => {
    const unsettled = () =>
      [earlier, swarm?.history.protectedStart].find((each) => each && `${resolved(cwd)}/`.startsWith(`${each.root}/`));
    const found = unsettled() ?? (await startNow(turn));
    // Another member may have begun meanwhile.
    const start = unsettled() ?? found;
    hold(turn, agent, start);
    if (swarm && !swarm.history.protectedStart) hold(turn, swarm, start);
    return start;
  });
}

function hold({ services }: Turn, node: Agent, start: ProtectedStart): void {
  for (const tree of [start.tree, start.supplied]) if (tree) services.store.keep(node.id, 'tree', tree);
  node.write({ type: 'protect.set', start });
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
