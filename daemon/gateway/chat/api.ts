import type { CompletionRequest, OfferedTool } from '../contract.ts';
import { encodeHistory } from '../history.ts';
import { wellFormedJson } from '../json.ts';
import { portableSchema } from '../tool-schema.ts';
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

const encodedTools = { full: new WeakMap<OfferedTool, string>(), plain: new WeakMap<OfferedTool, string>() };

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
    tool_choice: dialect.noToolChoice ? undefined : toolChoiceOf(request),
    [outputLimit]: dialect.noOutputLimit ? undefined : model.maxOutputTokens,
  };
  const offered = tools.map((tool) => encodeTool(tool, dialect));
  return spliceBody(options, offered, 'messages', encodeHistory(messages, dialect, wireExchange));
}

function encodeTool(tool: OfferedTool, { plainSchemas = false }: Dialect): string {
  const cache = encodedTools[plainSchemas ? 'plain' : 'full'];
  const { name, description, parameters } = tool;
  const json =
    cache.get(tool) ??
    wellFormedJson({
      type: 'function',
      function: { name, description, parameters: portableSchema(parameters, plainSchemas) },
    });
  cache.set(tool, json);
  return json;
}
