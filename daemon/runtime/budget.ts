import type { Spend } from '../../shared/domain/events.ts';
import { failed } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Turn } from './turn.ts';

export function chargeAncestors(turn: Turn, spend: Spend): void {
  for (const ancestor of turn.agent.lineage.slice(1)) ancestor.write({ type: 'spend.descendant', spend });
}

/** Stops each of these turns, with its tree, if it has used up its budget. */
export function enforceBudgets(turns: Turn[]): void {
  for (const turn of turns) {
    const { budgetTokens } = turn.agent.history.options;
    const used = totalTokens(turn.agent.record.treeUsage) - turn.tokensBefore;
    if (budgetTokens !== undefined && used >= budgetTokens) {
      turn.stop(
        failed('budget', `${turn.agent.id} and its subagents used ${used} tokens of a budget of ${budgetTokens}.`),
      );
    }
  }
}
