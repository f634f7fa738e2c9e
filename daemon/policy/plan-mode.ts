import type { Agent } from '../journal/agent.ts';

/** Entering twice, or leaving twice, changes nothing. */
export function setPlanMode(agent: Agent, on: boolean): void {
  if (agent.record.planMode !== on) agent.write({ type: on ? 'plan_mode.enter' : 'plan_mode.exit' });
}
