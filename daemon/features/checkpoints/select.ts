// Which change sets an id stands for.
import { existsSync } from 'node:fs';
import type { ChangeSet, Selection } from '../../../shared/domain/changes.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { counted } from '../../../shared/view/numbers.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';

export interface OwnedSet extends ChangeSet {
  owner: string;
  /** False for what was changed in a worktree that has since been removed. */
  isInPlace: boolean;
}

export interface Selected {
  /** The node and its descendants. */
  family: AgentRecord[];
  /** Those that have not been undone, oldest first. A set that several of the family share is there once. */
  sets: OwnedSet[];
}

export async function selectChanges(registry: Registry, id: string, { turn, step }: Selection): Promise<Selected> {
  const top = await registry.use(id, (node) => (checkSelection(node, { turn, step }), node.record));
  // A swarm may have continued agents, whose earlier work is not its own.
  const since = Date.parse(top.createdAt) * 1000;
  const isSelected = ({ moments: { [id]: moment }, order }: ChangeSet) =>
    order >= since &&
    // Of the agents that a merge queue has landed, only the landings are its own.
    (!top.queue || moment !== undefined) &&
    (turn === undefined || moment?.turn === turn) &&
    (step === undefined || moment?.step === step);

  const family = new Map([[id, top]]);
  const sets = new Map<number, OwnedSet>();
  for await (const owner of yielding(family.keys())) {
    await registry.use(owner, async (node) => {
      const undone = new Set([...node.history.undos.values()].flatMap((undo) => undo.sets));
      for (const set of node.history.changes.values())
        if (isSelected(set) && !undone.has(set.order))
          sets.set(set.order, { ...set, owner, isInPlace: isInPlace(node, set) });
      for (const child of node.childIds) if (registry.index.has(child)) family.set(child, await registry.record(child));
    });
  }
  return { family: [...family.values()], sets: [...sets.values()].sort((a, b) => a.order - b.order) };
}

/** A resumed agent gets a new worktree at the same path. */
function isInPlace(node: Agent, { root, order }: ChangeSet): boolean {
  const worktree = node.lineage.find(({ record }) => record.worktree?.root === root)?.record.worktree;
  return !worktree || (isKept(worktree) && order >= Date.parse(worktree.createdAt) * 1000 && existsSync(root));
}

function checkSelection({ id, record, history }: Agent, { turn, step }: Selection): void {
  const problem =
    (turn !== undefined &&
      step !== undefined &&
      'Give a turn or a step, not both: steps are counted over all turns.') ||
    (turn !== undefined && turn > history.turn.number && `${id} has had ${counted(history.turn.number, 'turn')}.`) ||
    (step !== undefined &&
      record.kind !== 'agent' &&
      `A ${record.kind} has no steps. Give the id of one of its members.`) ||
    (step !== undefined && step > record.steps && `${id} has taken ${counted(record.steps, 'step')}.`);
  if (problem) throw new AgentdError('usage', `${problem} \`agentd logs ${id}\` shows what each step changed.`);
}
