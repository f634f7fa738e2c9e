// Translates a call into our names and types. Anything unknown is left as sent, so that the check refuses it by name.
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, listOf, objectOf, parseJson } from '../../../../shared/domain/json.ts';
import type { ToolCall } from '../../../../shared/domain/message.ts';
import type { ToolDefinition } from '../../../../shared/tools/definition.ts';
import {
  ALIASES,
  type Aliases,
  OTHER_NAMES,
  ourWord,
  reroute,
  spelledLike,
  spellingOf,
} from '../../../config/tool-aliases.ts';
import { schemaOf } from '../arguments.ts';
import { coerce } from './coerce.ts';
import { numbersIn, parseLooseJson } from './loose-json.ts';

/** Namespaces, counters and tokens that servers leave on a name. */
const AROUND_NAME = /^(?:functions?|tools?|default_api)[.:]|:\d+$|<\|[^]*/g;
const WRAPPERS = ['arguments', 'parameters', 'input'];

export function toolNamed(sent: string, tools: readonly ToolDefinition[]): ToolDefinition | undefined {
  const name = sent.trim().replace(AROUND_NAME, '');
  const exact = tools.find((tool) => tool.name === sent || tool.name === name);
  if (exact) return exact;
  const ours = OTHER_NAMES[spelledLike(name, Object.keys(OTHER_NAMES)) ?? ''] ?? name;
  const [only, ...others] = tools.filter((tool) => spellingOf(tool.name) === spellingOf(ours));
  return others.length === 0 ? only : undefined;
}

export function translateCall(call: ToolCall, tools: readonly ToolDefinition[], cwd: string): ToolCall {
  const tool = toolNamed(call.name, tools);
  if (!tool) return call;
  const sent = argumentsIn(call.arguments, tool);
  if (!sent) return { ...call, name: tool.name };

  let [name, args] = [tool.name, translateArguments(sent, tool)];
  const [otherName, otherArgs] = reroute(name, args, cwd) ?? [];
  const other = tools.find((candidate) => candidate.name === otherName);
  if (other && otherArgs) [name, args] = [other.name, translateArguments(otherArgs, other)];
  // A call that needs no change keeps its exact text, so that a local server's prompt cache still matches.
  const isSame = isDeepStrictEqual(args, parseJson(call.arguments));
  if (isSame) return { ...call, name };
  const json = JSON.stringify(args);
  return respellsNumbers(call.arguments, json) ? { ...call, name: tool.name } : { ...call, name, arguments: json };
}

/** Whether a number may have lost its spelling in becoming a string, so that 2.0 would be written to a file as 2. */
function respellsNumbers(sent: string, translated: string): boolean {
  const numbers = numbersIn(sent);
  return numbers.some((number) => String(Number(number)) !== number) && numbersIn(translated).length < numbers.length;
}

function argumentsIn(json: string, tool: ToolDefinition): JsonObject | undefined {
  if (tool.name === 'apply_patch' && json.trimStart().startsWith('*** Begin Patch')) return { input: json };
  const args = coerce(parseLooseJson(json), { type: 'object' });
  if (!isObject(args)) return undefined;
  const [key = '', ...others] = Object.keys(args);
  const isWrapped = !tool.schema && others.length === 0 && WRAPPERS.includes(key) && isObject(args[key]);
  return isWrapped ? objectOf(args[key]) : args;
}

/** Another program's tool has no aliases and may take any key, so only its types are converted. */
export const translateArguments = (args: JsonObject, tool: ToolDefinition): JsonObject =>
  objectOf(translate(args, schemaOf(tool), tool.schema ? undefined : (ALIASES[tool.name] ?? {})));

/** Recurses only as deep as the schema does. */
function translate(sent: unknown, schema: JsonObject, aliases: Aliases | undefined): unknown {
  const value = coerce(sent, schema);
  if (typeof value === 'string' && aliases && schema.enum)
    return ourWord(value, listOf(schema.enum).map(String), aliases.values) ?? value;
  if (Array.isArray(value) && isObject(schema.items))
    return value.map((item) => translate(item, objectOf(schema.items), aliases));
  if (!isObject(value) || !isObject(schema.properties)) return value;

  const { properties } = schema;
  const renamed = aliases ? withOurKeys(value, Object.keys(properties), aliases) : value;
  return Object.fromEntries(
    Object.entries(renamed).map(([key, inner]) => [key, translate(inner, objectOf(properties[key]), aliases)]),
  );
}

function withOurKeys(sent: JsonObject, known: string[], { keys, conversions = {} }: Aliases): JsonObject {
  // Many models write null for a parameter that they mean to leave out.
  const args = new Map(Object.entries(sent).filter(([, value]) => value !== null));

  /** If the new key already has a different value, both arguments are left as they are. */
  function replace(key: string, by: JsonObject): void {
    const disagrees = (other: string) =>
      other !== key && args.has(other) && !isDeepStrictEqual(args.get(other), by[other]);
    if (Object.keys(by).some(disagrees)) return;
    if (!(key in by)) args.delete(key);
    for (const [other, value] of Object.entries(by)) args.set(other, value);
  }

  for (const [key, value] of new Map(args)) {
    const ours = ourWord(key, known, keys);
    if (ours) replace(key, { [ours]: value });
  }
  for (const [key, value] of new Map(args)) {
    const converted = conversions[spelledLike(key, Object.keys(conversions)) ?? '']?.(value, Object.fromEntries(args));
    if (converted) replace(key, converted);
  }
  return Object.fromEntries(args);
}
