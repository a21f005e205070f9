import { expect, test } from 'vitest';
import { scripted } from '../structured/rig.js';
import { failureOf } from '../support/protocols.js';
import { justUnder, MIB, MINUTE_MS, nested, twice } from './sizes.js';

function setUp(script, options = {}) {
  const { clock, provider, client } = scripted(script, options);
  const generate = (prompt = 'Go.') => client.generate(prompt, { schema: { type: 'object' } });
  return { clock, provider, generate };
}

test('there is one attempt, unless up to four are asked for', async () => {
  const script = ['no', 'no', 'no', '{}'];

  expect(await failureOf(setUp(script).generate())).toMatchObject({ code: 'malformed_output', attempts: 1 });
  expect(await setUp(script, { maxAttempts: 4 }).generate()).toMatchObject({ ledger: { attempts: 4 } });
  expect(() => setUp(script, { maxAttempts: 5 })).toThrow(
    expect.objectContaining({ code: 'invalid_options' }),
  );
});

test('a generation has 5 minutes', async () => {
  const { generate, provider, clock } = setUp(() => ({ text: '{}', stall: 'before-headers' }));
  const [inTime, late] = [generate(), failureOf(generate())];
  await provider.request(1);

  clock.increment(5 * MINUTE_MS - 1);
  provider.requests[0].resume();
  expect((await inTime).data).toEqual({});
  clock.increment(1);
  expect(await late).toMatchObject({ code: 'timeout', ledger: { entries: [{ state: 'unknown' }] } });
});

test.each([
  ['4 MiB', { text: justUnder(4 * MIB) }, { text: twice(4 * MIB) }, 'output_too_large'],
  ['a depth of 64', nested(64), nested(640), 'malformed_output'],
  ['1,000,000 nodes', { all: Array(999_990).fill(0) }, { all: Array(2_000_000).fill(0) }, 'malformed_output'],
])('output may have %s, and larger output is still in the ledger', async (_, under, over, code) => {
  const text = JSON.stringify(under);
  const { generate } = setUp([text, JSON.stringify(over)]);

  expect(JSON.stringify((await generate()).data) === text).toBe(true);
  expect(await failureOf(generate())).toMatchObject({ code, ledger: { accountedTokens: 15 } });
});

test('a generation may reserve 1,000,000 tokens, and a larger one is not sent', async () => {
  const { generate, provider } = setUp(['{}']);

  expect(await failureOf(generate('x'.repeat(1_000_000)))).toMatchObject({
    code: 'budget_exceeded',
    effect: 'none',
  });
  expect((await generate('x'.repeat(990_000))).data).toEqual({});
  expect(provider.requests).toHaveLength(1);
});
