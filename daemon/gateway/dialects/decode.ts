// What the dialects share in reading a reply.
import { at } from '../../../shared/domain/json.ts';
import type { ToolCall } from '../../../shared/domain/message.ts';
import { Failure, replyTooLarge } from '../errors/failure.ts';

/** About a million tokens. */
const MAX_REPLY_CHARS = 4_000_000;
const MAX_CALLS = 1024;

export function checkSize(chars: number, calls = 0): void {
  if (chars > MAX_REPLY_CHARS || calls > MAX_CALLS) throw replyTooLarge();
}

export function finishCall(call: ToolCall): ToolCall {
  if (!call.name) throw new Failure('transient', 'sent a tool call with no name');
  return call.arguments.trim() ? call : { ...call, arguments: '{}' };
}

/** When the user brings their own key to a router, `cost` is only the router's fee. */
export function reportedCost(usage: unknown): number | undefined {
  const amountAt = (path: string) =>
    [at(usage, path)].find((found): found is number => Number.isFinite(found) && Number(found) >= 0);
  const upstream = at(usage, 'is_byok') === true ? amountAt('cost_details.upstream_inference_cost') : undefined;
  return upstream === undefined ? amountAt('cost') : upstream + (amountAt('cost') ?? 0);
}

export const replyUnfinished = (finishReason: string): Failure =>
  new Failure('transient', 'ended its reply before it was finished', {
    serverMessage: finishReason,
    fix: 'Check on the server.',
  });

export const outOfContext = (): Failure => new Failure('overflow', 'ran out of context while it replied');

export const replyWithheld = (finishReason: string): Failure =>
  new Failure('rejected', 'withheld the reply', {
    serverMessage: finishReason,
    fix: 'Reword the task, or use another model.',
  });
