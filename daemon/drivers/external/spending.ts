// What an external agent says that it has spent. agentd sees none of its requests.
import { at, countAt, type JsonObject } from '../../../shared/domain/json.ts';
import { NO_USAGE, totalTokens, type Usage } from '../../../shared/domain/usage.ts';
import { enforceBudgets } from '../../runtime/budget.ts';
import { chargeAncestors } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';

/** Each charge is a line in the journal. */
const CHARGE_EVERY_MS = 1000;

export class Spending {
  readonly #turn: Turn;
  /** The session's cost so far. */
  #total = 0;
  #uncharged = 0;
  #chargedAt = -Infinity;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** The session is one that has been loaded. */
  goOn(): void {
    this.#total = this.#turn.agent.record.cost ?? 0;
  }

  /** Takes a `usage_update`. */
  note(update: JsonObject): void {
    const amount = at(update, 'cost.currency') === 'USD' && at(update, 'cost.amount');
    if (typeof amount !== 'number' || !(amount > 0 && amount < Infinity) || amount === this.#total) return;
    // Some count from nothing again in a new process.
    this.#uncharged += amount > this.#total ? amount - this.#total : amount;
    this.#total = amount;
    if (performance.now() - this.#chargedAt > CHARGE_EVERY_MS) this.#charge(NO_USAGE, false);
  }

  /** Takes the `usage` of an answer to a prompt. */
  record(reported: unknown): void {
    const count = (name: string) => countAt(reported, [`${name}Tokens`]) ?? 0;
    const [cached, output] = [count('cachedRead'), count('output')];
    // They differ in whether `input` has the cached tokens, but the total always has.
    const usage = { input: Math.max(count('input'), cached, count('total') - output), output, cached };
    if (totalTokens(usage) + this.#uncharged > 0) this.#charge(usage, true);
  }

  #charge(usage: Usage, hasAnswered: boolean): void {
    const [turn, cost] = [this.#turn, this.#uncharged || null];
    [this.#uncharged, this.#chargedAt] = [0, performance.now()];
    turn.agent.write({ type: 'spend.own', spend: { usage, cost } });
    turn.services.dailyCost.add(cost);
    chargeAncestors(turn, { usage, cost });
    enforceBudgets(turn, hasAnswered);
  }
}
