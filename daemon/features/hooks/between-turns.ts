// The hooks that run outside a turn. Only the log hears what they say.
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ModelContext } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';
import { HooksInForce } from './in-force.ts';
import { compactionFields } from './input.ts';
import { hooksOn } from './match.ts';
import { runHooks } from './run.ts';

export async function runCompactionHooks(context: ModelContext): Promise<void> {
  const { services, agent } = context;
  const inForce = await HooksInForce.of(context);
  const hooks = inForce.take(hooksOn(inForce.all, 'PreCompact', { ours: ['manual'] }));
  for (const { forPerson, halt } of await runHooks(context, hooks, compactionFields(agent, 'manual'))) {
    if (forPerson) services.log.warn({ id: agent.id }, forPerson);
    if (halt) throw new AgentdError('unavailable', `A PreCompact hook stopped it: ${halt}`);
  }
}

export async function runSessionEndHooks(turn: Turn, inForce: HooksInForce): Promise<void> {
  const { agent, outcome, services } = turn;
  if (!agent.isRoot || !outcome) return;
  const reason = outcome.status === 'completed' ? 'completed' : outcome.reason;
  const fields = { reason, status: outcome.status, result: agent.record.result };
  const hooks = inForce.take(hooksOn(inForce.all, 'SessionEnd', { ours: [reason], claudes: ['other'] }));
  for (const { forPerson } of await runHooks(turn, hooks, fields))
    if (forPerson) services.log.warn({ id: agent.id }, forPerson);
}
