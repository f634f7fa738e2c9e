import { cacheKeyOf, wantsBreakpoints } from '../cache-hints.ts';
import type { CompletionRequest } from '../contract.ts';
import { encodeHistory } from '../history.ts';
import { toolEncoder } from '../tool-schema.ts';
import { dialectOf, spliceBody, toolChoiceOf, type WireApi } from '../wire-api.ts';
import { wireExchange } from './exchange.ts';
import { type Dialect, QUIRKS } from './quirks.ts';
import { ChatReader } from './reader.ts';

export const chatApi: WireApi = {
  path: '/chat/completions',
  quirks: QUIRKS,
  encode,
  reader: (request) => new ChatReader(request),
};

const encodeTools = toolEncoder(({ name, description }, parameters) => ({
  type: 'function',
  function: { name, description, parameters },
}));

/** No optional field is sent unasked: for each, some server refuses it. */
function encode(request: CompletionRequest, quirks: readonly string[]): Buffer {
  const { model, messages, tools } = request;
  const dialect: Dialect = dialectOf(model, quirks);
  const outputLimit = dialect.maxCompletionTokens ? 'max_completion_tokens' : 'max_tokens';
  const options = {
    model: model.id,
    stream: true,
    stream_options: dialect.noStreamOptions ? undefined : { include_usage: true },
    reasoning_effort: dialect.noEffort ? undefined : model.reasoningEffort,
    prompt_cache_key: dialect.noCacheKey ? undefined : cacheKeyOf(request),
    tool_choice: dialect.noToolChoice ? undefined : toolChoiceOf(request),
    [outputLimit]: dialect.noOutputLimit ? undefined : model.maxOutputTokens,
  };
  const breakpoints = wantsBreakpoints(model) && !dialect.noBreakpoints;
  const history = encodeHistory(messages, { ...dialect, breakpoints }, wireExchange);
  return spliceBody(options, encodeTools(tools, dialect), 'messages', history);
}
