import { AgentdError } from '../../../../shared/domain/errors.ts';
import { branchName } from '../../../../shared/domain/merge-queue.ts';
import type { Checkout } from '../../../../shared/domain/workspace.ts';
import { isInside, resolved } from '../../../../shared/node/paths.ts';
import type { RunOptions } from '../../../../shared/protocol/api.ts';
import type { Agent } from '../../../journal/agent.ts';
import { findCheckout } from '../../../machine/git/checkout.ts';
import type { Git } from '../../../machine/git/run.ts';
import { type FirstTurn, type Launcher, typeWithoutModel } from '../../../runtime/launch.ts';
import type { Services } from '../../../runtime/turn.ts';
import { hasWorktree } from '../../worktrees/worktrees.ts';
import { chooseOwners, originOf, worktreesUnder } from '../merge.ts';
import { chooseTarget } from './branch.ts';

const OPTIONS: (keyof RunOptions)[] = [
  'mode',
  'allow',
  'deny',
  'onAsk',
  'timeoutMs',
  'budgetTokens',
  'budgetCost',
  'concurrency',
  'detached',
];

export function checkQueueOptions(options: RunOptions): void {
  const [stray] =
    Object.entries(options).find(([name, value]) => value !== undefined && !OPTIONS.includes(name as never)) ?? [];
  if (stray)
    throw new AgentdError(
      'usage',
      `A merge does not take the option "${stray}" here. Leave it out. For another check or branch, start a new merge.`,
    );
}

export interface QueueRequest {
  id: string;
  /** For a step of the workflow `id`: the only ones to land. */
  agents?: string[];
  verify?: string;
  branch?: string;
  repair: number;
}

/** Refuses, before anything is started, what could not land. `parent` is the node that asks, if no person does. */
export async function planQueue(
  services: Services,
  git: Git,
  { id, agents, verify, branch, repair }: QueueRequest,
  parent?: Agent,
): Promise<FirstTurn & { options: Launcher['defaults'] }> {
  const { owners } = await chooseOwners(services, id, agents ?? (await worktreesUnder(services, id)));
  return services.registry.use(id, async (source) => {
    const outer = agents && hasWorktree(source.record) ? source : worktreeAbove(source);
    if (outer && !parent)
      throw new AgentdError(
        'usage',
        `${id} merges into the worktree of ${outer.id}, which has not landed itself. Merge it without --commit, and then merge ${outer.id}.`,
      );
    const { cwd, mode, allow = [], deny = [], budgetTokens, budgetCost, concurrency } = source.history.options;
    const { rules } = source.history;
    const into = outer?.record.worktree ?? (await findCheckout(git, originOf(owners) ?? cwd));
    const target = await chooseTarget(git, into, branch);
    const origin = outer?.record.worktree?.origin ?? into.root;
    return {
      type: typeWithoutModel('merge'),
      prompt: `Land ${id} on ${branchName(target)}`,
      queue: {
        source: id,
        agents,
        target,
        repair,
        verify,
      },
      // The check needs what the agents' commands needed, and repairs may spend what the agents might.
      options: {
        cwd: isInside(origin, resolved(cwd)) ? cwd : origin,
        mode,
        allow: [...allow, ...rules.allow],
        deny: [...deny, ...rules.deny],
        budgetTokens,
        budgetCost,
        concurrency,
        worktree: true,
        isolation: 'process',
      },
    };
  });
}

const worktreeAbove = ({ lineage }: Agent): Agent | undefined =>
  lineage.slice(1).find(({ record }) => hasWorktree(record));

/** Where a queue's commits go: into its parent's worktree, or else the user's checkout. */
export const destinationOf = async (git: Git, queue: Agent): Promise<Checkout> =>
  worktreeAbove(queue)?.record.worktree ?? findCheckout(git, queue.history.options.cwd);
