import type { Spend } from '../../shared/domain/events.ts';
import { at, countAt } from '../../shared/domain/json.ts';
import type { Message } from '../../shared/domain/message.ts';
import { estimateTokens, type Usage } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { CompletionRequest, OfferedTool } from './contract.ts';
import type { Reply } from './wire-api.ts';

const TOKENS_PER_PRICE = 1_000_000;
const TOKENS_PER_IMAGE = 1000;

const estimates = new WeakMap<Message | OfferedTool, number>();

/** What the server does not report is estimated, so that budgets and compaction work with any server. */
export function spendOf({ usage: reported, message }: Reply, request: CompletionRequest): Spend {
  const input = reported.input ?? estimateInput(request);
  const usage = { input, output: reported.output ?? estimate(message), cached: Math.min(reported.cached ?? 0, input) };
  const cacheWrites = Math.min(reported.cacheWrites ?? 0, input - usage.cached);
  return { usage, cost: costOf(usage, cacheWrites, request.model, reported.cost) };
}

/** Gemini and xAI leave reasoning out of the output's count, but not out of the total. */
export function withReasoning(usage: unknown, input: number | undefined, output: number | undefined) {
  const total = countAt(usage, ['total_tokens']);
  return input && total && total - input > (output ?? 0) ? total - input : output;
}

/** With the user's own key at a router, `cost` is only the router's fee. */
export function reportedCost(usage: unknown): number | undefined {
  const amountAt = (path: string) =>
    [at(usage, path)].find((found): found is number => Number.isFinite(found) && Number(found) >= 0);
  const upstream = at(usage, 'is_byok') === true ? amountAt('cost_details.upstream_inference_cost') : undefined;
  return upstream === undefined ? amountAt('cost') : upstream + (amountAt('cost') ?? 0);
}

export const estimateInput = ({ messages, tools }: Pick<CompletionRequest, 'messages' | 'tools'>): number =>
  [...messages, ...tools].reduce((sum, part) => sum + estimate(part), 0);

function costOf({ input, output, cached }: Usage, cacheWrites: number, model: Model, reported?: number): number | null {
  if (!model.prices && reported !== undefined) return reported;
  const prices = model.prices ?? model.known?.tiers.findLast(({ above }) => input > above);
  if (!prices) return null;
  const inputCost =
    (input - cached - cacheWrites) * prices.input +
    cached * (prices.cached ?? prices.input) +
    cacheWrites * (prices.cacheWrite ?? prices.input);
  return (inputCost + output * prices.output) / TOKENS_PER_PRICE;
}

function estimate(part: Message | OfferedTool): number {
  const tokens =
    estimates.get(part) ?? estimateTokens(textIn(part)) + ('image' in part && part.image ? TOKENS_PER_IMAGE : 0);
  estimates.set(part, tokens);
  return tokens;
}

function textIn(part: Message | OfferedTool): string {
  if (!('role' in part)) return JSON.stringify(part);
  if (part.role !== 'assistant') return part.content;
  return [part.thinking, part.content, ...part.calls.map((call) => call.name + call.arguments)].join('');
}
