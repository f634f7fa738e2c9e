import { existsSync } from 'node:fs';
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { toolError } from '../../../shared/domain/message.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import { runsLaterIn } from '../../config/runs-later.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import type { Policy } from '../../policy/policy.ts';
import { optionsFor } from '../../runtime/launch.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { listFiles } from '../../runtime/tasks.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';
import { agentParent } from '../delegation/agent-parent.ts';
import { mergeWorktrees } from './merge.ts';
import { worktreePath } from './worktrees.ts';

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
    const { merged, files, conflicts, kept, saved, skipped, warnings } = await mergeWorktrees(
      turn.services,
      gitOfTurn(turn),
      id,
      {
        markers,
        secrets: turn.run.secrets,
        check: (paths) => checkMayEdit(policyOf(turn), id, paths),
      },
    );
    const conflicting = cutMiddle(
      conflicts.map((conflict) => `${conflict.id}: ${listFiles(conflict.files)}`).join('\n'),
      maxChars / 2,
    );
    if (conflicting && !markers) {
      return toolError(
        `Nothing was merged, since these files conflict:\n${conflicting}\nCall it again with markers=true and resolve them, or merge other agents by their own ids.`,
      );
    }
    const lines = [
      merged.length === 0 ? 'There is nothing left to merge.' : `Merged. Changed files: ${listFiles(files) || 'none'}.`,
      conflicting && `Resolve the conflicts in:\n${conflicting}`,
      skipped.length > 0 &&
        `Not merged, since they did not complete: ${listFiles(skipped.map((each) => `${each.id} (${each.status})`))}. Resume them, or merge one by its own id.`,
      saved.length > 0 && `Files that git ignores were not merged, and are in: ${listFiles(saved)}.`,
      kept.length > 0 && `Not merged, since they are repositories of their own: ${listFiles(kept)}.`,
      cutMiddle(warnings.join('\n'), maxChars / 4),
    ];
    return { content: lines.filter(Boolean).join('\n') };
  },
});

/** Each path is judged as the parent's own edit. The person has approved this call, if the mode asks for every edit. */
async function checkMayEdit(own: Policy, id: string, paths: string[]): Promise<void> {
  const policy: Policy = own.mode === 'manual' ? { ...own, mode: 'auto' } : own;
  const places = policy.mode === 'yolo' ? [] : runsLaterIn(policy);
  for await (const path of yielding(paths)) {
    // A link in the place of `.claude` would bring what is guarded below that.
    const below = places.find((place) => place.toLowerCase().startsWith(`${path.toLowerCase()}/`));
    for (const each of below ? [path, below] : [path]) {
      const verdict = judgeFile(policy, each, 'edit');
      if ('refusal' in verdict)
        throw new AgentdError('refused', `Nothing was merged, since it would change ${path}. ${verdict.refusal}`);
      if (verdict.ask)
        throw new AgentdError(
          'refused',
          `Nothing was merged, since a change to ${path} needs approval. ${verdict.ask.why} Say in your answer that the user should read \`agentd diff ${id}\` and then run \`agentd merge ${id}\`.`,
        );
    }
  }
}
