// The check of a call's arguments. Each is either used or refused: none is dropped.
import * as z from 'zod';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { isObject, type JsonObject, objectOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { ToolDefinition } from '../../../shared/tools/definition.ts';
import { ALIASES, REMARKS, spellingOf } from '../../config/tool-aliases.ts';
import { repeatedKey } from './replies/loose-json.ts';

const FAULTS_SHOWN = 5;

const schemas = new WeakMap<z.ZodObject, JsonObject>();

/** The JSON Schema of all that it takes, offered or not. Kept, since making one is slow. */
export function schemaOf({ schema, parameters }: ToolDefinition): JsonObject {
  if (schema) return schema;
  const made = schemas.get(parameters) ?? z.toJSONSchema(parameters, { io: 'input', override: dropObviousBounds });
  schemas.set(parameters, made);
  return made;
}

/** They are checked all the same. Shown, they cost tokens in each request. */
function dropObviousBounds({ jsonSchema }: { jsonSchema: JsonObject }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
}

/** Throws, in words for the model, unless they are valid. */
export function parseArguments(tool: ToolDefinition, json: string, isTruncated: boolean): Record<string, unknown> {
  let raw: unknown;
  try {
    raw = JSON.parse(json.trim() || '{}');
  } catch (error) {
    const advice = isTruncated
      ? 'Your reply was cut off at the output limit, so this call was not run. Do the work in smaller calls.'
      : `The arguments of ${tool.name} are not valid JSON: ${oneLine(messageOf(error), 200)}. Send the call again.`;
    throw new AgentdError('usage', advice);
  }
  const repeated = repeatedKey(json);
  if (repeated)
    throw new AgentdError('usage', `The call gives ${oneLine(repeated, 60)} twice, so nothing was done. Give it once.`);
  const remarks = [...REMARKS, ...(ALIASES[tool.name]?.remarks ?? [])].map(spellingOf);
  const unknown = tool.schema ? [] : unknownKeys(raw, schemaOf(tool), remarks, tool.unlisted);
  const parsed = tool.parameters.safeParse(raw);
  if (parsed.success && unknown.length === 0) return parsed.data;

  const invalid = parsed.error?.issues.map(({ path, message }) => `${path.join('.') || 'arguments'}: ${message}`);
  const faults = [...new Set([...unknown, ...(invalid ?? [])])].slice(0, FAULTS_SHOWN);
  throw new AgentdError(
    'usage',
    `Bad arguments for ${tool.name}. ${faults.join('; ')}. Nothing was done: correct them and call it again.`,
  );
}

function unknownKeys(value: unknown, schema: JsonObject, remarks: string[], unlisted: string[] = []): string[] {
  const { items, properties } = schema;
  if (Array.isArray(value) && isObject(items)) return value.flatMap((item) => unknownKeys(item, items, remarks));
  if (!isObject(value) || !isObject(properties)) return [];
  const valid = Object.keys(properties);
  const unknown = Object.keys(value).filter((key) => !valid.includes(key) && !remarks.includes(spellingOf(key)));
  const inner = valid.flatMap((key) => unknownKeys(value[key], objectOf(properties[key]), remarks));
  if (unknown.length === 0) return inner;
  const sent = oneLine(unknown.map((key) => `"${key}"`).join(', '), 200);
  const choices = valid.filter((key) => !unlisted.includes(key)).join(', ') || 'none';
  return [`It does not take ${sent} (valid keys: ${choices})`, ...inner];
}
