// Asking the model, and how much its context can take.
import { channel } from 'node:diagnostics_channel';
import type { Spend } from '../../shared/domain/events.ts';
import type { Completion, CompletionRequest } from '../gateway/contract.ts';
import type { Agent } from '../journal/agent.ts';
import { enforceBudgets } from './budget.ts';
import type { AgentContext, Turn } from './turn.ts';
import { stopIfUpgraded } from './upgrade.ts';

/** Fewer than in prose, since code and numbers take more tokens. */
const SAFE_CHARS_PER_TOKEN = 3;
const ROOM_OF_EXTERNAL_CHARS = 50_000;

export type ModelContext = AgentContext & Pick<Turn, 'model' | 'signal'>;

export interface ModelRequest extends Pick<CompletionRequest, 'messages' | 'tools' | 'textOnly'> {
  /** Set for a request that is no step, whose text is then not shown as the agent's. */
  purpose?: string;
}

/** Tells telemetry of each request as it begins. */
export const modelRequests = channel('agentd:model-request');

export interface RequestBegun {
  agent: Agent;
  completing: Promise<Completion>;
}

/** A turn's request. It shows its progress, and is not sent while the turn is stopped, paused or out of budget. */
export function askModel(turn: Turn, request: ModelRequest): Promise<Completion> {
  const { purpose } = request;
  stopIfUpgraded(turn);
  turn.show('thinking', purpose);
  return sendRequest(turn, request, {
    whilePaused() {
      enforceBudgets(turn);
      return turn.paused;
    },
    onProgress(progress) {
      if (progress.type === 'sent') turn.show('thinking', purpose);
      else if (progress.type === 'queued') turn.show('queued', 'for the provider');
      else if (progress.type === 'rate_limited' || progress.type === 'offline')
        turn.show(progress.type, progress.reason);
      else if (progress.type === 'note') for (const reader of turn.lineage) reader.notes.add(progress.text);
      else if (progress.type === 'retry' || !purpose) turn.agent.announce(progress);
    },
  });
}

/** Every request for an agent goes through here. */
export async function sendRequest(
  { services, run, agent, model, signal }: ModelContext,
  { purpose, ...request }: ModelRequest,
  listeners: Pick<CompletionRequest, 'whilePaused' | 'onProgress'> = { whilePaused: () => undefined, onProgress() {} },
): Promise<Completion> {
  const { requestTries, streamIdleTimeoutMs, outageTimeoutMs } = run.config.limits;
  const completing = services.gateway.complete({
    ...request,
    ...listeners,
    model,
    tries: requestTries,
    idleTimeoutMs: streamIdleTimeoutMs,
    outageTimeoutMs,
    signal,
    bulk: agent.lineage.some(({ record }) => record.swarmId),
  });
  modelRequests.publish({ agent, completing } satisfies RequestBegun);
  const completion = await completing;
  services.dailyCost.add(completion.spend.cost);
  signal.throwIfAborted();
  return completion;
}

/** Charges each node above it once: those of its tree, and any swarm that continues it or one of them. */
export function chargeAncestors({ services, agent }: AgentContext, spend: Spend): void {
  const running = services.turns.get(agent.id)?.lineage.map((turn) => turn.agent) ?? [];
  const [, ...above] = new Set([...agent.lineage, ...running]);
  // One whose worktree it only works in has not started it.
  const hosts = agent.lineage.map(({ record }) => record.worksIn);
  for (const ancestor of above) if (!hosts.includes(ancestor.id)) ancestor.write({ type: 'spend.descendant', spend });
}

export const windowOf = ({ services, model }: ModelContext): number => services.gateway.contextWindow(model);

/** The characters that may be added to the context at once: half of what is free. */
export const roomOf = (context: ModelContext): number =>
  Math.floor((Math.max(0, windowOf(context) - context.agent.history.tokens) / 2) * SAFE_CHARS_PER_TOKEN);

/** The same for any agent's turn. An external agent minds its own context. */
export const roomInTurn = (turn: Turn): number => (turn.hasModel ? roomOf(turn) : ROOM_OF_EXTERNAL_CHARS);
