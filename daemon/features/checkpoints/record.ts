// Writes what has changed to the journals.
import type { ChangeSet, Moment } from '../../../shared/domain/changes.ts';
import { MAX_CHANGED_FILES } from '../../../shared/domain/workspace.ts';
import type { Agent } from '../../journal/agent.ts';
import { type Delta, filesOf, filesUnder } from '../../machine/checkpoints/edits.ts';
import type { Author } from '../../machine/checkpoints/unfinished.ts';
import type { Services } from '../../runtime/turn.ts';

const FILES_NAMED = 10;

let lastOrder = 0;

export const nextOrder = (): number => (lastOrder = Math.max(lastOrder + 1, Date.now() * 1000));

/** Where an agent and its running ancestors are now. */
export const momentsOf = (agent: Agent): Record<string, Moment> =>
  Object.fromEntries(
    agent.runningLineage.map(({ id, history, record }) => [id, { turn: history.turn.number, step: record.steps }]),
  );

export const isEmpty = ({ edits, moves }: Delta): boolean => edits.length + moves.length === 0;

/** Stores a delta for these nodes, and describes it. */
export async function changeSetOf({ store }: Services, ids: string[], root: string, delta: Delta) {
  const stored = await store.perform('putDelta', delta);
  for (const id of ids) store.keep(id, 'delta', stored);
  const files = filesOf(delta.edits);
  return { order: nextOrder(), root, delta: stored, count: files.length, files: files.slice(0, FILES_NAMED) };
}

/** With several authors, any of them may have made the changes. */
export async function recordChanges(
  services: Services,
  authors: Author[],
  root: string,
  delta: Delta,
  { isUnsure }: Pick<ChangeSet, 'isUnsure'> = {},
): Promise<void> {
  if (isEmpty(delta)) return;
  const ids = authors.map(({ id }) => id);
  const set = {
    ...(await changeSetOf(services, ids, root, delta)),
    suspects: ids.length > 1 ? ids : undefined,
    isUnsure,
  };
  const paths = filesUnder(root, delta.edits);
  for (const { id, moments } of authors.filter(({ id }) => services.registry.index.has(id))) {
    await services.registry.use(id, (agent) => {
      agent.write({ type: 'changes.recorded', set: { ...set, moments } });
      // A worktree's owner lists its changes when its turn ends, and they go no further until they are merged.
      const owner = agent.lineage.findIndex(({ record }) => record.worktree?.root === root);
      for (const node of owner < 0 ? agent.lineage : agent.lineage.slice(0, owner)) listChangedFiles(node, paths);
    });
  }
}

export function listChangedFiles(node: Agent, paths: string[]): void {
  const listed = new Set(node.record.changedFiles);
  for (const path of paths) {
    if (listed.size >= MAX_CHANGED_FILES) return;
    if (!listed.has(path)) node.write({ type: 'file.changed', path });
    listed.add(path);
  }
}
