// OpenAI's Responses API.
import type {
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
} from 'openai/resources/responses/responses';
import type { AssistantMessage } from '../../../../shared/domain/message.ts';
import type { CompletionRequest } from '../../contract.ts';
import { toolEncoder } from '../../tool-schema.ts';
import type { Dialect, Quirk } from '../dialect.ts';
import { assembleBody, encodeHistory, type EncodeOptions, optionsFor } from '../encode.ts';
import { OPENAI_QUIRKS, openAiFields, openAiHeaders, UNSUPPORTED_FIELD } from '../openai.ts';
import { dataUrlOf, type Exchange, functionOf, type Image, replyText, type Result } from '../repair.ts';
import { type Echo, ResponsesReader } from './reply.ts';

const QUIRKS = {
  /** OpenAI's non-reasoning models reject a request for encrypted reasoning. */
  noInclude: { patterns: [/encrypted content is not supported|"param":"include|['"`]include\\?['"`]/i] },
  /** OpenAI gives summaries of reasoning only to verified organisations. */
  noSummary: { patterns: [/reasoning\.summary|reasoning summar/i] },
  ...OPENAI_QUIRKS,
  noStore: { patterns: [/['"`]store\\?['"`]/, UNSUPPORTED_FIELD] },
  /** The reasoning was encrypted for another key, or damaged by a proxy. Other conversations may be unaffected. */
  noReasoning: {
    patterns: [
      /invalid_encrypted_content|encrypted content .*could not be|items are not persisted|without its required/i,
    ],
    isTemporary: true,
  },
  /** Another server's ids can be too long, or repeat. */
  generateIds: { patterns: [/call_id/, /too long|duplicate|unique|pattern/i] },
} satisfies Record<string, Quirk>;

type Options = EncodeOptions<keyof typeof QUIRKS>;

export const responsesDialect: Dialect = {
  path: '/responses',
  modelsPath: '/models',
  quirks: QUIRKS,
  headers: openAiHeaders,
  encode,
  reader: (request) => new ResponsesReader(request),
};

type Effort = NonNullable<ResponseCreateParamsStreaming['reasoning']>['effort'];

/** This API defaults to `strict`, which would make every optional parameter required. */
const encodeTools = toolEncoder(
  ({ name, description }, parameters): FunctionTool => ({
    type: 'function',
    name,
    description,
    parameters,
    strict: false,
  }),
);

/** The journal is the only record of a conversation, so the server stores nothing and returns encrypted reasoning. */
function encode(request: CompletionRequest, quirks: readonly string[]): Buffer {
  const { model, messages, tools } = request;
  const options: Options = optionsFor(model, quirks);
  const effort = model.reasoningEffort as Effort;
  const fields = {
    model: model.id,
    stream: true,
    store: options.noStore ? undefined : false,
    include: options.noInclude ? undefined : ['reasoning.encrypted_content'],
    reasoning: effort && { effort, summary: options.noSummary ? undefined : 'auto' },
    ...openAiFields(request, options),
    max_output_tokens: model.maxOutputTokens,
  } satisfies ResponseCreateParamsStreaming;
  return assembleBody(fields, encodeTools(tools, options), 'input', encodeHistory(messages, options, encodeExchange));
}

function encodeExchange({ system, reply, results, images, text }: Exchange, options: Options): ResponseInputItem[] {
  const items: ResponseInputItem[] = system ? [{ type: 'message', role: 'system', content: system }] : [];
  if (reply) items.push(...encodeReply(reply, results, options));
  for (const { id, content } of results) items.push({ type: 'function_call_output', call_id: id, output: content });
  if (text || images.length) items.push(encodeUser(text, images));
  return items;
}

function encodeUser(text: string, images: Image[]): ResponseInputItem {
  if (!images.length) return { type: 'message', role: 'user', content: text };
  const parts = images.flatMap((image): ResponseInputContent[] => [
    { type: 'input_text', text: image.caption },
    { type: 'input_image', image_url: dataUrlOf(image), detail: 'auto' },
  ]);
  return { type: 'message', role: 'user', content: text ? [...parts, { type: 'input_text', text }] : parts };
}

function encodeReply(reply: AssistantMessage, results: Result[], options: Options): ResponseInputItem[] {
  const { content, calls, echo } = reply;
  function replayable(fields: Echo = {}): Echo {
    if (echo?.origin !== options.origin) return {};
    return options.noReasoning ? { phase: fields.phase } : fields;
  }

  const callItems = calls.flatMap((call, index): ResponseInputItem[] => {
    const { reasoning = [], id } = replayable(call.echo);
    return [...reasoning, { type: 'function_call', id, call_id: results[index]?.id ?? '', ...functionOf(call) }];
  });
  const text = replyText(content, calls);
  if (!text) return callItems;

  const { reasoning = [], id, phase } = replayable(echo?.fields);
  const common = { type: 'message', role: 'assistant', phase } as const;
  const message: ResponseInputItem = id
    ? { ...common, id, status: 'completed', content: [{ type: 'output_text', text, annotations: [] }] }
    : { ...common, content: text };
  return [...reasoning, message, ...callItems];
}
