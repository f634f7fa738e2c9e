import { isObject, type JsonObject, listOf, objectOf } from '../../../../shared/domain/json.ts';
import { parseLooseJson } from './loose-json.ts';

/** Converts a value to a type that its JSON Schema allows, if that loses nothing. Otherwise leaves it alone. */
export function coerce(value: unknown, schema: JsonObject): unknown {
  const types = typesOf(schema);
  const fits = (candidate: unknown) => types.includes(typeOf(candidate));
  if (types.length === 0 || fits(value)) return value;
  return conversionsOf(value).find(fits) ?? value;
}

function conversionsOf(value: unknown): unknown[] {
  if (Number.isSafeInteger(value) || typeof value === 'boolean') return [String(value)];
  if (isObject(value)) return [[value]];
  if (typeof value !== 'string') return [];
  const text = value.trim();
  const parsed = parseLooseJson(/^(?:true|false)$/i.test(text) ? text.toLowerCase() : text);
  return Number.isInteger(parsed) && !Number.isSafeInteger(parsed) ? [] : [parsed];
}

/** Empty if any type is allowed. */
function typesOf(schema: JsonObject): unknown[] {
  if (schema.type) return [schema.type].flat().map((type) => (type === 'integer' ? 'number' : type));
  const branches = listOf(schema.anyOf ?? schema.oneOf).map((branch) => [objectOf(branch).type ?? []].flat());
  return branches.every((types) => types.length > 0) ? typesOf({ type: branches.flat() }) : [];
}

const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
