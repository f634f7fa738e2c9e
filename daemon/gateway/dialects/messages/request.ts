// Anthropic's Messages API.
import type { BetaThinkingConfigParam } from '@anthropic-ai/sdk/resources/beta/messages';
import type {
  Base64ImageSource,
  ContentBlockParam,
  MessageCreateParamsStreaming,
  MessageParam,
  OutputConfig,
  TextBlockParam,
  ToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import { listOf } from '../../../../shared/domain/json.ts';
import type { AssistantMessage } from '../../../../shared/domain/message.ts';
import type { Model } from '../../../config/models.ts';
import type { CompletionRequest } from '../../contract.ts';
import { toolEncoder } from '../../tool-schema.ts';
import type { Dialect, Quirk } from '../dialect.ts';
import { assembleBody, BREAKPOINT, encodeHistory, type EncodeOptions, optionsFor, TYPED_SCHEMAS } from '../encode.ts';
import { type Exchange, functionOf, type Image, replyText, type Result, textFrom } from '../repair.ts';
import { MessagesReader } from './reply.ts';

const UNSUPPORTED_FEATURE = /unsupported|not (support|permitted|allowed)|unknown|unrecognized|does not match any/i;

const hasEffort = ({ model }: CompletionRequest) => model.reasoningEffort !== undefined;

const QUIRKS = {
  /** Recent models reject thinking whose preceding history changed, as after compaction. This has them skip it. */
  dropStaleThinking: { patterns: [/prefix_mismatch_behavior/] },
  /** Thinking that the server cannot verify, or a history from another model that lacks it. */
  noReasoning: {
    patterns: [
      /thinking/,
      /signature|cannot be modified|invalid \W*data|must start with|expected \W*thinking|block_binding/i,
    ],
    isTemporary: true,
  },
  /** Older models take a thinking budget in tokens instead of an effort. */
  thinkingBudget: { patterns: [/adaptive|output_config|effort/, UNSUPPORTED_FEATURE], applies: hasEffort },
  noEffort: { patterns: [/thinking/, UNSUPPORTED_FEATURE], applies: hasEffort },
  noBreakpoints: { patterns: [/cache_control/] },
  /** Another server's ids can repeat. */
  generateIds: { patterns: [/tool_use/, /\bids?\b/, /unique|duplicate|too long/i] },
  typedSchemas: TYPED_SCHEMAS,
} satisfies Record<string, Quirk>;

type Options = EncodeOptions<keyof typeof QUIRKS>;

export const messagesDialect: Dialect = {
  path: '/messages',
  // The default page has only 20 models.
  modelsPath: '/models?limit=1000',
  quirks: QUIRKS,
  headers: ({ host }, key, quirks) => ({
    'anthropic-version': '2023-06-01',
    ...(quirks.includes('dropStaleThinking') && { 'anthropic-beta': BINDING_BETA }),
    ...(key && { 'x-api-key': key }),
    // Other providers of this API read one header or the other.
    ...(key && host !== 'api.anthropic.com' && { authorization: `Bearer ${key}` }),
  }),
  defaultOutputLimit: ({ known }, window) =>
    Math.min(known?.maxOutputTokens ?? Infinity, DEFAULT_OUTPUT_LIMIT, Math.ceil(window / 4)),
  encode,
  reader: (request) => new MessagesReader(request),
};

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const DEFAULT_OUTPUT_LIMIT = 32_000;

const MIN_THINKING_BUDGET = 1024;
const THINKING_BUDGETS = new Map([
  ['low', 2048],
  ['medium', 8192],
  ['high', 16_384],
]);

const encodeTools = toolEncoder(({ name, description }, schema) => ({ name, description, input_schema: schema }));

/** `tool_choice` is never sent, because changing it invalidates the cache. */
function encode({ model, messages, tools }: CompletionRequest, quirks: readonly string[]): Buffer {
  const options: Options = { ...optionsFor(model, quirks), plainIds: true };
  options.breakpoints = !options.noBreakpoints;
  const firstReply = messages.findIndex(({ role }) => role === 'assistant');
  const system = textFrom(firstReply < 0 ? messages : messages.slice(0, firstReply), ['system']).toWellFormed();
  const limit = model.maxOutputTokens ?? DEFAULT_OUTPUT_LIMIT;
  const fields = {
    model: model.id,
    stream: true,
    max_tokens: limit,
    system: system ? [{ type: 'text', text: system, ...(options.breakpoints && BREAKPOINT) }] : undefined,
  } satisfies Omit<MessageCreateParamsStreaming, 'messages'>;
  const thinking = thinkingOf(model, limit, options);
  const history = encodeHistory(messages, options, encodeExchange);
  return assembleBody({ ...fields, ...thinking }, encodeTools(tools, options), 'messages', history);
}

function thinkingOf(
  { reasoningEffort }: Model,
  limit: number,
  options: Options,
): { thinking?: BetaThinkingConfigParam; output_config?: OutputConfig } {
  const asked = options.noEffort ? undefined : reasoningEffort;
  if (asked === 'none') return { thinking: { type: 'disabled' } };
  const effort = (asked === 'minimal' ? 'low' : asked) as OutputConfig['effort'];
  if (effort && options.thinkingBudget) {
    // The answer needs room too. These models also refuse to think if earlier thinking is missing from the history.
    const budget = Math.min(THINKING_BUDGETS.get(effort) ?? Infinity, Math.floor(limit * 0.75));
    return budget < MIN_THINKING_BUDGET || options.noReasoning
      ? {}
      : { thinking: { type: 'enabled', budget_tokens: budget } };
  }
  const dropsStale = options.dropStaleThinking && !options.noReasoning;
  if (!effort && !dropsStale) return {};
  const block_binding = dropsStale ? ({ prefix_mismatch_behavior: 'drop_block' } as const) : undefined;
  return {
    thinking: { type: 'adaptive', display: 'summarized', block_binding },
    output_config: effort ? { effort } : undefined,
  };
}

function encodeExchange(exchange: Exchange, options: Options, hasBreakpoint: boolean): MessageParam[] {
  const { reply, results, images, text } = exchange;
  const blocks = [...results.map(resultBlock), ...images.flatMap(imageBlocks), ...textBlocks(text)];
  const user: MessageParam = {
    role: 'user',
    content: blocks.map((block) => (hasBreakpoint && block === blocks.at(-1) ? { ...block, ...BREAKPOINT } : block)),
  };
  return reply ? [{ role: 'assistant', content: replyBlocks(reply, results, options) }, user] : [user];
}

function resultBlock({ id, content, isError }: Result): ContentBlockParam {
  return { type: 'tool_result', tool_use_id: id, content, is_error: isError || undefined };
}

/** The API rejects a blank text block. */
const textBlocks = (text: string): TextBlockParam[] => (text.trim() ? [{ type: 'text', text }] : []);

const imageBlocks = ({ caption, mediaType, base64 }: Image): ContentBlockParam[] => [
  ...textBlocks(caption),
  { type: 'image', source: { type: 'base64', media_type: mediaType as Base64ImageSource['media_type'], data: base64 } },
];

/** Thinking blocks must be sent back in their original position, so a reply that has any stores all its blocks. */
function replyBlocks(reply: AssistantMessage, results: Result[], options: Options): ContentBlockParam[] {
  const { content, calls, echo } = reply;
  const uses = calls.map((call, index): ToolUseBlockParam => {
    const { name, arguments: json } = functionOf(call);
    return { type: 'tool_use', id: results[index]?.id ?? '', name, input: JSON.parse(json) };
  });
  const canReplay = echo?.origin === options.origin && !options.noReasoning;
  const stored = listOf(canReplay && echo.fields.blocks) as ContentBlockParam[];
  const text = replyText(content, calls);
  const isUnchanged =
    stored.map((block) => (block.type === 'text' ? block.text : '')).join('') === content &&
    stored.filter(({ type }) => type === 'tool_use').length === uses.length;
  if (!isUnchanged || (text && text !== content))
    return [...stored.filter(({ type }) => type.endsWith('thinking')), ...textBlocks(text), ...uses];
  return stored.flatMap((block): ContentBlockParam[] =>
    block.type === 'tool_use' ? uses.splice(0, 1) : block.type === 'text' ? textBlocks(block.text) : [block],
  );
}
