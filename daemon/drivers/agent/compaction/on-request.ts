// Compaction that a person asks for.
import { deferred } from '../../../../shared/domain/async.ts';
import { AgentdError } from '../../../../shared/domain/errors.ts';
import type { AgentEvent } from '../../../../shared/domain/events.ts';
import { checkBuild } from '../../../../shared/node/build.ts';
import { resolveModel } from '../../../config/models.ts';
import { ModelError, type OfferedTool } from '../../../gateway/contract.ts';
import type { Agent } from '../../../journal/agent.ts';
import { checkMaySpend } from '../../../runtime/budget.ts';
import { daemonIsStopping } from '../../../runtime/launch.ts';
import { type ModelContext, sendRequest } from '../../../runtime/model.ts';
import type { AgentContext, Turn } from '../../../runtime/turn.ts';
import { compact, compactionIn } from './compact.ts';
import type { Compaction } from './summarize.ts';

/** Of running agents, which do it before their next step. */
const requested = new WeakMap<Agent, ReturnType<typeof deferred<boolean>>>();

type Before = (context: ModelContext) => Promise<void>;

/**
 * Before the agent's next step, or at once if it has ended. False if there was too little to summarize. Between turns
 * there are no plugins, so `before` stands in for them.
 */
export async function compactOnRequest(context: AgentContext, before: Before): Promise<boolean> {
  const { services, agent } = context;
  while (!services.closing.aborted) {
    const turn = services.turns.get(agent.id);
    const compacted = await (turn ? atNextStep(turn) : betweenTurns(context, before));
    if (compacted !== null) return compacted;
  }
  throw daemonIsStopping();
}

export async function compactIfAsked(turn: Turn, tools: readonly OfferedTool[]): Promise<void> {
  const request = requested.get(turn.agent);
  if (!request) return;
  request.resolve(await compact(compactionIn(turn), 'asked', tools));
  requested.delete(turn.agent);
}

/** Null if the turn ends first. */
async function atNextStep({ agent, done }: Turn): Promise<boolean | null> {
  const request = requested.get(agent) ?? deferred<boolean>();
  requested.set(agent, request);
  const compacted = await Promise.race([request.promise, Promise.allSettled([done]).then(() => null)]);
  if (compacted === null) requested.delete(agent);
  return compacted;
}

/** Null if the history moves meanwhile, since the summary would no longer fit it. Status and result stay as they are. */
async function betweenTurns({ services, run, agent }: AgentContext, before: Before): Promise<boolean | null> {
  const moved = new AbortController();
  const signal = AbortSignal.any([moved.signal, services.closing]);
  const context = { services, run, agent, signal, model: resolveModel(run.config, run.env, agent.record.model) };
  const checkLimits = () => checkMaySpend(context, context.model, undefined, agent.lineage);
  checkLimits();
  // A summary can take several requests.
  const ask: Compaction['ask'] = (request) => {
    checkLimits();
    checkBuild();
    return sendRequest(context, request);
  };
  const giveWay = ({ type }: AgentEvent) => ['turn.started', 'context.compacted'].includes(type) && moved.abort();
  agent.on('event', giveWay);
  try {
    return await compact({ context, ask, before: () => before(context) }, 'asked');
  } catch (error) {
    if (signal.aborted) return null;
    throw error instanceof ModelError ? new AgentdError('unavailable', error.message) : error;
  } finally {
    agent.off('event', giveWay);
  }
}
