import { expect, onTestFinished, test, vi } from 'vitest';
import { scripted } from '../structured/rig.js';
import { open } from '../tools/harness.js';

const BACKTRACKS = '^(a+)+$';
const ALMOST = `${'a'.repeat(64)}!`;
const TOO_SLOW = [{ path: '$', message: expect.stringContaining('too long to check') }];

const holding = (text) => ({ type: 'object', properties: { text, note: { type: 'string' } } });

const SLOW = [
  ['pattern', { pattern: BACKTRACKS }, ALMOST],
  ['negated pattern', { not: { pattern: BACKTRACKS } }, ALMOST],
  ['pattern of keys', { patternProperties: { [BACKTRACKS]: false } }, { [ALMOST]: 1 }],
];

test.each(SLOW)('a %s that backtracks is cut short in output that has a null', async (_, schema, text) => {
  const { client } = scripted([JSON.stringify({ text, note: null })]);
  await expect(client.generate('Go', { schema: holding(schema) })).rejects.toMatchObject({
    code: 'invalid_output',
  });
});

test.each(SLOW)('a %s that backtracks is cut short in streamed output', async (_, schema, text) => {
  const { client } = scripted([JSON.stringify({ text })]);
  const read = async () => {
    for await (const _event of client.stream('Go', { schema: holding(schema) }));
  };
  await expect(read()).rejects.toMatchObject({ code: 'invalid_output' });
});

/** Each branch checks the operand before it finds that the operator is not its own. */
const expression = ($ref) => ({
  type: 'object',
  anyOf: ['not', 'neg', 'abs'].map((op) => ({ properties: { of: { $ref }, op: { const: op } } })),
});
const nested = (depth) => (depth === 0 ? {} : { of: nested(depth - 1), op: 'abs' });

test.each([
  ['at the root', expression('#')],
  [
    'in $defs',
    { type: 'object', properties: { of: { $ref: '#/$defs/e' } }, $defs: { e: expression('#/$defs/e') } },
  ],
])('a union %s that would check a deep value exponentially often is cut short', async (_, schema) => {
  const { session } = await open({ schema });
  expect((await session.execute('act', nested(40))).issues).toEqual(TOO_SLOW);
  expect((await session.execute('act', nested(5))).state).toBe('succeeded');
});

test('a pause of the process during a check does not make a valid value invalid', async () => {
  const { session } = await open({ schema: holding({ pattern: 'paused|stopped' }) });
  // oxlint-disable-next-line typescript/unbound-method
  const matches = RegExp.prototype.test;
  let pauses = 1;
  const spy = vi.spyOn(RegExp.prototype, 'test').mockImplementation(function (text) {
    if (text === 'paused' && pauses-- > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    return matches.call(this, text);
  });
  onTestFinished(() => spy.mockRestore());

  expect((await session.execute('act', { text: 'paused' })).state).toBe('succeeded');
  expect(pauses).toBeLessThan(1);
});

test('output on which a pattern runs out of stack is invalid', async () => {
  const { client } = scripted([JSON.stringify({ text: 'a'.repeat(4_000_000) })]);
  await expect(
    client.generate('Go', { schema: holding({ pattern: '^((((.)|\\n)))*$' }) }),
  ).rejects.toMatchObject({
    code: 'invalid_output',
  });
});
