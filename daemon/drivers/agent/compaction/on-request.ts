// Compaction that a person asks for.
import { deferred } from '../../../../shared/domain/deferred.ts';
import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { AgentEvent } from '../../../../shared/domain/events.ts';
import { killed } from '../../../../shared/domain/record.ts';
import { resolveModel } from '../../../config/models.ts';
import { ModelError, type OfferedTool } from '../../../gateway/contract.ts';
import type { Agent } from '../../../journal/agent.ts';
import type { Services, Setting } from '../../../runtime/services.ts';
import { Turn } from '../../../runtime/turn.ts';
import { compact } from './compact.ts';

const OVER = killed('user', 'The compaction is over.');

const asked = new WeakMap<Turn, ReturnType<typeof deferred<boolean>>>();

/** Lends a turn's means of asking the model to an agent at rest. It is in no books, so status and result stay. */
class Errand extends Turn {
  override get children(): Turn[] {
    return [];
  }
}

/** Before the agent's next step, or at once if it has ended. False if there was too little to summarize. */
export async function compactOnRequest(services: Services, setting: Setting, agent: Agent): Promise<boolean> {
  while (!services.closing.aborted) {
    const turn = services.turns.get(agent.id);
    const compacted = await (turn ? atNextStep(turn) : atRest(services, setting, agent));
    if (compacted !== null) return compacted;
  }
  throw new AgentdError('unavailable', 'The daemon is stopping. Try again in a moment.');
}

export async function compactIfAsked(turn: Turn, tools: readonly OfferedTool[]): Promise<void> {
  const request = asked.get(turn);
  if (!request) return;
  request.resolve(await compact(turn, 'asked', tools));
  asked.delete(turn);
}

/** Null if the turn ends first. */
function atNextStep(turn: Turn): Promise<boolean | null> {
  const request = asked.get(turn) ?? deferred<boolean>();
  asked.set(turn, request);
  return Promise.race([request.promise, Promise.allSettled([turn.done]).then(() => null)]);
}

/** Null if the history moves meanwhile, since the summary would no longer fit it. */
async function atRest(services: Services, setting: Setting, agent: Agent): Promise<boolean | null> {
  const model = resolveModel(setting.config, setting.env, agent.record.model);
  const errand = new Errand(services, setting, agent, model, async () => agent.record);
  const giveWay = ({ type }: AgentEvent) => ['turn.started', 'context.compacted'].includes(type) && errand.stop(OVER);
  agent.on('event', giveWay);
  try {
    return await compact(errand, 'asked');
  } catch (error) {
    if (errand.signal.reason === OVER) return null;
    if (errand.signal.aborted) throw new AgentdError('unavailable', errand.signal.reason.error);
    throw error instanceof ModelError ? new AgentdError('unavailable', error.message) : error;
  } finally {
    agent.off('event', giveWay);
    errand.stop(OVER);
  }
}
