import type { FunctionTool, ResponseCreateParamsStreaming } from 'openai/resources/responses/responses';
import { cacheKeyOf } from '../cache-hints.ts';
import type { CompletionRequest } from '../contract.ts';
import { encodeHistory } from '../history.ts';
import { toolEncoder } from '../tool-schema.ts';
import { dialectOf, spliceBody, toolChoiceOf, type WireApi } from '../wire-api.ts';
import { wireExchange } from './exchange.ts';
import { type Dialect, QUIRKS } from './quirks.ts';
import { ResponsesReader } from './reader.ts';

export const responsesApi: WireApi = {
  path: '/responses',
  quirks: QUIRKS,
  encode,
  reader: (request) => new ResponsesReader(request),
};

type Effort = NonNullable<ResponseCreateParamsStreaming['reasoning']>['effort'];

/** Strict, the default here, would make every optional parameter a required one. */
const encodeTools = toolEncoder(
  ({ name, description }, parameters): FunctionTool => ({
    type: 'function',
    name,
    description,
    parameters,
    strict: false,
  }),
);

/** The journal is the only record of a conversation: the server stores none, and hands its reasoning over sealed. */
function encode(request: CompletionRequest, quirks: readonly string[]): Buffer {
  const { model, messages, tools } = request;
  const dialect: Dialect = dialectOf(model, quirks);
  const effort = model.reasoningEffort as Effort;
  const options = {
    model: model.id,
    stream: true,
    store: dialect.noStore ? undefined : false,
    include: dialect.noInclude ? undefined : ['reasoning.encrypted_content'],
    reasoning: effort && { effort, summary: dialect.noSummary ? undefined : 'auto' },
    prompt_cache_key: dialect.noCacheKey ? undefined : cacheKeyOf(request),
    tool_choice: dialect.noToolChoice ? undefined : toolChoiceOf(request),
    max_output_tokens: model.maxOutputTokens,
  } satisfies ResponseCreateParamsStreaming;
  return spliceBody(options, encodeTools(tools, dialect), 'input', encodeHistory(messages, dialect, wireExchange));
}
