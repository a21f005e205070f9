import { expect, test } from 'vitest';
import { failureOf } from '../support/protocols.js';
import { scripted } from '../structured/rig.js';
import { open, tool } from '../tools/harness.js';

const named = (count, make) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`n${at}`, make(at)]));
const wide = (count, make = () => ({ type: 'string' })) => ({
  type: 'object',
  properties: named(count, make),
});
const ref = (at) => ({ $ref: `#/$defs/n${at}` });
const chain = (count, link = (next) => next) => ({
  ...wide(1, () => ref(0)),
  $defs: named(count, (at) => (at === count - 1 ? { type: 'string' } : link(ref(at + 1)))),
});

const branches = (count, type) => ({
  type: 'object',
  anyOf: Array.from({ length: count }, () => ref(0)),
  $defs: { n0: type },
});
const under = (keyword, length, inner) => ({ type: 'object', [keyword]: { ['n'.repeat(length)]: inner } });

test.each([
  ['schemas', wide(100, () => wide(50)), /over 5000 schemas/],
  ['properties', wide(1001), /over 1000 properties/],
  [
    'branches',
    { type: 'object', anyOf: Array.from({ length: 1001 }, () => ({})) },
    /over 1000 properties or branches/,
  ],
  ['dependent names', { type: 'object', dependentRequired: named(501, () => ['a']) }, /dependentRequired/],
  ['references in a chain', chain(199), /over 200 levels/],
  ['references in a far longer chain', chain(4900), /over 200 levels/],
  [
    'references met from their far end',
    { ...chain(900), ...wide(900, (at) => ref(899 - at)) },
    /over 200 levels/,
  ],
  ['checks of one value', chain(50, (next) => ({ allOf: [next, next] })), /apply to one value/],
  ['checks under a long name', under('properties', 21_000, wide(100)), /names that lead/],
  [
    'checks under a long pattern',
    under('patternProperties', 21_000, { anyOf: [wide(100, () => false)] }),
    /names that lead/,
  ],
  [
    'dependents under a long name',
    under('properties', 21_000, { dependentRequired: named(50, () => ['a']) }),
    /names that lead/,
  ],
  [
    'names that one name needs',
    { type: 'object', dependentRequired: { a: Object.keys(named(900, () => true)) } },
    /repeat/,
  ],
  ['branches of one wide type', branches(900, wide(900)), /repeat/],
  [
    'branches of a type that inherits a long name',
    branches(100, { allOf: [under('properties', 21_000, true)] }),
    /repeat/,
  ],
])('a schema with too many %s is refused by name, before any request', async (_, schema, message) => {
  const refusal = { code: 'request_too_large', message: expect.stringMatching(message) };
  const { client, provider } = scripted();

  expect(() => tool({ schema })).toThrow(expect.objectContaining(refusal));
  expect(await failureOf(client.generate('Go.', { schema }))).toMatchObject(refusal);
  expect(await failureOf(provider.stream('Go.', { output: { schema } }).next())).toMatchObject(refusal);
  expect(provider.requests).toEqual([]);
});

test.each([
  ['wide', wide(1000)],
  ['deep', chain(198)],
  ['long in its names', { ...wide(1), allOf: [under('properties', 19_000, wide(100))] }],
  ['full of branches of one type', branches(500, wide(100))],
  [
    'full of references to one type',
    { ...wide(1000, (at) => (at ? ref(0) : { type: 'string' })), $defs: { n0: wide(100) } },
  ],
])('a schema that is as %s as is allowed is enforced', async (_, schema) => {
  const { session } = await open({ schema });
  expect((await session.execute('act', { n0: 'a' })).state).toBe('succeeded');
  expect((await session.execute('act', { n0: 1 })).state).toBe('invalid');
});

test('the wrapper around a root does not count against the limits', async () => {
  const schema = { type: 'array', items: ref(0), $defs: chain(198).$defs };
  expect((await scripted(['{"value":["a"]}']).client.generate('Go.', { schema })).data).toEqual(['a']);
});
