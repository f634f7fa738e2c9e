import { channel } from 'node:diagnostics_channel';
import type { Message } from '../../shared/domain/message.ts';
import type { Completion, OfferedTool, Progress } from '../gateway/contract.ts';
import { enforceBudgets } from './budget.ts';
import type { Turn } from './turn.ts';

export interface ModelRequest {
  turn: Turn;
  completing: Promise<Completion>;
}

/** Tells telemetry of each request as it begins. */
export const modelRequests = channel('agentd:model-request');

interface Request {
  messages: readonly Message[];
  tools: readonly OfferedTool[];
  /** Set for a request that is no step, whose text is then not shown as the agent's. */
  purpose?: string;
  textOnly?: boolean;
}

/** Every model request of a turn goes through here, so that none is sent for one that is stopped, paused or out of budget. */
export async function askModel(turn: Turn, { purpose, ...request }: Request): Promise<Completion> {
  const { requestTries, streamIdleTimeoutMs, outageTimeoutMs } = turn.setting.config.limits;

  function onProgress(progress: Progress): void {
    if (progress.type === 'sent') turn.show('thinking', purpose);
    else if (progress.type === 'queued') turn.show('queued', 'for the provider');
    else if (progress.type === 'rate_limited' || progress.type === 'offline') turn.show(progress.type, progress.reason);
    else if (progress.type === 'note') for (const reader of turn.lineage) reader.notes.add(progress.text);
    else if (progress.type === 'retry' || !purpose) turn.agent.announce(progress);
  }

  turn.show('thinking', purpose);
  const completing = turn.services.gateway.complete({
    ...request,
    model: turn.model,
    tries: requestTries,
    idleTimeoutMs: streamIdleTimeoutMs,
    outageTimeoutMs,
    signal: turn.signal,
    bulk: turn.agent.lineage.some(({ record }) => record.swarmId),
    holdUp() {
      enforceBudgets(turn.lineage);
      return turn.pause?.over;
    },
    onProgress,
  });
  modelRequests.publish({ turn, completing } satisfies ModelRequest);
  const completion = await completing;
  turn.signal.throwIfAborted();
  return completion;
}
