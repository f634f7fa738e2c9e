import type { Spend } from '../../shared/domain/events.ts';
import type { Message } from '../../shared/domain/message.ts';
import { estimateTokens, type Usage } from '../../shared/domain/usage.ts';
import type { Model } from '../config/models.ts';
import type { CompletionRequest, OfferedTool } from './contract.ts';

/** As much as the server reported. `cost` is in dollars, and the rest in tokens. */
export type ReportedUsage = Partial<Usage & { cacheWrites: number; cost: number }>;

const TOKENS_PER_PRICE = 1_000_000;
const TOKENS_PER_IMAGE = 1000;

const estimates = new WeakMap<Message | OfferedTool, number>();

/** What the server does not report is estimated, so that budgets and compaction work with any server. */
export function spendOf(request: CompletionRequest, reply: Message, reported: ReportedUsage): Spend {
  const input = reported.input ?? estimateInput(request);
  const usage = { input, output: reported.output ?? estimate(reply), cached: Math.min(reported.cached ?? 0, input) };
  const cacheWrites = Math.min(reported.cacheWrites ?? 0, input - usage.cached);
  return { usage, cost: costOf(usage, cacheWrites, request.model, reported.cost) };
}

export const estimateInput = ({ messages, tools }: Pick<CompletionRequest, 'messages' | 'tools'>): number =>
  [...messages, ...tools].reduce((sum, part) => sum + estimate(part), 0);

function costOf({ input, output, cached }: Usage, cacheWrites: number, model: Model, reported?: number): number | null {
  if (!model.prices && reported !== undefined) return reported;
  const prices = model.prices ?? model.known?.tiers.findLast(({ above }) => input > above || above === 0);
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
