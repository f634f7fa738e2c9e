// The limits on spending: a tree's budget in tokens or in money, and the daemon's limit for the day.
import { formatDuration } from '../../shared/domain/duration.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { failed } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { formatCost } from '../../shared/view/numbers.ts';
import { isFree, isPriced, type Model, noPrice } from '../config/models.ts';
import type { Agent } from '../journal/agent.ts';
import type { AgentContext, Services, Turn } from './turn.ts';

/** Ten replies that cost 0.1 add up to slightly less than 1. */
const ROUNDING = 1e-9;

type Budget = Pick<TurnOptions, 'budgetTokens' | 'budgetCost'>;
type Context = Pick<AgentContext, 'services' | 'run'>;

/** A type's budget is for each of its agents, so it is not that of a swarm of them. */
function budgetOf({ record, history: { options, type } }: Agent): Budget {
  const { budgetTokens, budgetCost } = record.kind === 'agent' ? type : ({} as Budget);
  return { budgetTokens: options.budgetTokens ?? budgetTokens, budgetCost: options.budgetCost ?? budgetCost };
}

const turnsOver = ({ services }: Context, nodes: Agent[]): Turn[] =>
  nodes.flatMap(({ id }) => services.turns.get(id)?.lineage ?? []);

/** Whether any of `own` is a budget, or a running node among those above has one. */
export const isUnderBudget = (context: Context, own: Budget[], above: Agent[]): boolean =>
  [...own, ...turnsOver(context, above).map(({ agent }) => budgetOf(agent))].some(
    ({ budgetTokens, budgetCost }) => (budgetTokens ?? budgetCost) !== undefined,
  );

/** Throws if `model` may not be asked, by an agent that has `own` as its budget in money and is below these nodes. */
export function checkMaySpend(context: Context, model: Model, own: number | undefined, above: Agent[]): void {
  const unpriced = whyUnpriced(context, model, own !== undefined || turnsOver(context, above).some(hasCostBudget));
  if (unpriced) throw new AgentdError('config', unpriced);
  const dayIsOver = whyDayIsOver(context.services, model);
  if (dayIsOver) throw new AgentdError('refused', dayIsOver);
}

/** Stops whatever has reached a limit that this turn spends under. With `hasAnswered`, its own limits spare it. */
export function enforceBudgets(turn: Turn, hasAnswered = false): void {
  const { services, lineage } = turn;
  const model = turn.hasModel ? turn.model : undefined;
  if (turn.outcome) return;
  for (const each of hasAnswered ? lineage.slice(1) : lineage) {
    const overrun = overrunOf(each);
    if (overrun) each.stop(failed('budget', overrun));
  }
  const dayIsOver = whyDayIsOver(services, model);
  if (dayIsOver) {
    for (const each of services.turns.values())
      if (spendsMoney(each) && !(hasAnswered && each === turn)) each.stop(failed('budget', dayIsOver));
  }
  // It began with no limit over it. Since then the daily limit was set, or a swarm with a budget took it in.
  const unpriced = !hasAnswered && model && whyUnpriced(turn, model, lineage.some(hasCostBudget));
  if (unpriced) turn.stop(failed('budget', unpriced));
}

function overrunOf({ agent, spentBefore }: Turn): string | undefined {
  const { id, record } = agent;
  const { budgetTokens = Infinity, budgetCost = Infinity } = budgetOf(agent);
  const tokens = totalTokens(record.treeUsage) - spentBefore.tokens;
  const cost = (record.treeCost ?? 0) - spentBefore.cost;
  if (tokens >= budgetTokens) return `${id} and its subagents used ${tokens} tokens of a budget of ${budgetTokens}.`;
  if (!hasReached(cost, budgetCost)) return undefined;
  return `${id} and its subagents spent ${formatCost(cost)} of a budget of ${formatCost(budgetCost)}.`;
}

function whyDayIsOver({ dailyCost }: Services, model: Model | undefined): string | undefined {
  const { limit } = dailyCost;
  if (limit === undefined || (model && isFree(model)) || !hasReached(dailyCost.spent, limit)) return undefined;
  const spent = `Agents have spent ${formatCost(dailyCost.spent)} today, and limits.daily_cost is ${formatCost(limit)}.`;
  return `${spent} It resets at midnight, in ${formatDuration(dailyCost.msUntilReset)}. To go on sooner, raise it in config.toml.`;
}

function whyUnpriced({ services, run }: Context, model: Model, hasBudget: boolean): string | undefined {
  if (isPriced(model)) return undefined;
  if (hasBudget) return noPrice(run.config, model, 'a budget in money');
  return services.dailyCost.limit === undefined ? undefined : noPrice(run.config, model, 'limits.daily_cost');
}

const hasReached = (cost: number, limit: number): boolean => cost >= limit * (1 - ROUNDING);
const hasCostBudget = ({ agent }: Turn): boolean => budgetOf(agent).budgetCost !== undefined;
const spendsMoney = (turn: Turn): boolean =>
  turn.hasModel ? !isFree(turn.model) : turn.agent.history.type.external !== undefined;
