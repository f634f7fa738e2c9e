import type { FunctionTool, ResponseCreateParamsStreaming } from 'openai/resources/responses/responses';
import type { CompletionRequest, OfferedTool } from '../contract.ts';
import { encodeHistory } from '../history.ts';
import { wellFormedJson } from '../json.ts';
import { portableSchema } from '../tool-schema.ts';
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

const encodedTools = new WeakMap<OfferedTool, string>();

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
    tool_choice: dialect.noToolChoice ? undefined : toolChoiceOf(request),
    max_output_tokens: model.maxOutputTokens,
  } satisfies ResponseCreateParamsStreaming;
  return spliceBody(options, tools.map(encodeTool), 'input', encodeHistory(messages, dialect, wireExchange));
}

function encodeTool(tool: OfferedTool): string {
  const { name, description, parameters } = tool;
  // Strict, the default here, would make every optional parameter a required one.
  const json =
    encodedTools.get(tool) ??
    wellFormedJson({
      type: 'function',
      name,
      description,
      parameters: portableSchema(parameters, false),
      strict: false,
    } satisfies FunctionTool);
  encodedTools.set(tool, json);
  return json;
}
