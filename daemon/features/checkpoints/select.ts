// Which change sets an id stands for.
import { existsSync } from 'node:fs';
import type { ChangeSet, Selection } from '../../../shared/domain/changes.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { counted } from '../../../shared/view/numbers.ts';
import type { Agent } from '../../journal/agent.ts';
import { withOriginals } from '../../journal/past.ts';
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

export async function selectChanges(registry: Registry, id: string, selection: Selection): Promise<Selected> {
  const selected = await selectOwn(registry, id, selection);
  const [own, ...originals] = selection.withOriginals ? await withOriginals(registry, id) : [];
  let fork = own;
  // A fork's worktree begins as a copy, which undoing the original's changes would not touch.
  for (const original of originals) {
    if (!fork || fork.worktree) break;
    const forkedAt = microseconds(fork.createdAt);
    const { family, sets } = await selectOwn(registry, original.id, { since: selection.since });
    const inherited = sets.filter(({ order }) => order < forkedAt);
    if (inherited.length > 0) selected.family.push(...family);
    selected.sets = [...inherited, ...selected.sets];
    fork = original;
  }
  return selected;
}

const microseconds = (time: string): number => Date.parse(time) * 1000;

async function selectOwn(registry: Registry, id: string, { turn, step, since: from }: Selection): Promise<Selected> {
  const top = await registry.use(id, (node) => (checkSelection(node, { turn, step }), node.record));
  // A swarm may have continued agents, whose earlier work is not its own.
  const since = Math.max(microseconds(top.createdAt), from ? microseconds(from) : 0);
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
  return !worktree || (isKept(worktree) && order >= microseconds(worktree.createdAt) && existsSync(root));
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
