// Tool schemas in the part of JSON Schema that every server takes. What is lost is still checked when a call runs.
import { at, isObject, type JsonObject, listOf, objectOf } from './json.ts';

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

/** References that refer to each other can multiply without end when written out. */
const MAX_INLINED_REFERENCES = 500;

interface Walk {
  root: JsonObject;
  /** Keep to the smaller dialect of Gemini. */
  plain: boolean;
  referencesLeft: number;
}

export function portableSchema(root: JsonObject, plain: boolean): JsonObject {
  const schema = rewrite(root, { root, plain, referencesLeft: MAX_INLINED_REFERENCES }, ['#']);
  // The top must be one object, so it takes the properties of all its alternatives.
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
  const schema = without(given, walk.plain ? [...DROPPED, ...DROPPED_WHEN_PLAIN] : DROPPED);
  const types = [schema.type].flat();

  if (isObject(schema.additionalProperties)) schema.additionalProperties = inner(schema.additionalProperties);
  else delete schema.additionalProperties;

  if (types.includes('object') || schema.properties) {
    const entries = Object.entries(objectOf(schema.properties)).map(([name, child]) => [name, inner(child)]);
    if (entries.length || !walk.plain) schema.properties = Object.fromEntries(entries);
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
  return schema;
}

const without = (schema: JsonObject, keys: string[]): JsonObject =>
  Object.fromEntries(Object.entries(schema).filter(([key]) => !keys.includes(key)));
