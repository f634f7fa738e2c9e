import { expect, test } from 'vitest';
import { inTurn, refusal, setUp } from './support.ts';

const TEXT = { type: 'string' };
const object = (properties, more) => ({ type: 'object', properties, ...more });

test.each([
  ['no properties', {}, object({})],
  [
    '$schema and additionalProperties',
    object({ a: TEXT }, { $schema: 'x', additionalProperties: false }),
    object({ a: TEXT }),
  ],
  ['properties named like keywords', object({ $schema: TEXT, type: TEXT }), object({ $schema: TEXT, type: TEXT })],
  ['alternatives at the top', { oneOf: [object({ a: TEXT }), object({ b: TEXT })] }, object({ a: TEXT, b: TEXT })],
  [
    'types that are only implied',
    object({ a: { enum: ['x'] }, b: { const: 1 }, c: { items: TEXT }, d: { enum: ['x', 1] } }),
    object({
      a: { ...TEXT, enum: ['x'] },
      b: { type: 'number', const: 1 },
      c: { type: 'array', items: TEXT },
      d: { enum: ['x', 1] },
    }),
  ],
  ['an array with no items', object({ a: { type: 'array' } }), object({ a: { type: 'array', items: {} } })],
  [
    'a tuple',
    object({ a: { type: 'array', items: [TEXT] } }),
    object({ a: { type: 'array', items: { anyOf: [TEXT] } } }),
  ],
  [
    'a type beside anyOf',
    object({ a: { ...TEXT, anyOf: [{ minLength: 1 }] } }),
    object({ a: { anyOf: [{ ...TEXT, minLength: 1 }] } }),
  ],
  [
    'a map',
    object({ a: { type: 'object', propertyNames: TEXT, additionalProperties: TEXT } }),
    object({ a: object({}, { additionalProperties: TEXT }) }),
  ],
  [
    'a reference with its own description',
    object({ a: { $ref: '#/$defs/A', description: 'Mine' } }, { $defs: { A: { ...TEXT, description: 'Its' } } }),
    object({ a: { ...TEXT, description: 'Mine' } }),
  ],
  [
    'a reference to itself',
    object({ a: { $ref: '#/$defs/A' } }, { $defs: { A: object({ b: { $ref: '#/$defs/A' } }) } }),
    object({ a: object({ b: {} }) }),
  ],
])('a schema with %s is made acceptable', async (_, parameters, expected) => {
  const { server, ask } = await setUp(() => 'ok');
  await ask({ tools: [{ name: 'Tool', description: 'Does.', parameters }] });
  expect(server.requests[0].tools.Tool.parameters).toEqual(expected);
});

test('a server that wants a type everywhere is told that any will do', async () => {
  const { server, ask } = await setUp(
    inTurn(refusal(400, { message: "At path 'properties.a': type is not defined" }), 'ok'),
  );
  await ask({ tools: [{ name: 'Tool', description: 'Does.', parameters: object({ a: {}, b: { oneOf: [TEXT] } }) }] });
  expect(server.requests[1].tools.Tool.parameters).toEqual(
    object({ a: { anyOf: expect.arrayContaining([TEXT, { type: 'object' }]) }, b: { anyOf: [TEXT] } }),
  );
});
