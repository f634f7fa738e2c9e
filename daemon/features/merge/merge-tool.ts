import { existsSync } from 'node:fs';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { toolError } from '../../../shared/domain/message.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { optionsFor } from '../../runtime/launch.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { agentParent } from '../delegation/agent-parent.ts';
import { whyMayNotEdit } from './may-edit.ts';
import { mergeWorktrees } from './merge.ts';
import { listConflicts, reportOnMerge } from './report.ts';
import { worktreePath } from '../worktrees/worktrees.ts';

export const mergeChangesTool = defineDaemonTool({
  name: 'MergeChanges',
  description:
    'Brings the changes that a subagent, or a whole swarm, made in worktrees into your folder, uncommitted. If any file conflicts, nothing is changed.',
  parameters: z.object({
    id: z.string().trim().describe('An agent_id or a swarm_id'),
    markers: z
      .boolean()
      .default(false)
      .describe('Merge despite conflicts, leaving conflict markers for you to resolve'),
  }),
  concurrent: false,
  effect: 'edit',
  comesWith: ['Write', 'Edit'],

  offer(turn) {
    const parent = agentParent(turn);
    const mayGetOne = parent.types.some((type) => optionsFor(parent, { type }).worktree);
    const hasOne = (id: string) => existsSync(worktreePath(turn.services.home, id));
    return mayGetOne || [...turn.agent.history.tasks.keys()].some(hasOne) ? {} : null;
  },

  async run({ id, markers }, { turn, maxChars }) {
    if (!turn.agent.history.tasks.has(id)) {
      throw new AgentdError(
        'unknown',
        `You started no agent or swarm "${oneLine(id, 40)}". Copy the id from its result.`,
      );
    }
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
