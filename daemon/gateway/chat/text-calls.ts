// Calls that a server failed to parse and left in the text, as the model wrote them.
import type { ToolCall } from '../../../shared/domain/message.ts';
import type { OfferedTool } from '../contract.ts';
import { type JsonObject, objectOf, parseJson, textOf } from '../json.ts';

const OPEN = '<tool_call>';
const CLOSE = '</tool_call>';

/** Only a reply that ends in nothing but calls to offered tools counts, so that a quoted example is never run. */
export function callsInText(
  text: string,
  tools: readonly OfferedTool[],
): { content: string; calls: ToolCall[] } | undefined {
  if (!text.trimEnd().endsWith(CLOSE)) return undefined;
  const [content = '', ...blocks] = text.split(OPEN);
  const isInsideFence = content.split('```').length % 2 === 0;
  const calls = blocks.flatMap((block) => parseCall(block.trim(), tools) ?? []);
  if (isInsideFence || !calls.length || calls.length < blocks.length) return undefined;
  return { content: content.trimEnd(), calls };
}

/** Either `{"name": …, "arguments": …}` or `<function=NAME><parameter=KEY>VALUE</parameter>…</function>`. */
function parseCall(block: string, tools: readonly OfferedTool[]): ToolCall | undefined {
  if (!block.endsWith(CLOSE)) return undefined;
  const inner = block.slice(0, -CLOSE.length);
  const asJson = objectOf(parseJson(inner));
  const name = /^<function=([^>]+)>/.exec(inner)?.[1] ?? asJson.name;
  const tool = tools.find((offered) => offered.name === name);
  if (!tool) return undefined;
  const given = asJson.arguments ?? parseParameters(inner, objectOf(tool.parameters.properties));
  return { id: '', name: tool.name, arguments: textOf(given) || JSON.stringify(given) };
}

function parseParameters(markup: string, schemas: JsonObject): JsonObject {
  const entries = markup.split('<parameter=').flatMap((part) => {
    const [, key, text] = /^([\w-]+)>\n?(.*?)\n?<\/parameter>/s.exec(part) ?? [];
    if (key === undefined || text === undefined) return [];
    return [[key, objectOf(schemas[key]).type === 'string' ? text : (parseJson(text) ?? text)]];
  });
  return Object.fromEntries(entries);
}
