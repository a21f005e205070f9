import { ToolLoopError } from 'sluice-ai/tools';
import { expect, onTestFinished, test, vi } from 'vitest';
import { STORES } from '../support/stores.js';
import { deferred, isPending, open, turn } from './harness.js';

const act = (args = {}) => ({ name: 'act', arguments: args });
const acts = (count) => Array.from({ length: count }, () => act());
const failureOf = (loop) => loop.catch((error) => error);
const statesOf = ({ receipts }) => receipts.map(({ state }) => state);

test('calls run one after another, and the planner gets their results and what is left', async () => {
  const log = [];
  const { session } = await open({
    async handler({ deps }, { n }) {
      log.push(`start ${n}`);
      await turn();
      log.push(`end ${n}`);
      return n * deps;
    },
  });
  const planner = vi.fn(({ step, results }) =>
    step === 1
      ? { tokens: 96, calls: [act({ n: 1 }), act({ n: 2 })] }
      : { tokens: 4, output: results.map(({ result }) => result) },
  );

  const loop = await session.run(planner, { deps: 10 });

  expect(loop).toMatchObject({ output: [10, 20], steps: 2, tokens: 100 });
  expect(log).toEqual(['start 1', 'end 1', 'start 2', 'end 2']);
  const [[first], [second]] = planner.mock.calls;
  expect(first).toMatchObject({
    tools: [{ name: 'act' }],
    results: [],
    remaining: { steps: 4, calls: 8, tokens: 4096 },
  });
  expect(second.remaining).toEqual({ steps: 3, calls: 6, tokens: 4000 });
  expect(loop.receipts).toEqual(
    second.results.map(({ executionId }) => ({ executionId, state: 'succeeded' })),
  );
});

test.each([
  ['maxSteps (4)', { tokens: 1, calls: acts(1) }, 4, 4],
  ['maxCalls (8)', { tokens: 1, calls: acts(3) }, 3, 6],
  ['maxTokens (4096)', { tokens: 3000, calls: acts(1) }, 2, 1],
  ['maxTokens (4096)', { tokens: 4096, calls: acts(1) }, 1, 1],
  ['maxTokens (4096)', { tokens: 4097 }, 1, 0],
])('the loop stops at %s, with a receipt for each call that ran', async (budget, plan, steps, calls) => {
  const handler = vi.fn();
  const planner = vi.fn(() => plan);
  const { session } = await open({ handler });
  const error = await failureOf(session.run(planner));

  expect(error).toBeInstanceOf(ToolLoopError);
  expect(error).toMatchObject({
    code: 'budget_exceeded',
    message: expect.stringContaining(budget),
    effect: calls ? 'known' : 'none',
  });
  expect([planner.mock.calls.length, handler.mock.calls.length, error.receipts.length]).toEqual([
    steps,
    calls,
    calls,
  ]);
});

test.each([
  ['denied', act({ deny: true }), 'known'],
  ['uncertain', act({ text: '{' }), 'unknown'],
  ['unknown-tool', { name: 'nope' }, 'known'],
  ['invalid', { ...act(), invalidArguments: '{"a' }, 'known'],
  ['invalid', act(null), 'known'],
])('the loop stops at the first outcome that is %s', async (state, call, effect) => {
  const { session, audit } = await open({
    authorize: (_context, { deny }) => !deny,
    handler: (_context, { text = '1' }) => JSON.parse(text),
  });
  const error = await failureOf(
    session.run(() => ({
      tokens: 1,
      calls: [{ name: 'act', id: 'c1', invalidArguments: undefined }, call, act()],
    })),
  );

  expect(error).toMatchObject({ code: 'tool_failed', effect });
  expect(statesOf(error)).toEqual(['succeeded', state]);
  expect(error.receipts).toStrictEqual(
    audit
      .filter(({ phase }) => phase === 'terminal')
      .map(({ executionId, state }) => ({ executionId, state })),
  );
});

test.each([
  [undefined, /plan must be an object/],
  [{ calls: [] }, /plan.tokens is required/],
  [{ tokens: -1 }, /plan.tokens must be/],
  [{ tokens: 1, calls: [act(), {}] }, /plan.calls\[1\].name must be a string/],
])('the malformed plan %o runs nothing', async (plan, message) => {
  const { session, audit } = await open();
  await expect(session.run(() => plan)).rejects.toMatchObject({
    code: 'callback_failed',
    message: expect.stringMatching(message),
  });
  expect(audit).toEqual([]);
});

test('a planner that throws does not lose the receipts', async () => {
  const thrown = new Error('The model is down.');
  const { session } = await open();
  const loop = session.run(({ step }) =>
    step === 1 ? { tokens: 1, calls: [act()] } : Promise.reject(thrown),
  );
  await expect(loop).rejects.toMatchObject({
    code: 'callback_failed',
    thrown,
    receipts: [{ state: 'succeeded' }],
  });
});

const interruptions = [
  ['cancelled', ({ aborter }) => aborter.abort()],
  ['timeout', ({ clock }) => clock.increment(1000)],
  ['closed', ({ session }) => void session.close()],
];

test.each(interruptions)(
  'a loop that ends as %s while it plans runs no late plan, and a close waits for the planner',
  async (code, interrupt) => {
    const { session, clock, audit } = await open();
    const aborter = new AbortController();
    const plan = deferred();
    const planner = vi.fn(() => plan.promise);
    const loop = session.run(planner, { signal: aborter.signal, timeoutMs: 1000 });

    interrupt({ aborter, clock, session });
    await expect(loop).rejects.toMatchObject({ name: 'ToolLoopError', code, effect: 'none', receipts: [] });
    expect(planner.mock.calls[0][0].signal.aborted).toBe(true);
    const closed = session.close();
    expect(await isPending(closed)).toBe(true);
    plan.resolve({ tokens: 1, calls: [act()] });
    await closed;
    expect(audit).toEqual([]);
  },
);

test.each(interruptions)(
  'a loop that ends as %s during a side effect says so, and that the effect is unknown',
  async (code, interrupt) => {
    const work = deferred();
    const { session, clock } = await open({ handler: () => work.promise });
    const aborter = new AbortController();
    const loop = session.run(() => ({ tokens: 1, calls: acts(2) }), {
      signal: aborter.signal,
      timeoutMs: 1000,
    });

    await turn();
    interrupt({ aborter, clock, session });
    await expect(loop).rejects.toMatchObject({ code, effect: 'unknown', receipts: [{ state: 'uncertain' }] });
    work.resolve();
  },
);

test("the planner is not asked after the deadline, even if the deadline's timer is late", async () => {
  const { session, clock } = await open({ handler: () => void vi.spyOn(clock, 'now').mockReturnValue(1000) });
  const planner = vi.fn(({ step }) => ({ tokens: 1, calls: acts(2 - step) }));

  await expect(session.run(planner, { timeoutMs: 1000 })).rejects.toMatchObject({
    code: 'timeout',
    effect: 'known',
  });
  expect(planner).toHaveBeenCalledTimes(1);
});

test('a loop stops with store_failed at a call whose intent cannot be written', async () => {
  const db = await STORES[0].create();
  const handler = vi.fn();
  const { session } = await open({ handler }, { store: await db.open() });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  let unlock;

  const failure = failureOf(
    session.run(async ({ step }) => {
      if (step === 2) unlock = await db.lock('sluice_executions');
      return { tokens: 1, calls: acts(step) };
    }),
  );
  // The store's time passes only under the lock, so a slow disk cannot fail the first step.
  while (await isPending(failure)) if (unlock) vi.advanceTimersByTime(1000);
  const error = await failure;
  await unlock();

  expect(error).toMatchObject({ name: 'ToolLoopError', code: 'store_failed', effect: 'known' });
  expect(statesOf(error)).toEqual(['succeeded', 'failed']);
  expect(handler).toHaveBeenCalledTimes(1);
});
