import * as z from 'zod';
import { toolError } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { isUnattended } from '../../runtime/permissions.ts';
import { defineDaemonTool } from '../../runtime/tool.ts';

export const enterPlanModeTool = defineDaemonTool({
  name: 'EnterPlanMode',
  description:
    'Stops all changes until the user accepts a plan. Use it when they ask for a plan, or before a large change that could go several ways.',
  parameters: z.object({}),
  concurrent: false,
  effect: 'none',

  // With nobody to accept a plan, there would be no way out.
  offer: (turn) => (isUnattended(turn) ? null : {}),

  run(_args, { turn }) {
    turn.agent.setPlanMode(true);
    return { content: 'Plan mode is on.' };
  },
});

export const exitPlanModeTool = defineDaemonTool({
  name: 'ExitPlanMode',
  description: 'Shows the user your plan, and ends plan mode if they accept it.',
  parameters: z.object({ plan: z.string().min(1).max(100_000).describe('Markdown') }),
  concurrent: false,
  effect: 'none',

  offer: (turn) => (isUnattended(turn) && !turn.agent.record.planMode ? null : {}),

  async run({ plan }, { turn }) {
    const { agent } = turn;
    if (!agent.record.planMode) return toolError('You are not in plan mode. Go on with the work.');
    if (isUnattended(turn))
      return toolError('Nobody is there to accept a plan. Give the whole plan as your final answer.');
    const decision = await turn.ask(
      { kind: 'plan', detail: plan },
      'Accept this plan?',
      async () => !agent.record.planMode,
    );
    if (decision.verdict === 'denied') {
      const reason = decision.reason ? ` They said: ${unframed(decision.reason)}` : ' Ask what they want changed.';
      return toolError(`The user did not accept the plan, and plan mode goes on.${reason}`);
    }
    agent.setPlanMode(false);
    return { content: 'The user accepted the plan. Carry it out.' };
  },
});
