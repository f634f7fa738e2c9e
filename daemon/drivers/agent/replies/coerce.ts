import { isObject, type JsonObject, listOf, objectOf } from '../../../../shared/domain/json.ts';
import { parseLooseJson } from './loose-json.ts';

/** The value in a type that its JSON Schema allows, where that loses nothing. Otherwise as it is. */
export function coerce(value: unknown, schema: JsonObject): unknown {
  const types = typesOf(schema);
  const fits = (candidate: unknown) => types.includes(typeOf(candidate));
  if (types.length === 0 || fits(value)) return value;
  return readingsOf(value).find(fits) ?? value;
}

function readingsOf(value: unknown): unknown[] {
  if (Number.isSafeInteger(value) || typeof value === 'boolean') return [String(value)];
  if (isObject(value)) return [[value]];
  if (typeof value !== 'string') return [];
  const text = value.trim();
  const parsed = parseLooseJson(/^(?:true|false)$/i.test(text) ? text.toLowerCase() : text);
  return Number.isInteger(parsed) && !Number.isSafeInteger(parsed) ? [] : [parsed];
}

/** None where any type may do. */
function typesOf(schema: JsonObject): unknown[] {
  if (schema.type) return [schema.type].flat().map((type) => (type === 'integer' ? 'number' : type));
  const branches = listOf(schema.anyOf ?? schema.oneOf).map((branch) => [objectOf(branch).type ?? []].flat());
  return branches.every((types) => types.length > 0) ? typesOf({ type: branches.flat() }) : [];
}

const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
