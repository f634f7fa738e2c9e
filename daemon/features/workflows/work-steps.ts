// The steps that deal with what agents have changed.
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { RUN_FOLDER } from '../../../shared/domain/workflow.ts';
import type { MergeResult } from '../../../shared/domain/workspace.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { counted } from '../../../shared/view/numbers.ts';
import type { Agent } from '../../journal/agent.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import { launch, type LaunchSpec } from '../../runtime/launch.ts';
import { permitCommand } from '../../runtime/own-command.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { maskerOf } from '../../runtime/secrets.ts';
import { maskedText } from '../../runtime/tool.ts';
import { gitOfTurn, workspaceOf } from '../../runtime/workspace.ts';
import { listPaths } from '../checkpoints/plan.ts';
import { whyMayNotCommit } from '../merge/may-edit.ts';
import { mergeChangesTool } from '../merge/merge-tool.ts';
import { resultOf } from '../merge/queue/result.ts';
import { planQueue } from '../merge/queue/start.ts';
import { diffOf } from '../worktrees/patches.ts';
import { hasWorktree } from '../worktrees/worktrees.ts';
import {
  checkMayRunCommands,
  freeId,
  isInBackground,
  launcherOf,
  permitAs,
  type StepContext,
  type StepResult,
  type StepRunner,
  withOwnerOf,
} from './step.ts';

const MAX_PATCH_BYTES = 4 * 2 ** 20;

export interface Merged {
  /** The merge queue's. Null if there was nothing to land. */
  id: string | null;
  ok: boolean;
  error: string | null;
  landed: MergeResult['commits'];
  left: { id: string; reason: string }[];
}

export const NOTHING_TO_LAND: Merged = { id: null, ok: true, error: null, landed: [], left: [] };

export const mergeStep: StepRunner<'merge'> = async (context) => {
  const { turn, request, earlier } = context;
  const { services, agent } = turn;
  if (earlier?.id && services.registry.index.has(earlier.id))
    return services.registry.use(earlier.id, (resume) =>
      resume.record.status === 'completed' ? endOf(resume) : runQueue(context, { resume }, resume.id),
    );

  const owners = new Set<string>();
  for await (const work of yielding(request.works))
    await withOwnerOf(turn, work, (owner) => owner && hasWorktree(owner.record) && owners.add(owner.id));
  if (owners.size === 0)
    return { status: 'completed', value: NOTHING_TO_LAND, places: request.works.map(({ id }) => id) };
  const { verify = agent.history.options.verify?.command, branch, repair = 0, phase } = request;
  const asked = { id: agent.id, agents: [...owners], verify, branch, repair };
  const identity = { id: freeId(turn, 'merge'), phase };
  const spec = await planQueue(services, gitOfTurn(turn), asked, agent);
  return runQueue(context, { ...spec, description: request.label, identity }, identity.id);
};

async function runQueue(context: StepContext<'merge'>, spec: LaunchSpec, id: string): Promise<StepResult> {
  const { turn, request } = context;
  const objection = turn.agent.history.type.tools.includes('Edit')
    ? await whyMayNotCommit(policyOf(turn))
    : 'The agent that started it cannot edit files.';
  if (objection) throw new AgentdError('refused', `merge(): this run may not commit. ${objection}`);
  const { agents = [], target, verify } = ('resume' in spec ? spec.resume.record.queue : spec.queue) ?? {};
  const args = { id: listPaths(agents), commit: true, branch: target, verify };
  await permitAs(turn, mergeChangesTool, args, `Land the changes of ${counted(agents.length, 'agent')}`);
  if (request.verify) {
    checkMayRunCommands(turn);
    await permitCommand(turn, { script: request.verify, isUsers: false });
  }
  await turn.mayProceed();
  context.begin({ id });
  // The run's budget is over the queue already, and may be raised later.
  const options = { ...spec.options, mode: turn.agent.record.mode, budgetTokens: undefined, budgetCost: undefined };
  const queue = launch(launcherOf(turn), { ...spec, options, background: isInBackground(turn) });
  await turn.runMember(queue);
  return endOf(queue.agent);
}

function endOf(queue: Agent): StepResult {
  const { commits, conflicts, rejected, skipped } = resultOf(queue);
  const { id, status, error } = queue.record;
  const left = [
    ...conflicts.map(({ id, files, reason }) => ({ id, reason: reason ?? `It conflicts in ${listPaths(files)}.` })),
    ...rejected.map(({ id, reason }) => ({ id, reason })),
    ...skipped.map(({ id, status }) => ({ id, reason: `It was not tried (${status}).` })),
  ];
  const value: Merged = { id, ok: status === 'completed', error, landed: commits, left };
  const footprint = { places: queue.record.queue?.agents, changed: commits.length > 0 ? RUN_FOLDER : undefined };
  return { value, ...footprint, ...(value.ok ? { status: 'completed' } : { status: 'failed', error: error ?? '' }) };
}

export const diffStep: StepRunner<'diff'> = async ({ turn, request, begin }) => {
  begin();
  const id = await withOwnerOf(turn, request.work, (owner) => owner?.id ?? '');
  const { patches } = await diffOf(turn.services, gitOfTurn(turn), id, {});
  const [policy, masker] = [policyOf(turn), await maskerOf(turn)];
  let value = '';
  for (const { path, files } of patches) {
    for (const file of files) {
      const verdict = judgeFile(policy, join(workspaceOf(turn), file.path), 'read');
      if ('refusal' in verdict)
        throw new AgentdError('refused', `diff(): it would show ${file.path}. ${verdict.refusal}`);
    }
    if (value.length + (await stat(path)).size > MAX_PATCH_BYTES)
      throw new AgentdError('usage', `diff(): the patch of ${id} is over 4 MiB. Have an agent look in its worktree.`);
    value += (await maskedText(await readFile(path), masker)).toString();
  }
  return { status: 'completed', value, places: [id] };
};

export const discardStep: StepRunner<'discard'> = async ({ turn, request, begin }) => {
  await withOwnerOf(turn, request.work, (owner) => begin({ id: owner?.id }));
  return { status: 'completed', value: null };
};
