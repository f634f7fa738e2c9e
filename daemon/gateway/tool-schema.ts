// Rewrites tool schemas in the subset of JSON Schema that every server accepts. Calls are still checked in full.
import { at, isObject, type JsonObject, listOf, objectOf, wellFormedJson } from '../../shared/domain/json.ts';
import type { OfferedTool } from './contract.ts';

const COMBINATORS = ['anyOf', 'oneOf', 'allOf'];
const DROPPED = ['$schema', '$id', '$defs', 'definitions', 'propertyNames', 'prefixItems', 'additionalItems'];
const DROPPED_AT_TOP = [...COMBINATORS, 'enum', 'not'];
const DROPPED_WHEN_PLAIN = [
  'additionalProperties',
  'patternProperties',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'const',
];

/** References that refer to each other can grow exponentially when inlined. */
const MAX_INLINED_REFERENCES = 500;

const ANY_TYPE = ['string', 'number', 'boolean', 'object', 'array', 'null'].map((type) => ({ type }));

interface SchemaOptions {
  /** Use only the smaller subset that Gemini accepts. */
  plainSchemas?: boolean;
  /** Give every schema a type. */
  typedSchemas?: boolean;
}

interface Walk extends SchemaOptions {
  root: JsonObject;
  referencesLeft: number;
}

/** Returns a function that encodes tools as JSON in a dialect's `shape`. It converts each tool only once. */
export function toolEncoder(shape: (tool: OfferedTool, schema: JsonObject) => object) {
  const cache = new WeakMap<OfferedTool, Record<string, string>>();
  return (tools: readonly OfferedTool[], { plainSchemas, typedSchemas }: SchemaOptions): string[] => {
    const variant = `${plainSchemas} ${typedSchemas}`;
    return tools.map((tool) => {
      const known = cache.get(tool) ?? {};
      cache.set(tool, known);
      known[variant] ??= wellFormedJson(shape(tool, portableSchema(tool.parameters, { plainSchemas, typedSchemas })));
      return known[variant];
    });
  };
}

export function portableSchema(root: JsonObject, options: SchemaOptions = {}): JsonObject {
  const walk = { ...options, root, referencesLeft: MAX_INLINED_REFERENCES };
  const schema = rewrite({ ...root, type: 'object' }, walk, ['#']);
  // The root must be a single object, so it gets the properties of all its alternatives.
  const branches = [...COMBINATORS.flatMap((key) => listOf(schema[key])), schema];
  const properties = Object.assign({}, ...branches.map((branch) => objectOf(branch).properties));
  return { ...without(schema, DROPPED_AT_TOP), type: 'object', properties };
}

function rewrite(node: unknown, walk: Walk, openReferences: string[]): JsonObject {
  const { $ref, ...given } = objectOf(node);
  if (typeof $ref === 'string') {
    const canInline = !openReferences.includes($ref) && walk.referencesLeft-- > 0;
    const target = canInline ? at(walk.root, $ref.slice('#/'.length).replaceAll('/', '.')) : {};
    return rewrite({ ...objectOf(target), ...given }, walk, [...openReferences, $ref]);
  }

  const inner = (child: unknown) => rewrite(child, walk, openReferences);
  const schema = without(given, walk.plainSchemas ? [...DROPPED, ...DROPPED_WHEN_PLAIN] : DROPPED);
  schema.type ??= impliedType(given);
  const types = [schema.type].flat();

  if (isObject(schema.additionalProperties)) schema.additionalProperties = inner(schema.additionalProperties);
  else delete schema.additionalProperties;

  if (types.includes('object') || schema.properties) {
    const entries = Object.entries(objectOf(schema.properties)).map(([name, child]) => [name, inner(child)]);
    if (entries.length || !walk.plainSchemas) schema.properties = Object.fromEntries(entries);
    else delete schema.properties;
  }
  if (types.includes('array') || schema.items) {
    const tuple = given.prefixItems ?? given.items;
    schema.items = inner(Array.isArray(tuple) ? { anyOf: tuple } : tuple);
  }
  for (const key of COMBINATORS.filter((name) => schema[name]))
    schema[key] = listOf(schema[key]).map((branch) => inner({ type: given.type, ...objectOf(branch) }));
  // The branches have the type now, and Moonshot refuses it in both places.
  if (schema.anyOf) delete schema.type;
  if (!walk.typedSchemas || schema.type || schema.anyOf) return schema;
  return { ...without(schema, COMBINATORS), anyOf: schema.oneOf ?? schema.allOf ?? ANY_TYPE };
}

function impliedType(schema: JsonObject): string | undefined {
  if (schema.properties) return 'object';
  if (schema.items || schema.prefixItems) return 'array';
  const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
  return ['string', 'number', 'boolean'].find(
    (type) => values.length && values.every((value) => typeof value === type),
  );
}

const without = (schema: JsonObject, keys: string[]): JsonObject =>
  Object.fromEntries(Object.entries(schema).filter(([key]) => !keys.includes(key)));
