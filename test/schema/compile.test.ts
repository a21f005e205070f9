import { Type } from 'typebox';
import { toJsonSchema, toStandardJsonSchema } from '@valibot/to-json-schema';
import * as fc from 'fast-check';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { Invalid } from '../../src/runtime/check.js';
import { compileSchema } from '../../src/schema/compile.js';
import { open } from '../tools/harness.js';

const tree = Type.Cyclic({ Tree: Type.Object({ kids: Type.Array(Type.Ref('Tree')) }) }, 'Tree');
const linked = Type.Cyclic({ A: Type.Object({ b: Type.Ref('B') }), B: Type.Integer() }, 'A');
const word = v.pipe(v.string(), v.minLength(2));
const draft7 = (schema) => structuredClone(z.toJSONSchema(schema, { target: 'draft-7' }));

test.each([
  ['a tuple', Type.Tuple([Type.String(), Type.Number()]), ['a', 1], ['a', 1, 2]],
  ['a record', Type.Record(Type.String(), Type.Number()), { a: 1 }, { a: '1' }],
  [
    'a recursive type used twice',
    Type.Tuple([tree, tree]),
    [{ kids: [] }, { kids: [{ kids: [] }] }],
    [{ kids: [] }, { kids: [1] }],
  ],
  ['a module', linked, { b: 1 }, { b: 1.5 }],
  [
    'a closed intersection',
    Type.Intersect([Type.Object({ a: Type.Null() }), Type.Object({})], { unevaluatedProperties: false }),
    { a: null },
    { a: null, b: 1 },
  ],
  ['a format', Type.String({ format: 'date-time' }), '2024-01-01T00:00:00Z', 'noon'],
  ['a draft-07 tuple', draft7(z.tuple([z.cuid2()], z.number())), ['abc', 1], ['abc', 'b']],
  ['definitions', { $ref: '#/definitions/n', definitions: { n: { type: 'number' } }, 'x-note': 1 }, 1, '1'],
  [
    'a pointer to a property',
    { properties: { a: { type: 'null' }, b: { $ref: '#/properties/a' } } },
    { b: null },
    { b: 1 },
  ],
  ['dependencies', { dependencies: { a: ['b'] } }, { a: 1, b: 1 }, { a: 1 }],
  ['a loose escape', { pattern: '^a\\_$' }, 'a_', 'a'],
  ['own properties', { required: ['toString'] }, { toString: 1 }, {}],
  [
    'unique objects',
    { uniqueItems: true },
    [{ valueOf: 1 }, { valueOf: 2 }],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
  ],
  ['an enum of objects', { enum: [{ valueOf: 1 }, null] }, { valueOf: 1 }, { valueOf: 2 }],
  ['a draft-04 bound', { minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false }, 1, 0],
  [
    'a UUID of one version',
    { format: 'uuid4' },
    '123e4567-e89b-42d3-a456-426614174000',
    '123e4567-e89b-12d3-a456-426614174000',
  ],
  ['base64', { format: 'base64' }, 'a+8=', 'a-8='],
  ['base64url', { format: 'base64url' }, 'a-8', 'a+8'],
  ['any IP address', { format: 'ipvanyaddress' }, '::1', 'localhost'],
  ["Gemini's ordering", { type: 'object', propertyOrdering: ['a'] }, {}, 1],
  ['cents', { multipleOf: 0.01 }, 19.99, 19.995],
  ['no defaults', { properties: { a: { type: 'number', default: 1 } } }, {}, { a: '1' }],
  ['zod', z.object({ a: z.int() }), { a: 1 }, { a: 1.5 }],
  ['valibot', toStandardJsonSchema(word), 'ab', 'a'],
  ['a pair', { jsonSchema: toJsonSchema(word), validator: word }, 'ab', 'a'],
])('%s is judged at once', (_, schema, good, bad) => {
  const { validate } = compileSchema(schema);
  expect(JSON.stringify(validate(structuredClone(good)))).toBe(JSON.stringify({ ok: true, value: good }));
  expect(validate(bad)).toMatchObject({ ok: false, issues: expect.arrayContaining([expect.anything()]) });
});

test.each([
  [{ properties: { a: { minLenght: 1 } } }, /unknown keyword: "minLenght"/],
  [{ $ref: 'https://schemas.invalid/a.json' }, /never fetched/],
  [{ type: 'string', format: 'emial' }, /unknown format/],
  [{ minLength: -1 }, /minLength must be >= 0/],
  [{ $async: true }, /\$async/],
  [{ anyOf: [{ $ref: '#' }] }, /back to itself/],
  [{ $ref: '#/$defs/a', $defs: { a: { $ref: '#' } } }, /back to itself/],
  [JSON.parse('{"properties":{"__proto__":{"type":"null"}}}'), /__proto__/],
  [Type.Undefined(), /not a valid JSON Schema/],
  [word, /jsonSchema, validator/],
  ['string', /must be an object/],
])('a schema that cannot be enforced is refused (%#)', (schema, message) => {
  expect(() => compileSchema(schema)).toThrow(Invalid);
  expect(() => compileSchema(schema)).toThrow(message);
});

const oddName = fc.constantFrom('a', '', '$id', '$ref', 'constructor', '%', '~/', '"\\', '😀', '\ud83d');
const { oddSchema } = fc.letrec((tie) => {
  const inner = fc.oneof({ maxDepth: 3 }, fc.boolean(), tie('oddSchema'));
  const each = (keywords, value) => fc.tuple(fc.constantFrom(...keywords.split(' ')), value);
  const entry = fc.oneof(
    each('items not if else contains additionalProperties propertyNames', inner),
    each('allOf anyOf oneOf prefixItems', fc.array(inner, { minLength: 1, maxLength: 2 })),
    each('properties patternProperties $defs', fc.dictionary(oddName, inner, { maxKeys: 2 })),
    each('minItems maxLength minContains maxContains minimum multipleOf', fc.nat(2)),
    each('required enum examples', fc.uniqueArray(oddName, { maxLength: 10 })),
    each('const default', fc.dictionary(oddName, oddName, { maxKeys: 2 })),
    each('pattern title id unknown', fc.constantFrom('^a', '(', '\\_')),
    each('type', fc.constantFrom('object', 'array', 'string', 'null')),
    each('format', fc.constantFrom('date', 'int32', 'path', 'odd')),
    each('$ref', fc.constantFrom('#', '#/$defs/a', '#/$defs/constructor', '#/properties/%')),
  );
  return { oddSchema: fc.array(entry, { maxLength: 3 }).map(Object.fromEntries) };
});

test('a schema that cannot be compiled is refused at once, never when its first value comes', async () => {
  const verdicts = (await fc.sample(oddSchema, { seed: 1, numRuns: 2000 })).flatMap((schema) => {
    let compiled;
    try {
      compiled = compileSchema(schema);
    } catch (thrown) {
      if (thrown instanceof Invalid) return [];
      throw thrown;
    }
    return [compiled.validate({ a: ['a'] }).ok];
  });
  expect(new Set(verdicts)).toEqual(new Set([true, false]));
});

test('Type.This is refused where its type and its $ref mean different schemas', async () => {
  const fields = { kids: Type.Array(Type.This()) };
  for (const tree of [Type.Object(fields), Type.Array(Type.Object(fields))]) {
    await expect(open({ schema: Type.Object({ tree }) })).rejects.toMatchObject({
      code: 'unsupported',
      message: expect.stringContaining('Type.Cyclic'),
    });
  }
  const { session } = await open({ schema: Type.Object({ tree: Type.Object(fields, { $id: 'Tree' }) }) });
  expect((await session.execute('act', { tree: { kids: [{ kids: [] }] } })).state).toBe('succeeded');
});

test('a refinement of TypeBox is refused, and not left unchecked', async () => {
  const even = Type.Refine(Type.Integer(), (count) => count % 2 === 0);
  await expect(open({ schema: Type.Object({ counts: Type.Array(even) }) })).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining('Type.Refine'),
  });
});

test('issues say where and what to mend', () => {
  const schema = Type.Object(
    { rows: Type.Array(Type.Unsafe({ enum: ['a', 'b'] })) },
    { additionalProperties: false },
  );
  expect(compileSchema(schema).validate({ rows: ['a', 'c'], 'an extra': 1 }).issues).toEqual([
    { path: '$["an extra"]', message: 'is not an allowed property' },
    { path: '$.rows[1]', message: 'must be one of ["a","b"]' },
  ]);
  expect(compileSchema(z.object({ a: z.array(z.null()) })).validate({ a: [1] }).issues[0].path).toBe(
    '$.a[0]',
  );
});

test('issues are bounded in count and length', () => {
  const value = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`${n}`.repeat(999), 1]));
  const { issues } = compileSchema({ additionalProperties: false }).validate(value);
  expect(issues.map(({ path }) => path.length)).toEqual(Array(10).fill(300));
});

test('an asynchronous validator gives a promise of its output', async () => {
  const { validate } = compileSchema(z.string().transform(async (text) => text.length));
  await expect(validate('abc')).resolves.toEqual({ ok: true, value: 3 });
});

test('equal schemas are compiled once, and a changed one again', () => {
  const schema = { properties: { a: { type: 'string' } } };
  const first = compileSchema(schema);
  expect(compileSchema(schema)).toBe(first);
  expect(compileSchema(structuredClone(schema))).toBe(first);

  schema.properties.a.maxLength = 1;
  expect(compileSchema(schema).validate({ a: 'ab' }).ok).toBe(false);
  expect(first.validate({ a: 'ab' }).ok).toBe(true);
});

test('a host that defines 1,000 tools anew for each request compiles them once', () => {
  const compileAll = () => Array.from({ length: 1000 }, (_, n) => compileSchema({ required: [`field${n}`] }));
  const first = new Set(compileAll());
  expect(compileAll().filter((compiled) => !first.has(compiled)).length).toBe(0);
});

test('schemas may share an $id, and old ones leave the cache', () => {
  const first = compileSchema({ $id: 'same', const: -1 });
  for (let n = 0; n < 1100; n++) expect(compileSchema({ $id: 'same', const: n }).validate(n).ok).toBe(true);
  expect(compileSchema({ $id: 'same', const: -1 })).not.toBe(first);
});

test.each([
  ['a named zod object', z.object({ b: z.int() }).meta({ id: 'Named' })],
  ['a TypeBox module', linked],
  [
    'a recursive pydantic model',
    {
      $ref: '#/$defs/N',
      $defs: { N: { type: 'object', properties: { b: { type: 'integer' }, next: { $ref: '#/$defs/N' } } } },
    },
  ],
])('%s, whose root is a reference, can be the arguments of a tool', async (_, schema) => {
  const { session, executor } = await open({ schema });
  expect(executor.definitions()[0].schema).toMatchObject({ type: 'object', properties: { b: {} } });
  expect((await session.execute('act', { b: 1 })).state).toBe('succeeded');
  expect((await session.execute('act', { b: 1.5 })).state).toBe('invalid');
});
