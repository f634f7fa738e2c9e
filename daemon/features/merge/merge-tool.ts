import { existsSync } from 'node:fs';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { MAX_REPAIRS } from '../../../shared/domain/merge-queue.ts';
import { toolError } from '../../../shared/domain/message.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { ReportingResult } from '../../journal/history.ts';
import { launch, optionsFor } from '../../runtime/launch.ts';
import { permitCommand } from '../../runtime/own-command.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { type Call, defineDaemonTool, isWhitelisted, unavailable } from '../../runtime/tool.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { agentParent } from '../delegation/agent-parent.ts';
import { whyMayNotCommit, whyMayNotEdit } from './may-edit.ts';
import { mergeWorktrees } from './merge.ts';
import { planQueue, type QueueRequest } from './queue/start.ts';
import { listConflicts, reportOnMerge } from './report.ts';
import { worktreePath } from '../worktrees/worktrees.ts';

export const mergeChangesTool = defineDaemonTool({
  name: 'MergeChanges',
  description:
    'Brings the changes that a subagent, or a whole swarm, made in worktrees into your folder, uncommitted. If any file conflicts, nothing is changed. With commit, each lands as a commit instead, and only those that conflict or fail verify are left out.',
  parameters: z.object({
    id: z.string().trim().describe('An agent_id or a swarm_id'),
    markers: z
      .boolean()
      .default(false)
      .describe('Merge despite conflicts, leaving conflict markers for you to resolve'),
    commit: z.boolean().default(false),
    verify: z.string().trim().optional().describe('With commit: a command that the combined result must pass'),
    branch: z
      .string()
      .trim()
      .max(1000)
      .optional()
      .describe('With commit: land on this branch, and leave your folder alone'),
    repair: z
      .int()
      .min(0)
      .max(MAX_REPAIRS)
      .default(0)
      .describe('With commit: how often one that fails goes back to its agent'),
  }),
  concurrent: false,
  effect: 'edit',
  comesWith: ['Write', 'Edit'],

  offer(turn) {
    const parent = agentParent(turn);
    const mayGetOne = parent.types.some((type) => optionsFor(parent, { type }).worktree);
    const hasOne = (id: string) => existsSync(worktreePath(turn.services.home, id));
    return mayGetOne || [...turn.agent.history.tasks.keys()].some(hasOne)
      ? { without: unavailable({ verify: isWhitelisted(turn, 'Bash') }) }
      : null;
  },

  async run({ id, markers, commit, verify, branch, repair }, call) {
    const { turn, maxChars } = call;
    if (!turn.agent.history.tasks.has(id)) {
      throw new AgentdError(
        'unknown',
        `You started no agent or swarm "${oneLine(id, 40)}". Copy the id from its result.`,
      );
    }
    if (commit ? markers : verify || branch || repair)
      return toolError(
        'Nothing was merged. verify, branch and repair need commit=true, and markers needs commit=false.',
      );
    if (commit) return commitChanges(call, { id, verify: verify || undefined, branch: branch || undefined, repair });

    async function check(paths: string[]): Promise<void> {
      const why = await whyMayNotEdit(policyOf(turn), id, paths);
      if (why) throw new AgentdError('refused', `Nothing was merged. ${why}`);
    }
    const { secrets } = turn.run;
    const result = await mergeWorktrees(turn.services, gitOfTurn(turn), id, { markers, secrets, check });
    if (result.conflicts.length === 0 || markers) return { content: reportOnMerge(result, maxChars) };
    return toolError(
      `Nothing was merged, since these files conflict:\n${listConflicts(result, maxChars / 2)}\nCall it again with markers=true and resolve them, or merge other agents by their own ids.`,
    );
  },
});

async function commitChanges(call: Call, request: QueueRequest): Promise<ReportingResult> {
  const { turn } = call;
  const objection = await whyMayNotCommit(policyOf(turn));
  if (objection) return toolError(`Nothing was merged, since you may not commit. ${objection} Leave out commit.`);
  if (request.verify) {
    if (!isWhitelisted(turn, 'Bash'))
      return toolError('Nothing was merged. You cannot run commands: leave out verify.');
    await permitCommand(turn, { script: request.verify, isUsers: false });
  }

  const parent = agentParent(turn, call);
  const spec = await planQueue(turn.services, gitOfTurn(turn), request, turn.agent);
  return parent.resultFor(
    launch(parent, { ...spec, options: { ...spec.options, mode: turn.agent.record.mode } }),
    false,
  );
}
