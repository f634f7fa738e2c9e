// OpenAI's Chat Completions API, which most servers imitate.
import { type JsonObject, listOf, objectOf, textOf } from '../../../../shared/domain/json.ts';
import type { AssistantMessage } from '../../../../shared/domain/message.ts';
import type { Model } from '../../../config/models.ts';
import type { CompletionRequest } from '../../contract.ts';
import { toolEncoder } from '../../tool-schema.ts';
import type { Dialect, Quirk } from '../dialect.ts';
import { assembleBody, BREAKPOINT, encodeHistory, type EncodeOptions, optionsFor } from '../encode.ts';
import { isClaude, OPENAI_QUIRKS, openAiFields, openAiHeaders, UNSUPPORTED_FIELD } from '../openai.ts';
import { dataUrlOf, type Exchange, functionOf, type Image, replyText, type Result } from '../repair.ts';
import { ChatReader } from './reply.ts';

/** These models cache a prompt only up to an explicit breakpoint. */
const wantsBreakpoints = (model: Model): boolean =>
  isClaude(model) || (model.provider.host === 'openrouter.ai' && model.id.startsWith('qwen/'));

const QUIRKS = {
  /** Moonshot, DeepSeek: every reply needs `reasoning_content`, also one that came without. */
  reasoningRequired: { patterns: [/reasoning_content/, /missing|must be passed back/] },
  /** Groq: reasoning must not be sent back. */
  noReasoning: { patterns: [/reasoning_(content|details)|['"`]reasoning\\?['"`]/, UNSUPPORTED_FIELD] },
  /** Gemini: calls need a signature, also those that another model made. */
  signatureRequired: { patterns: [/missing a thought_signature/] },
  /** Mistral wants ids of nine letters and digits; others want them short, or never repeated. */
  generateIds: {
    patterns: [/tool.?(call|use)/i, /(\b|_)ids?\b/i, /length of 9|"3280"|duplicate|unique|too long|pattern/i],
  },
  /** Mistral, Gemma: a user message cannot follow a tool result. */
  replyAfterResults: { patterns: [/role \W*user\W* after role \W*tool|roles must alternate/i] },
  /** OpenAI's reasoning models have renamed `max_tokens`. */
  maxCompletionTokens: { patterns: [/use \W*max_completion_tokens/i] },
  /** vLLM counts the output limit against the window, and Groq against its tokens a minute. */
  noOutputLimit: {
    patterns: [
      /maximum context length|Limit \d+, Requested/,
      /max_(completion_)?tokens|[1-9]\d* (in the completion|output tokens)|Requested \d/,
    ],
    applies: ({ model }) => model.maxOutputTokens !== undefined,
    isTemporary: true,
  },
  /** An agent file may set an effort for a model that does not reason. */
  noEffort: {
    patterns: [/reasoning_effort/, UNSUPPORTED_FIELD],
    applies: ({ model }) => model.reasoningEffort !== undefined,
  },
  /** A cache breakpoint needs `content` to be a list of parts, and some servers accept only a string. */
  noBreakpoints: {
    patterns: [/cache_control|content.{0,80}(must be|should be|expected).{0,20}string/i],
    applies: ({ model }) => wantsBreakpoints(model),
  },
  ...OPENAI_QUIRKS,
  noStreamOptions: { patterns: [/stream_options|include_usage/, UNSUPPORTED_FIELD] },
  /** Gemini knows only part of JSON Schema. */
  plainSchemas: { patterns: [/function_?declarations|additionalProperties|should be non-empty for OBJECT/i] },
} satisfies Record<string, Quirk>;

type Options = EncodeOptions<keyof typeof QUIRKS>;

export const chatDialect: Dialect = {
  path: '/chat/completions',
  modelsPath: '/models',
  quirks: QUIRKS,
  headers: openAiHeaders,
  encode,
  reader: (request) => new ChatReader(request),
};

const encodeTools = toolEncoder(({ name, description }, parameters) => ({
  type: 'function',
  function: { name, description, parameters },
}));

/** Optional fields are sent only when needed, because each one is rejected by some server. */
function encode(request: CompletionRequest, quirks: readonly string[]): Buffer {
  const { model, messages, tools } = request;
  const options: Options = optionsFor(model, quirks);
  const outputLimit = options.maxCompletionTokens ? 'max_completion_tokens' : 'max_tokens';
  const fields = {
    model: model.id,
    stream: true,
    stream_options: options.noStreamOptions ? undefined : { include_usage: true },
    reasoning_effort: options.noEffort ? undefined : model.reasoningEffort,
    ...openAiFields(request, options),
    [outputLimit]: options.noOutputLimit ? undefined : model.maxOutputTokens,
  };
  const breakpoints = wantsBreakpoints(model) && !options.noBreakpoints;
  const history = encodeHistory(messages, { ...options, breakpoints }, encodeExchange);
  return assembleBody(fields, encodeTools(tools, options), 'messages', history);
}

/** Google's documented placeholder signature, for a call that Gemini did not make. */
const NO_SIGNATURE = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

function encodeExchange(exchange: Exchange, options: Options, hasBreakpoint: boolean): JsonObject[] {
  return encodeMessages(exchange, options).map((message, index, { length }) => {
    const isMarked = message.role === 'system' ? options.breakpoints : hasBreakpoint && index === length - 1;
    return isMarked ? withBreakpoint(message) : message;
  });
}

function withBreakpoint({ content, ...message }: JsonObject): JsonObject {
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content);
  return { ...message, content: [...parts.slice(0, -1), { ...objectOf(parts.at(-1)), ...BREAKPOINT }] };
}

function encodeMessages({ system, reply, results, images, text }: Exchange, options: Options): JsonObject[] {
  const encoded: JsonObject[] = system ? [{ role: 'system', content: system }] : [];
  if (reply) encoded.push(encodeReply(reply, results, options));
  for (const { id, content } of results) encoded.push({ role: 'tool', tool_call_id: id, content });
  if (!text && !images.length) return encoded;
  if (results.length && options.replyAfterResults)
    encoded.push(encodeReply({ role: 'assistant', content: 'I have the results.', calls: [] }, [], options));
  return [...encoded, encodeUser(text, images)];
}

function encodeUser(text: string, images: Image[]): JsonObject {
  if (!images.length) return { role: 'user', content: text };
  const parts = images.flatMap((image) => [
    { type: 'text', text: image.caption },
    { type: 'image_url', image_url: { url: dataUrlOf(image) } },
  ]);
  return { role: 'user', content: text ? [...parts, { type: 'text', text }] : parts };
}

function encodeReply({ content, calls, echo }: AssistantMessage, results: Result[], options: Options): JsonObject {
  const isSameOrigin = echo?.origin === options.origin;
  const { content: thinkingBlocks, preamble, ...reasoning } = isSameOrigin && !options.noReasoning ? echo.fields : {};
  const text = textOf(preamble) + replyText(content, calls);
  const encoded: JsonObject = {
    role: 'assistant',
    content: thinkingBlocks ? [...listOf(thinkingBlocks), ...(text ? [{ type: 'text', text }] : [])] : text,
    ...reasoning,
  };
  // Moonshot treats an empty string as missing.
  if (options.reasoningRequired) encoded.reasoning_content ||= ' ';
  if (calls.length)
    encoded.tool_calls = calls.map((call, index) => ({
      ...(options.signatureRequired && index === 0 && NO_SIGNATURE),
      ...(isSameOrigin && call.echo),
      id: results[index]?.id,
      type: 'function',
      function: functionOf(call),
    }));
  return encoded;
}
