import { Type } from 'typebox';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { compileSchema } from '../../src/schema/compile.js';
import { dropNulls, wrapRoot } from '../../src/schema/dialects.js';
import { PartialJson } from '../../src/schema/partial.js';

function snapshots(deltas, schema = {}, options = {}) {
  const partial = new PartialJson({ schema: compileSchema(schema).jsonSchema, ...options });
  const shown = [];
  for (const delta of deltas) {
    partial.push(delta);
    const value = partial.snapshot();
    if (value !== undefined) shown.push({ value, text: JSON.stringify(value) });
  }
  return shown;
}
const texts = (text, ...rest) => snapshots(text.split(''), ...rest).map((shown) => shown.text);

function isPrefix(part, whole) {
  if (typeof part === 'string') {
    const splitsPair = whole.codePointAt(part.length - 1) > 0xffff;
    return whole.startsWith(part) && !splitsPair;
  }
  if (typeof part !== 'object' || part === null) return part === whole;
  return (
    Array.isArray(part) === Array.isArray(whole) &&
    Object.keys(part).every((key) => Object.hasOwn(whole, key) && isPrefix(part[key], whole[key]))
  );
}

const split = (text, sizes) => {
  const deltas = [];
  for (let at = 0; at < text.length; at += deltas.at(-1).length)
    deltas.push(text.slice(at, at + sizes[deltas.length % sizes.length]));
  return deltas;
};
const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

test('for any JSON and any split, each snapshot is a prefix of the final value and stays unchanged', async () => {
  const awkward = fc.string({
    unit: fc.constantFrom('a', '"', '\\', '\n', 'é', '😀', '\ufeff', '\ud83d', '\ude00'),
  });
  const spellings = [
    (text) => text,
    (text) =>
      text.replaceAll(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
    (text) => text.replaceAll(/(?<!\\)\\u(d[89a-f]..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16))),
  ];
  const values = fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.dictionary(awkward, fc.array(awkward)));
  await fc.assert(
    fc.property(values, sizes, fc.constantFrom(...spellings), fc.nat(1), (value, lengths, spell, indent) => {
      const text = `${spell(JSON.stringify(value, null, indent))} `;
      const final = JSON.parse(text);
      const shown = snapshots(split(text, lengths));
      for (const snapshot of shown) {
        expect(isPrefix(snapshot.value, final)).toBe(true);
        expect(JSON.stringify(snapshot.value)).toBe(snapshot.text);
      }
      expect(shown.at(-1).value).toEqual(final);
    }),
    { seed: 5, numRuns: 1000 },
  );
});

test('through unions, snapshots are prefixes of the unwrapped value without its stand-in nulls', async () => {
  const row = (tag, n) => z.object({ n, box: z.object({ n }), tag: z.literal(tag) });
  const schema = z.array(
    z.discriminatedUnion('tag', [row('optional', z.int().optional()), row('nullable', z.int().nullable())]),
  );
  const n = fc.option(fc.nat(), { freq: 2 });
  const rows = fc.array(
    fc.record({ n, box: fc.record({ n }), tag: fc.constantFrom('optional', 'nullable') }),
  );
  await fc.assert(
    fc.property(rows, sizes, (value, lengths) => {
      const final = dropNulls(value, compileSchema(schema).jsonSchema);
      const shown = snapshots(split(JSON.stringify({ value }), lengths), schema, {
        wrapped: true,
        dropNulls: true,
      });
      expect(schema.safeParse(final).success).toBe(true);
      expect(shown.every((snapshot) => isPrefix(snapshot.value, final))).toBe(true);
      expect(shown.at(-1).value.map(({ tag, n }) => [tag, n])).toEqual(final.map(({ tag, n }) => [tag, n]));
    }),
    { seed: 5 },
  );
});

test('a small document shows each change once, and no unfinished key, number or literal', () => {
  expect(texts('{"ab":12,"c":["x\\n",true]}')).toEqual([
    '{}',
    '{"ab":12}',
    ...['', '""', '"x"', '"x\\n"', '"x\\n",true'].map((items) => `{"ab":12,"c":[${items}]}`),
  ]);
});

test('a long string with no long run of plain text shows whole from one delta', () => {
  const value = 'ab\n'.repeat(200_000);
  expect(snapshots([JSON.stringify(value)])[0].value === value).toBe(true);
});

test('the schema may be given already wrapped', () => {
  expect(texts('{"value":"a"}', wrapRoot({ type: 'string' }).schema, { wrapped: true })).toEqual([
    '""',
    '"a"',
  ]);
});

const tagged = Type.Union([
  Type.Object({ t: Type.Literal(1), v: Type.String() }),
  Type.Object({ t: Type.Literal(2), v: Type.Null() }),
]);
const sealed = Type.Intersect([Type.Object({ a: Type.Number() }), Type.Object({})], {
  unevaluatedProperties: false,
});

test.each([
  ['a wrong type', { items: { type: 'number' } }, '[1,"a",2]', '[1]'],
  ['a number out of range', { items: { maximum: 5 } }, '[5,6,1]', '[5]'],
  ['no member of the enum', { enum: ['abc', 'x'] }, '"abx"', '"ab"'],
  ['too long a string', { maxLength: 2 }, '"😀😀a"', '"😀😀"'],
  ['too many items', { maxItems: 1 }, '[1,[2]]', '[1]'],
  ['a repeated item', { uniqueItems: true }, '[1,1,2]', '[1]'],
  [
    'a forbidden property',
    { properties: { a: {} }, additionalProperties: false },
    '{"a":1,"b":"x"}',
    '{"a":1}',
  ],
  ['an unevaluated property', sealed, '{"a":1,"b":"x"}', '{"a":1}'],
  ['a missing property', { items: { required: ['a'] } }, '[{},1]', '[{}]'],
  ['a wrong format', { items: { format: 'date' } }, '["x",1]', '["x"]'],
  ['a negated value', { items: { not: { const: 2 } } }, '[1,2,3]', '[1]'],
  ['the wrong branch', tagged, '{"t":2,"v":"x"}', '{"t":2}'],
  ['a fault behind a reference', { type: 'array', items: { $ref: '#' } }, '[[[1]]]', '[[[]]]'],
  ['a repeated key', {}, '{"a":1,"a":2}', '{"a":1}'],
  ['a trailing comma', {}, '[[1,],2]', '[[1]]'],
  ['a missing colon', {}, '{"a" "b"}', '{}'],
  ['a wrong bracket', {}, '[[1 },2]', '[[1]]'],
  ['a second value', {}, '[] [1]', '[]'],
  ['prose', {}, 'Sure! [1]', undefined],
])('snapshots end at %s', (_, schema, text, last) => {
  expect(texts(text, schema).at(-1)).toBe(last);
});

test('snapshots end at the limits on depth and nodes', () => {
  const limits = { maxJsonDepth: 2, maxJsonNodes: 4 };
  expect(texts('[[[1]]]', {}, { limits }).at(-1)).toBe('[[]]');
  expect(texts('[1,2,3,4,5]', {}, { limits }).at(-1)).toBe('[1,2,3]');
});

test('__proto__ is a field like any other', () => {
  const shown = snapshots('{"__proto__":{"a":"b"},"c":"d"}'.split(''));
  expect(shown.every(({ value }) => Object.getPrototypeOf(value) === Object.prototype)).toBe(true);
  expect(shown.at(-1).text).toBe('{"__proto__":{"a":"b"},"c":"d"}');
});

test('a long array is copied in proportion to its text, shares its items, and shows whole once more text has come', () => {
  const text = JSON.stringify(Array.from({ length: 20_000 }, (_, n) => [n]));
  const partial = new PartialJson({ schema: {} });
  const shown = split(text, [16])
    .map((delta) => (partial.push(delta), partial.snapshot()))
    .filter(Boolean);
  expect(shown.reduce((items, { length }) => items + length, 0)).toBeLessThan(text.length * 8);
  expect(shown.at(-1)[0]).toBe(shown[0][0]);

  const cut = new PartialJson({ schema: {} });
  cut.push(text.slice(0, -1));
  cut.snapshot();
  cut.push(',"a');
  expect(cut.snapshot()).toBeUndefined();
  cut.push('a'.repeat(5000));
  expect(cut.snapshot()).toHaveLength(20_001);
});
