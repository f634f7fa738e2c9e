// What the reader of a workflow's result is told beside it.
import { attributes, unframed } from '../../../shared/domain/notes.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import type { StepKind } from '../../../shared/domain/workflow.ts';
import { resultPath, scriptPath } from '../../../shared/node/home.ts';
import { counted } from '../../../shared/view/numbers.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';
import { failuresIn } from '../../journal/steps.ts';
import { howToMerge, listFiles, roomForResult } from '../../runtime/tasks.ts';
import type { Reader, Turn } from '../../runtime/turn.ts';
import { contributorsOf, hasWorktree } from '../worktrees/worktrees.ts';

/** The ids of the nodes of those that are still the run's concern. */
export function failedSteps({ history: { steps } }: Agent, ...kinds: StepKind[]): string[] {
  if (!steps) return [];
  return failuresIn(steps).flatMap(([key, { kind, id }]) =>
    id && kinds.includes(kind) && !steps.unused.has(key) ? id : [],
  );
}

/** A script may take a failed agent's null for an answer. A command's exit code is plain to it. */
export async function noteOnEnd({ agent, services: { registry }, notes, outcome }: Turn): Promise<void> {
  const ids = failedSteps(agent, 'agent', 'merge');
  const commands = failedSteps(agent, 'sh').length > 0 ? ', not counting commands' : '';
  const retry = agent.isRoot ? ` \`agentd resume ${agent.id} --retry\` tries failed steps again.` : '';
  if (ids.length > 0) notes.add(`${counted(ids.length, 'step')} failed${commands}: ${listFiles(ids)}.${retry}`);
  for (const { kind, id = '' } of agent.history.steps?.byKey.values() ?? []) {
    if (kind !== 'merge' || !registry.index.has(id)) continue;
    if (await registry.use(id, ({ history }) => [...history.undos.values()].some((undo) => undo.id === id)))
      notes.add(`What ${id} landed has been undone since. \`agentd redo ${id}\` brings it back.`);
  }
  if (outcome?.status === 'failed' && outcome.reason === 'budget')
    notes.add("A workflow's budget is over all of its turns. To go on, resume it with a higher one.");
}

export async function reportOnWorkflow(registry: Registry, { id, record }: Agent, reader: Reader): Promise<string> {
  const { status, reason, result, error, notes, dir } = record;
  const unmerged = (await contributorsOf(registry, id)).filter(hasWorktree).map((each) => each.id);
  const lines = [
    `<agent_result ${attributes({ workflow_id: id, status, reason })}>`,
    cutMiddle(unframed(result ?? error ?? '(nothing)'), roomForResult(reader), resultPath(dir)),
    '</agent_result>',
    cutMiddle(unframed(notes.join('\n')), roomForResult(reader) / 4),
    unmerged.length > 0 &&
      `These have changes in worktrees, not in your folder: ${listFiles(unmerged)}. To bring in those of all that completed, ${howToMerge(id, reader)}.`,
    reason === 'user' &&
      'The user killed this workflow on purpose. Do not restart it or redo its work unless they ask.',
    status === 'failed' &&
      `Its finished steps are kept. To go on, call Workflow with resume="${id}", and with a corrected script if need be. It ran ${scriptPath(dir)}.`,
  ];
  return lines.filter(Boolean).join('\n');
}
