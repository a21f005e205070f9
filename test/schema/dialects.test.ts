import { Type } from 'typebox';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { compileSchema } from '../../src/schema/compile.js';
import { dropNulls, toDialect, wrapRoot } from '../../src/schema/dialects.js';

const described = (schema) => compileSchema(schema).jsonSchema;
const accepts = (schema, value) => compileSchema(schema).validate(value).ok;
const convert = (schema, dialect) => toDialect(wrapRoot(described(schema)).schema, dialect);
const field = (schema, dialect) => convert(Type.Object({ a: schema }), dialect).properties.a;
const tree = Type.Object({ note: Type.Optional(Type.String()), kids: Type.Array(Type.This()) });
const many = (count, schema) =>
  Type.Object(Object.fromEntries(Array.from({ length: count }, (_, n) => [`p${n}`, schema])));

test('only a root that is no plain object is wrapped, and its references still hold', () => {
  expect(wrapRoot(described(tree))).toEqual({ schema: described(tree), wrapped: false });
  expect(wrapRoot({ type: 'object', allOf: [{ oneOf: [{}] }] }).wrapped).toBe(true);
  const { schema, wrapped } = wrapRoot({ type: 'array', items: { $ref: '#' } });
  expect(wrapped).toBe(true);
  expect(accepts(schema, { value: [[], [[]]] })).toBe(true);
  expect(accepts(schema, { value: [{ value: [] }] })).toBe(false);
});

test('OpenAI gets closed objects whose optional fields are nullable', () => {
  const schema = z.object({ kind: z.literal('a'), note: z.string().max(3).describe('Why.').optional() });
  expect(convert(schema, 'openai')).toEqual({
    type: 'object',
    properties: {
      kind: { type: 'string', enum: ['a'] },
      note: { anyOf: [{ type: 'string', description: 'Why.\n{"maxLength":3}' }, { type: 'null' }] },
    },
    required: ['kind', 'note'],
    additionalProperties: false,
  });
  expect(convert(schema, 'openai')).toBe(convert(schema, 'openai'));
});

test('each vendor keeps the constraints that it knows, and reads of the rest', () => {
  const bounded = Type.Integer({ minimum: 1, multipleOf: 2 });
  expect(field(bounded, 'openai')).toEqual({ type: 'integer', minimum: 1, multipleOf: 2 });
  expect(field(bounded, 'gemini')).toEqual({ type: 'integer', minimum: 1, description: '{"multipleOf":2}' });
  expect(field(bounded, 'anthropic')).toEqual({
    type: 'integer',
    description: '{"minimum":1,"multipleOf":2}',
  });
  expect(field(Type.String({ pattern: '(?=a)' }), 'anthropic')).not.toHaveProperty('pattern');
});

test('a tuple stays one only for Gemini', () => {
  const tuple = Type.Tuple([Type.String(), Type.Number()]);
  const items = [{ type: 'string' }, { type: 'number' }];
  expect(field(tuple, 'gemini')).toEqual({ type: 'array', minItems: 2, maxItems: 2, prefixItems: items });
  expect(field(tuple, 'openai')).toMatchObject({ items: { anyOf: items }, maxItems: 2 });
});

test.each(['openai', 'anthropic', 'gemini'])(
  '%s gets an intersection with a union as plain branches',
  (dialect) => {
    const tagged = z.discriminatedUnion('t', [
      z.object({ t: z.literal('a') }),
      z.object({ t: z.literal('b'), n: z.number() }),
    ]);
    const converted = convert(
      { allOf: [described(z.object({ id: z.string() })), described(tagged)] },
      dialect,
    );
    expect(JSON.stringify(converted)).not.toMatch(/allOf|oneOf|const/);
    expect(accepts(converted, { value: { id: 'x', t: 'b', n: 1 } })).toBe(true);
    expect(accepts(converted, { value: { id: 'x', t: 'b' } })).toBe(false);
    expect(accepts(converted, { value: { t: 'a' } })).toBe(false);
  },
);

test('recursion is kept for OpenAI, and made optional for Gemini', () => {
  expect(accepts(convert(tree, 'openai'), { note: null, kids: [{ note: 'a', kids: [] }] })).toBe(true);
  expect(convert(tree, 'gemini')).toMatchObject({
    required: [],
    properties: { kids: { items: { $ref: '#' } } },
  });
});

test('nothing stands beside a reference', () => {
  const schema = {
    type: 'object',
    properties: { a: { $ref: '#/$defs/n', description: 'A.' } },
    required: ['a'],
    $defs: { n: { type: 'number' } },
  };
  expect(convert(schema, 'openai').properties.a).toEqual({
    description: 'A.',
    anyOf: [{ $ref: '#/$defs/n' }],
  });
  expect(convert(schema, 'anthropic').properties.a).toEqual({ description: 'A.', type: 'number' });
});

test('Gemini takes a record', () => {
  expect(field(Type.Record(Type.String(), Type.Number()), 'gemini').additionalProperties).toEqual({
    type: 'number',
  });
});

test.each([
  [
    'openai',
    Type.Object({ a: Type.Array(Type.Record(Type.String(), Type.Null())) }),
    '$.a[] is an open record',
  ],
  ['anthropic', z.object({ a: z.record(z.string(), z.number()) }), '$.a is an open record'],
  ['openai', Type.Object({ a: Type.Unknown() }), '$.a has no type'],
  ['anthropic', tree, '$.kids[] is recursive'],
  ['gemini', { type: 'array', items: { $ref: '#' } }, 'is recursive other than through a property'],
  [
    'openai',
    { type: 'object', properties: { a: { $ref: '#', required: ['a'] } } },
    'is recursive or too large',
  ],
  ['anthropic', many(25, Type.Optional(Type.Null())), 'over 24 optional properties'],
  ['openai', Array.from({ length: 11 }).reduce((a) => Type.Object({ a }), Type.Null()), 'over 10 levels'],
])('%s refuses what it cannot take, naming the place (%#)', (dialect, schema, message) => {
  expect(() => convert(schema, dialect)).toThrow(
    expect.objectContaining({ code: 'unsupported', message: expect.stringContaining(message) }),
  );
});

test('only nulls that stand for absent fields are dropped', () => {
  const schema = z.object({
    a: z.string().optional(),
    b: z.string().nullish(),
    c: z.string(),
    d: z.array(z.null()),
  });
  const value = { a: null, b: null, c: null, d: [null], e: null };
  expect(dropNulls(value, described(schema))).toStrictEqual({ b: null, c: null, d: [null], e: null });
  expect(value).toHaveProperty('a');
  expect(dropNulls({ kids: [{ note: null, kids: [] }] }, described(tree))).toStrictEqual({
    kids: [{ kids: [] }],
  });
});

test('a later tag decides what a null means, at any depth of nested unions', () => {
  const node = z.lazy(() =>
    z.union([
      z.object({
        next: node.optional(),
        box: z.object({ n: z.number().optional() }),
        tag: z.literal('optional'),
      }),
      z.object({
        next: node.optional(),
        box: z.object({ n: z.number().nullable() }),
        tag: z.literal('nullable'),
      }),
    ]),
  );
  let [sent, meant] = [{ next: null }, {}];
  for (let depth = 0; depth < 50; depth++) {
    const tag = depth % 2 ? 'optional' : 'nullable';
    sent = { next: { ...sent, box: { n: null }, tag } };
    meant = { next: { ...meant, box: depth % 2 ? {} : { n: null }, tag } };
  }
  expect(dropNulls(sent.next, described(node))).toStrictEqual(meant.next);
});
