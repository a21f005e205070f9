import { Type } from 'typebox';
import { ToolRefusal } from 'sluice-ai/tools';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { ALICE, deferred, isPending, open, tool, turn } from './harness.js';

const phases = (audit) => audit.map(({ phase, state }) => [phase, state]);

test('a call is validated, authorized, reauthorized and handled, under one generated id', async () => {
  const seen = [];
  const note = (step, answer) => (context, args) => (seen.push([step, context, args]), answer);
  const { session, audit } = await open({
    schema: z.object({ count: z.string().transform(Number) }),
    privileged: true,
    authorize: note('authorize', true),
    reauthorize: note('reauthorize', true),
    handler: note('handler', { done: true }),
  });

  const outcome = await session.execute(
    'act',
    { count: '2', tenant: 'other', executionId: 'mine' },
    { deps: 'db' },
  );

  const { executionId } = outcome;
  expect(outcome).toEqual({
    state: 'succeeded',
    executionId: expect.stringMatching(/^[\da-f-]{36}$/),
    result: { done: true },
  });
  const context = {
    principal: ALICE,
    executionId,
    idempotencyKey: executionId,
    signal: expect.any(AbortSignal),
    sideEffect: true,
    deps: 'db',
  };
  expect(seen).toEqual(['authorize', 'reauthorize', 'handler'].map((step) => [step, context, { count: 2 }]));
  expect(audit).toStrictEqual([
    { name: 'act', executionId, phase: 'started', state: undefined },
    { name: 'act', executionId, phase: 'terminal', state: 'succeeded' },
    { name: 'act', executionId, phase: 'settled', state: 'succeeded' },
  ]);
  expect((await session.execute('act', { count: '2' })).executionId).not.toBe(executionId);
});

test.each([
  [{ name: 'has space' }, /name must be/],
  [{ name: 'x'.repeat(65) }, /name must be/],
  [{ description: undefined }, /description is required/],
  [{ schema: undefined }, /schema is required/],
  [{ schema: { type: 'string' } }, /schema must describe an object/],
  [{ sideEffect: undefined }, /sideEffect is required/],
  [{ authorize: undefined }, /authorize is required/],
  [{ handler: undefined }, /handler is required/],
  [{ privileged: true }, /reauthorize is required/],
])('a tool with %o is refused', (spec, message) => {
  expect(() => tool(spec)).toThrow(
    expect.objectContaining({ code: 'invalid_options', message: expect.stringMatching(message) }),
  );
});

test('registration is bounded, and a name has one tool', async () => {
  const { executor } = await open({}, { maxTools: 2, maxDescriptionLength: 5 });

  expect(() => executor.register(tool())).toThrow(/already registered/);
  expect(() => executor.register({ ...tool({ name: 'b' }) })).toThrow(/made by defineTool/);
  expect(() => executor.register(tool({ name: 'b', description: 'Longer' }))).toThrow(/maxDescriptionLength/);
  executor.register(tool({ name: 'b' }));
  expect(() => executor.register(tool({ name: 'c' }))).toThrow(/maxTools/);
  expect(executor.definitions()).toEqual(
    ['act', 'b'].map((name) => ({ name, description: 'Acts.', schema: { type: 'object' } })),
  );
});

test('a disposed registration stops new calls, and leaves admitted and queued ones alone', async () => {
  const { executor, session } = await open({}, { maxConcurrent: 1, maxQueued: 1 });
  const work = deferred();
  const lease = executor.register(tool({ name: 'old', handler: () => work.promise }));
  const admitted = [session.execute('old', {}), session.execute('old', {})];

  lease.dispose();
  expect(await session.execute('old', {})).toMatchObject({ state: 'unknown-tool' });
  executor.register(tool({ name: 'old', handler: () => 'second' }));
  lease.dispose();
  work.resolve('first');

  expect(await Promise.all(admitted)).toMatchObject([{ result: 'first' }, { result: 'first' }]);
  expect(await session.execute('old', {})).toMatchObject({ result: 'second' });
});

test.each(['nope', 'constructor', 7, undefined])(
  '%s is an unknown tool, whose name stays out of the audit',
  async (name) => {
    const { session, audit } = await open();
    const { state, executionId } = await session.execute(name, {});

    expect(state).toBe('unknown-tool');
    expect(audit).toEqual([
      { executionId, phase: 'started' },
      { executionId, phase: 'terminal', state },
      { executionId, phase: 'settled', state },
    ]);
  },
);

test.each([false, undefined, 1, 'true', {}])('only true allows a call, and %o does not', async (answer) => {
  const handler = vi.fn();
  for (const check of ['authorize', 'reauthorize']) {
    const { session } = await open({ handler, [check]: async () => answer });
    expect(await session.execute('act', {})).toMatchObject({ state: 'denied' });
  }
  expect(handler).not.toHaveBeenCalled();
});

test('arguments that fail the schema are invalid, with issues that a logger does not see', async () => {
  const authorize = vi.fn();
  const { session } = await open({ schema: Type.Object({ count: Type.Integer() }), authorize });
  const outcome = await session.execute('act', { count: 'two' });

  expect(outcome.issues).toEqual([{ path: '$.count', message: 'must be integer' }]);
  expect({ ...outcome }).toEqual({ state: 'invalid', executionId: expect.any(String) });
  expect(authorize).not.toHaveBeenCalled();
});

const cycle = {};
cycle.self = cycle;

test.each([
  ['a class', { at: new Date(0) }],
  ['an accessor', Object.defineProperty({}, 'a', { enumerable: true, get: () => 1 })],
  ['a cycle', cycle],
  ['a number that is not finite', { n: Infinity }],
  ['a function', { toJSON: () => ({}) }],
  ['a bigint', { n: 1n }],
  ['too many bytes', { text: 'é'.repeat(500) }],
  ['a proxy that throws', new Proxy({}, { ownKeys: () => JSON.parse('{') })],
])('%s is refused as raw arguments, as parsed arguments and as a result', async (_name, value) => {
  const stateOf = async (spec, args = {}) => {
    const { session } = await open(spec, { maxArgumentBytes: 1000, maxResultBytes: 1000 });
    return (await session.execute('act', args)).state;
  };

  expect(await stateOf({}, value)).toBe('invalid');
  expect(await stateOf({ schema: z.object({}).transform(() => value) })).toBe('invalid');
  expect(await stateOf({ handler: () => value })).toBe('uncertain');
  expect(await stateOf({ handler: () => value, sideEffect: false })).toBe('failed');
});

test('arguments and results are snapshots, without undefined properties', async () => {
  const permission = deferred();
  const kept = { list: [1], gone: undefined };
  const { session } = await open({
    authorize: () => permission.promise,
    handler: (_context, args) => ({ args, kept }),
  });
  const args = { to: { id: 1 }, gone: undefined };

  const pending = session.execute('act', args);
  args.to.id = 2;
  permission.resolve(true);
  const { result } = await pending;
  kept.list.push(2);

  expect(result).toStrictEqual({ args: { to: { id: 1 } }, kept: { list: [1] } });
});

test('a handler may return nothing', async () => {
  const { session } = await open({ handler: () => {} });
  expect(await session.execute('act', {})).toMatchObject({ state: 'succeeded', result: undefined });
});

test("a handler's exception goes to the observer, and not into the outcome", async () => {
  const error = new Error('The card was charged twice.');
  const { session, reports } = await open({ handler: () => Promise.reject(error) });
  const outcome = await session.execute('act', {});

  expect(outcome).toStrictEqual({ state: 'uncertain', executionId: expect.any(String) });
  expect(reports).toEqual([{ name: 'act', executionId: outcome.executionId, step: 'handler', error }]);
});

test("a refusal's message is passed on, cut between characters", async () => {
  const { session } = await open({ handler: (_context, { text }) => Promise.reject(new ToolRefusal(text)) });

  expect(await session.execute('act', { text: 'No funds.' })).toMatchObject({
    state: 'failed',
    message: 'No funds.',
  });
  expect((await session.execute('act', { text: `!${'😀'.repeat(2000)}` })).message).toBe(
    `!${'😀'.repeat(999)}`,
  );
});

test.each([() => JSON.parse('{'), () => Promise.reject(new Error('down')), () => new Promise(() => {})])(
  'observers cannot break an execution: %s',
  async (observer) => {
    const { session, executor } = await open(
      { handler: (_context, { text }) => JSON.parse(text) },
      { audit: observer, onToolError: observer },
    );

    expect(await session.execute('act', { text: '1' })).toMatchObject({ state: 'succeeded' });
    expect(await session.execute('act', { text: '{' })).toMatchObject({ state: 'uncertain' });
    await executor.close();
  },
);

test('there is no queue unless one is asked for, and a timed-out handler keeps its slot', async () => {
  const work = deferred();
  const { session, clock, audit } = await open(
    { handler: () => work.promise, timeoutMs: 50 },
    { maxConcurrent: 1 },
  );
  const first = session.execute('act', {});

  clock.increment(50);
  const { executionId, ...outcome } = await first;
  expect(outcome).toEqual({ state: 'uncertain', code: 'timeout' });
  expect(await session.execute('act', {})).toMatchObject({ state: 'overloaded' });

  work.resolve('late');
  await turn();
  expect(phases(audit.filter((event) => event.executionId === executionId))).toEqual([
    ['started', undefined],
    ['terminal', 'uncertain'],
    ['settled', 'uncertain'],
  ]);
  expect(await session.execute('act', {})).toMatchObject({ state: 'succeeded' });
});

test('a long queue is served in order, even when each call ends at once', async () => {
  const first = deferred();
  const order = [];
  const authorize = (_context, { n }) => (order.push(n), n === 0 && first.promise);
  const { session } = await open({ authorize }, { maxConcurrent: 1, maxQueued: 5000 });
  const numbers = Array.from({ length: 5000 }, (_, n) => n);
  const outcomes = Promise.all(numbers.map((n) => session.execute('act', { n })));

  first.resolve(false);
  expect(new Set((await outcomes).map(({ state }) => state))).toEqual(new Set(['denied']));
  expect(order).toEqual(numbers);
});

test('an abort before the handler, even from inside a check, keeps the handler from starting', async () => {
  const aborter = new AbortController();
  const handler = vi.fn();
  const { session } = await open({ authorize: () => (aborter.abort(), true), handler });

  for (let times = 0; times < 2; times++) {
    expect(await session.execute('act', {}, { signal: aborter.signal })).toMatchObject({
      state: 'cancelled',
      code: 'cancelled',
    });
  }
  expect(handler).not.toHaveBeenCalled();
});

test("a handler does not start after the deadline, even if the deadline's timer is late", async () => {
  const handler = vi.fn();
  const { session, clock } = await open({
    authorize: () => (vi.spyOn(clock, 'now').mockReturnValue(30_000), true),
    handler,
  });

  expect(await session.execute('act', {})).toMatchObject({ state: 'cancelled', code: 'timeout' });
  expect(handler).not.toHaveBeenCalled();
});

test('a close with a grace lets running work succeed, and refuses new work', async () => {
  const work = deferred();
  const { session, executor } = await open({ handler: () => work.promise });
  const running = session.execute('act', {});
  const closed = executor.close({ graceMs: 1000 });

  expect(await session.execute('act', {})).toMatchObject({ state: 'cancelled', code: 'closed' });
  expect(await isPending(closed)).toBe(true);
  work.resolve(1);
  expect(await running).toMatchObject({ state: 'succeeded' });
  await closed;
});

test('a close gives up on a handler that never ends, and names it', async () => {
  const { session, executor, clock } = await open({ handler: () => new Promise(() => {}) });
  const running = session.execute('act', {});
  const closed = executor.close({ timeoutMs: 100 });

  expect(await running).toMatchObject({ state: 'uncertain', code: 'closed' });
  clock.increment(100);
  await expect(closed).rejects.toMatchObject({
    code: 'close_timeout',
    unsettled: [expect.stringMatching(/^tool-/)],
  });
});
