import { AsyncLocalStorage } from 'node:async_hooks';
import { inspect } from 'node:util';
import { withFallback, withRetry } from 'sluice-ai';
import { AgentRunError, defineOutput, OutputRetry } from 'sluice-ai/agent';
import { createScriptedProvider } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { findLeaks } from '../support/leaks.js';
import { collect, failureOf } from '../support/protocols.js';
import { calls, expectValidHistory, gate, OSLO, principal, rest, setUp, tool, WEATHER } from './harness.js';

const tools = [tool('look')];
const STALLED = { text: ['a', 'b'], stall: { afterDeltas: 1 } };

describe('budgets and deadlines', () => {
  const pricing = {
    id: 'p',
    version: '1',
    currency: 'USD',
    inputMicrosPerMillionTokens: 0,
    outputMicrosPerMillionTokens: 1_000_000,
  };
  const each = { maxOutputTokensPerAttempt: 10, estimator: { id: 'ten', estimate: () => 10 } };

  test.each([
    [undefined, 25],
    [{ maxRequests: 2 }, 2],
    [{ ...each, maxTotalTokens: 50 }, 3],
    [{ ...each, pricing, maxCostMicros: 25 }, 4],
  ])(
    'a model that never answers is stopped before the request that would not fit (%#)',
    async (budget, requests) => {
      const { run, provider } = setUp(() => calls('look'), { tools, budget });
      const error = await failureOf(run());

      expect(error).toMatchObject({ code: 'budget_exceeded', ledger: { requests } });
      expect(provider.requests).toHaveLength(requests);
    },
  );

  test('maxOutputBytes bounds the text of each reply, and one that is over it runs no tool', async () => {
    const replies = ['語'.repeat(3), '語'.repeat(3), '語'.repeat(4)].map((text) => ({
      text,
      ...calls('look'),
    }));
    const { run } = setUp(replies, { tools, maxOutputBytes: 9 });
    const error = await failureOf(run());

    expect(error).toMatchObject({ code: 'output_too_large', effect: 'known', ledger: { requests: 3 } });
    expect(error.receipts).toHaveLength(2);
  });

  test('a streamed reply is stopped as soon as it passes maxOutputBytes', async () => {
    const { agent, provider } = setUp([{ text: ['ab', 'cd', 'e'], stall: { afterDeltas: 2 } }], {
      maxOutputBytes: 3,
    });

    expect(await failureOf(agent.stream('Go.'))).toMatchObject({
      code: 'output_too_large',
      effect: 'unknown',
    });
    expect(provider.requests[0].signal.aborted).toBe(true);
  });

  test('a reply that is over maxOutputBytes is neither retried nor handed to a fallback', async () => {
    const { agent, provider } = setUp(
      () => ({ text: ['abcd', 'e'] }),
      ({ provider: inner }) => ({
        provider: withFallback([withRetry(inner), inner]),
        maxOutputBytes: 3,
      }),
    );

    expect(await failureOf(agent.stream('Go.'))).toMatchObject({ code: 'output_too_large', attempts: 1 });
    await rest();
    expect([provider.requests.length, provider.status().active]).toEqual([1, 0]);
  });

  test('a run that is cancelled between its callbacks and its request sends nothing', async () => {
    for (let ticks = 0; ticks < 12; ticks++) {
      const aborter = new AbortController();
      let sentBefore;
      async function abortSoon() {
        for (let tick = 0; tick < ticks; tick++) await Promise.resolve();
        sentBefore = provider.requests.length;
        aborter.abort();
      }
      const { run, provider } = setUp([{ stall: 'before-headers' }], {
        instructions: () => (void abortSoon(), 'Be brief.'),
      });
      const { code, effect } = await failureOf(run({ signal: aborter.signal }));

      expect([code, effect]).toEqual(['cancelled', sentBefore === 0 ? 'none' : 'unknown']);
      expect(provider.requests).toHaveLength(sentBefore);
    }
  });

  test('retries and fallbacks beneath the agent are in its ledger, and count against its budget', async () => {
    const { run, clock } = setUp(
      () => ({ error: { status: 503 } }),
      ({ provider, registry }) => ({
        provider: withFallback([
          withRetry(provider, { maxAttempts: 2, random: () => 0 }),
          createScriptedProvider(() => 'Done.', { name: 'spare', registry }),
        ]),
      }),
    );

    async function pastBackoff(running) {
      await rest();
      clock.increment(0);
      return running;
    }

    expect((await pastBackoff(run())).ledger.entries.map(({ provider }) => provider)).toEqual([
      'scripted',
      'scripted',
      'spare',
    ]);
    expect((await pastBackoff(failureOf(run({ budget: { maxRequests: 2 } })))).code).toBe('budget_exceeded');
  });

  test('a stop in the middle of an answer leaves a ledger, in which the reservation stands', async () => {
    const aborter = new AbortController();
    const { run, provider } = setUp([calls('look'), STALLED], { tools, budget: each });
    const failing = failureOf(run({ signal: aborter.signal }));
    await provider.request(1);
    aborter.abort();

    expect(await failing).toMatchObject({
      effect: 'unknown',
      ledger: { accountedTokens: 35, unknownTokens: 20 },
    });
  });

  test('a run that is cancelled between retries does not claim that nothing was sent', async () => {
    const aborter = new AbortController();
    const { run } = setUp([{ error: { retryAfterMs: 5000 } }], ({ provider }) => ({
      provider: withRetry(provider),
    }));
    const failing = failureOf(run({ signal: aborter.signal }));
    await rest();
    aborter.abort();

    expect(await failing).toMatchObject({ code: 'cancelled', effect: 'known', attempts: 1 });
  });

  test('one deadline spans the steps', async () => {
    const { run, provider, clock } = setUp([calls('look'), STALLED], {
      tools: [tool('look', { handler: () => clock.increment(600) })],
      timeoutMs: 1000,
    });
    const failing = failureOf(run());
    const { signal } = await provider.request(1);
    clock.increment(399);
    expect(signal.aborted).toBe(false);
    clock.increment(1);

    expect((await failing).code).toBe('timeout');
  });

  test('requestTimeoutMs bounds one request', async () => {
    const { run, provider, clock } = setUp([STALLED], { requestTimeoutMs: 100 });
    const failing = failureOf(run());
    await provider.request(0);
    clock.increment(100);

    expect((await failing).code).toBe('timeout');
  });

  test('requestTimeoutMs does not bound the validators', async () => {
    const validator = gate();
    const { run, clock } = setUp(['Done.'], { requestTimeoutMs: 100, validators: [validator.wait] });
    const running = run();
    await validator.reached;
    clock.increment(1000);
    validator.open();

    expect((await running).output).toBe('Done.');
  });

  test("each step's reservation counts the calls and results of all the steps before it", async () => {
    const long = 'x'.repeat(5000);
    const replies = [calls(['echo', { long }]), calls(['echo', { long }]), { text: 'Done.' }];
    const { run } = setUp(
      replies.map((reply) => ({ ...reply, usage: null })),
      { tools: [tool('echo', { handler: () => long })] },
    );
    const reserved = (await run()).ledger.entries.map(({ tokens }) => tokens);

    expect(reserved.map((tokens) => Math.round((tokens - reserved[0]) / 5000))).toEqual([0, 2, 4]);
  });

  test.each([
    ['truncated', { text: 'Half', finishReason: 'length' }, {}],
    ['invalid_output', 'Half', { maxOutputRetries: 0, validators: [() => new OutputRetry('No.')] }],
  ])('a reply that fails the run as %s stays in its history', async (code, reply, options) => {
    const error = await failureOf(setUp([reply], options).run());

    expect(error.code).toBe(code);
    expect(error.messages[1]).toMatchObject({ role: 'assistant', content: [{ text: 'Half' }] });
  });
});

describe.each([
  ['instructions', (instructions) => ({ instructions })],
  ['modelOptions', (modelOptions) => ({ modelOptions })],
  ['filterTools', (filterTools) => ({ filterTools })],
  ['a validator', (validator) => ({ validators: [validator] })],
  ['an output function', (finish) => ({ output: defineOutput({ schema: WEATHER, finish }) })],
])('%s', (_name, optionsFor) => {
  test.each([
    ['throws', 'callback_failed', ({ callback }) => callback.fail(new Error('secret'))],
    ['outlasts the deadline', 'timeout', ({ clock }) => clock.increment(1000)],
    ['is cancelled', 'cancelled', ({ aborter }) => aborter.abort()],
    ['is closed on', 'closed', ({ agent }) => void agent.close()],
  ])('that %s fails the run with %s, and leaves a valid history', async (_what, code, act) => {
    const callback = gate();
    const aborter = new AbortController();
    const rig = setUp([calls('look', ['final_result', OSLO])], {
      tools,
      output: WEATHER,
      timeoutMs: 1000,
      ...optionsFor(callback.wait),
    });
    const failing = failureOf(rig.run({ signal: aborter.signal }));
    const { signal } = (await callback.reached).at(-1);
    act({ ...rig, callback, aborter });
    const error = await failing;

    expect(error).toBeInstanceOf(AgentRunError);
    expect(error.code).toBe(code);
    expect(signal.aborted).toBe(code !== 'callback_failed');
    expect(inspect(error)).not.toContain('secret');
    await expectValidHistory(error.messages);
  });
});

test('a run with no store is cancelled by its id, for its initiator alone', async () => {
  const { agent } = setUp([STALLED], { tools });
  const stream = agent.stream('Go.', { principal });
  const { runId } = (await stream.next()).value;

  for (const other of [{ tenant: 'other' }, { subject: 'bob' }])
    expect((await failureOf(agent.cancel(runId, { principal: { ...principal, ...other } }))).code).toBe(
      'not_found',
    );
  expect(await agent.cancel(runId, { principal })).toBe(true);
  expect((await failureOf(stream)).code).toBe('cancelled');
});

test.each([
  ['invalid_output', calls(['final_result', { 'MARK-key': 'MARK-answer' }])],
  ['truncated', { text: 'MARK-answer', finishReason: 'length' }],
  ['callback_failed', calls(['final_result', { ...OSLO, city: 'MARK-answer' }])],
  ['budget_exceeded', calls('MARK-tool', 'MARK-tool')],
  ['request_rejected', { error: { status: 400, message: 'MARK-prompt is bad' } }],
])(
  'no content or identity is in the error %s, its ledger, the audit or the inspector',
  async (code, reply) => {
    const seen = [];
    const { agent } = setUp(
      [calls(['look', { q: 'MARK-argument' }]), reply],
      {
        instructions: 'MARK-instructions',
        tools: [tool('look', { handler: () => 'MARK-result' })],
        audit: (event) => seen.push(event),
        output: WEATHER,
        validators: [({ city }) => Promise.reject(new Error(city))],
        maxOutputRetries: 0,
        maxToolCalls: 2,
      },
      { inspect: ({ event, snapshot, action }) => seen.push(event, snapshot?.context, action) },
    );
    const caller = { principal: { tenant: 'MARK-tenant', subject: 'MARK-subject' }, deps: 'MARK-deps' };
    const error = await failureOf(agent.stream('MARK-prompt', caller));

    expect(error.code).toBe(code);
    expect(JSON.stringify(error.messages)).toContain('MARK-result');
    expect(JSON.stringify(error) + inspect(error, { depth: null })).not.toContain('MARK');
    expect(seen.length).toBeGreaterThan(50);
    expect(findLeaks([...seen, error.ledger, error.receipts], ['MARK'])).toEqual([]);
  },
);

test('a logged result does not show its history', async () => {
  const result = await setUp(['Done.']).agent.run('MARK-prompt');
  expect(JSON.stringify(result) + inspect(result, { depth: null })).not.toContain('MARK');
});

test("every callback runs in its own caller's async context, though runs queue behind each other", async () => {
  const storage = new AsyncLocalStorage();
  const seen = [];
  const noting = (name, answer) => (first, second) => {
    const caller = first.principal ?? second?.principal ?? first;
    seen.push({ name, expected: caller.tenant, found: storage.getStore() });
    return answer;
  };
  const { agent } = setUp(
    async ({ messages }) => (
      await rest(),
      messages.length < 3 ? calls('look') : calls(['final_result', OSLO])
    ),
    {
      budget: noting('budget', {}),
      instructions: noting('instructions', 'Be brief.'),
      modelOptions: noting('modelOptions', {}),
      filterTools: noting('filterTools', true),
      tools: [tool('look', { authorize: noting('authorize', true), handler: noting('handler') })],
      validators: [noting('validator')],
      output: defineOutput({ schema: WEATHER, finish: noting('finish', 1) }),
    },
    { maxConcurrent: 1 },
  );
  const as = (tenant, method) =>
    storage.run(tenant, () => agent[method]('Go.', { principal: { tenant, subject: 's' } }));
  await Promise.all([as('a', 'run'), as('b', 'run'), collect(as('c', 'stream'))]);

  expect(new Set(seen.map(({ name, expected }) => name + expected)).size).toBe(24);
  expect(seen.filter(({ expected, found }) => expected !== found)).toEqual([]);
});
