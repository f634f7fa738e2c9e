import type { BetaThinkingConfigParam } from '@anthropic-ai/sdk/resources/beta/messages';
import type { MessageCreateParamsStreaming, OutputConfig } from '@anthropic-ai/sdk/resources/messages';
import type { Model } from '../../config/models.ts';
import { BREAKPOINT } from '../cache-hints.ts';
import type { CompletionRequest } from '../contract.ts';
import { encodeHistory } from '../history.ts';
import { openingOf } from '../repair.ts';
import { toolEncoder } from '../tool-schema.ts';
import { dialectOf, spliceBody, type WireApi } from '../wire-api.ts';
import { wireExchange } from './exchange.ts';
import { type Dialect, QUIRKS } from './quirks.ts';
import { MessagesReader } from './reader.ts';

export const messagesApi: WireApi = {
  path: '/messages',
  quirks: QUIRKS,
  headers: (quirks): Record<string, string> =>
    quirks.includes('dropStaleThinking') ? { 'anthropic-beta': BINDING_BETA } : {},
  defaultOutputLimit: ({ known }, window) =>
    Math.min(known?.maxOutputTokens ?? Infinity, USUAL_OUTPUT_LIMIT, Math.ceil(window / 4)),
  encode,
  reader: (request) => new MessagesReader(request),
};

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const USUAL_OUTPUT_LIMIT = 32_000;

const SMALLEST_BUDGET = 1024;
const BUDGETS = new Map([
  ['low', 2048],
  ['medium', 8192],
  ['high', 16_384],
]);

const encodeTools = toolEncoder(({ name, description }, schema) => ({ name, description, input_schema: schema }));

/** There is never a `tool_choice`, since a change of it loses the cache. */
function encode({ model, messages, tools }: CompletionRequest, quirks: readonly string[]): Buffer {
  const plain: Dialect = dialectOf(model, quirks);
  const dialect = { ...plain, breakpoints: !plain.noBreakpoints };
  const firstReply = messages.findIndex(({ role }) => role === 'assistant');
  const system = openingOf(firstReply < 0 ? messages : messages.slice(0, firstReply)).system.toWellFormed();
  const limit = model.maxOutputTokens ?? USUAL_OUTPUT_LIMIT;
  const options = {
    model: model.id,
    stream: true,
    max_tokens: limit,
    system: system ? [{ type: 'text', text: system, ...(dialect.breakpoints && BREAKPOINT) }] : undefined,
  } satisfies Omit<MessageCreateParamsStreaming, 'messages'>;
  const history = encodeHistory(messages, dialect, wireExchange);
  return spliceBody(
    { ...options, ...thinkingOf(model, limit, dialect) },
    encodeTools(tools, dialect),
    'messages',
    history,
  );
}

function thinkingOf(
  { reasoningEffort }: Model,
  limit: number,
  dialect: Dialect,
): { thinking?: BetaThinkingConfigParam; output_config?: OutputConfig } {
  const asked = dialect.noEffort ? undefined : reasoningEffort;
  if (asked === 'none') return { thinking: { type: 'disabled' } };
  const effort = (asked === 'minimal' ? 'low' : asked) as OutputConfig['effort'];
  if (effort && dialect.thinkingBudget) {
    // The answer needs room too. And these models will not think on from a reply whose thinking is left out.
    const budget = Math.min(BUDGETS.get(effort) ?? Infinity, Math.floor(limit * 0.75));
    return budget < SMALLEST_BUDGET || dialect.noReasoning
      ? {}
      : { thinking: { type: 'enabled', budget_tokens: budget } };
  }
  const dropsStale = dialect.dropStaleThinking && !dialect.noReasoning;
  if (!effort && !dropsStale) return {};
  const block_binding = dropsStale ? ({ prefix_mismatch_behavior: 'drop_block' } as const) : undefined;
  return {
    thinking: { type: 'adaptive', display: 'summarized', block_binding },
    output_config: effort ? { effort } : undefined,
  };
}
