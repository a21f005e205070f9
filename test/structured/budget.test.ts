import { createScriptedServer, renderReply } from 'sluice-ai/testing';
import { defineProvider, withRetry } from 'sluice-ai';
import { createStructuredClient } from 'sluice-ai/structured';
import { describe, expect, test } from 'vitest';
import { collect, failureOf, OPENAI_CHAT, PROTOCOLS, setUp } from '../support/protocols.js';
import { city, FLAT, OSLO, priced, scripted, statesOf } from './rig.js';

const budget = { ...FLAT, pricing: priced(2, 10) };
const RESERVED = { accountedTokens: 150, unknownTokens: 150, costMicros: 700 };
const capOf = (body) =>
  body.max_tokens ??
  body.max_completion_tokens ??
  body.max_output_tokens ??
  body.generationConfig.maxOutputTokens;
const retrying = (provider) => withRetry(provider, { maxAttempts: 3 });

/** Lets each backoff pass until the call is over. */
async function hurried(clock, call) {
  const timer = setInterval(() => clock.increment(100), 1);
  return call.finally(() => clearInterval(timer));
}

/** An account that notes how each hold was settled. */
function notingAccount() {
  const settled = [];
  return { settled, reserve: async () => ({ settle: async (outcome) => void settled.push(outcome) }) };
}

describe.each(PROTOCOLS)('$protocol', (row) => {
  test('a plain call and a stream send the cap, and their usage replaces the reservation', async () => {
    const usage = { inputTokens: 30, outputTokens: 8, cacheReadTokens: 20, thinkingTokens: 3 };
    const pricing = priced(2, 10, { cacheReadMicrosPerMillionTokens: 1e6 });
    const { provider, server } = await setUp(row, () => ({ text: 'Hi', usage }), { pricing });
    const results = [
      await provider.chatResult('Hi', { budget }),
      (await collect(provider.streamEvents('Hi', { budget }))).at(-1).result,
    ];

    expect(server.requests.map(({ body }) => capOf(body))).toEqual([50, 50]);
    for (const { ledger } of results) {
      expect(ledger).toMatchObject({
        usage,
        accountedTokens: 38,
        unknownTokens: 0,
        costMicros: 10 * 2 + 20 + 8 * 10,
        estimator: 'flat',
      });
    }
  });

  test.each([
    { maxRequests: 0 },
    { maxTotalTokens: 149 },
    { maxCostMicros: 699 },
    { maxInputTokensPerAttempt: 99 },
  ])('no method sends a request that does not fit %j', async (limit) => {
    const { provider, server } = await setUp(row);
    for (const method of ['chat', 'chatResult', 'stream', 'streamEvents']) {
      const error = await failureOf(provider[method]('Hi', { budget: { ...budget, ...limit } }));
      expect(error).toMatchObject({ code: 'budget_exceeded', effect: 'none', ledger: { requests: 0 } });
      expect(error.message).toContain(Object.keys(limit)[0]);
    }
    expect(server.requests).toEqual([]);
  });

  test.each([
    ['a 400', { error: { status: 400 } }, 'released'],
    ['a 429', { error: { status: 429 } }, 'released'],
    ['a 500', { error: { status: 500 } }, 'unknown'],
    ['a 429 inside a 200', { text: ['a', 'b'], error: { status: 429, afterDeltas: 1 } }, 'unknown'],
    ['a cut socket', { text: ['a', 'b'], cut: { afterDeltas: 1 } }, 'unknown'],
  ])('after %s the reservation is kept only if it may be billed', async (_what, reply, state) => {
    const { provider } = await setUp(row, () => reply);
    for (const method of ['chat', 'stream']) {
      const { ledger } = await failureOf(provider[method]('Hi', { budget }));
      expect(statesOf(ledger)).toEqual([state]);
      expect(ledger).toMatchObject(state === 'unknown' ? RESERVED : { accountedTokens: 0, costMicros: 0 });
    }
  });

  test('every retry is in the ledger', async () => {
    const { provider, clock } = await setUp(row, [
      { error: { status: 429 } },
      { error: { status: 503 } },
      OSLO,
    ]);
    const client = createStructuredClient({ provider: retrying(provider), budget, timeoutMs: 600_000 });
    const { ledger } = await hurried(clock, client.generate('Where?', city));

    expect(statesOf(ledger)).toEqual(['released', 'unknown', 'reported']);
    expect(ledger).toMatchObject({ attempts: 1, requests: 3, accountedTokens: 165, costMicros: 770 });
  });

  test('a cancel mid-answer closes the socket, and leaves a ledger that keeps the reservation', async () => {
    const { provider, server } = await setUp(row, () => ({
      text: ['{"name":"Os', 'lo"}'],
      stall: { afterDeltas: 1 },
    }));
    const client = createStructuredClient({ provider, budget });
    const starts = [
      (signal) => client.stream('Where?', city, { signal }),
      (signal) => provider.stream('Where?', { signal, budget }),
    ];
    for (const start of starts) {
      const cancel = new AbortController();
      const stream = start(cancel.signal);
      await stream.next();
      cancel.abort();

      expect(await failureOf(stream)).toMatchObject({
        code: 'cancelled',
        effect: 'unknown',
        ledger: RESERVED,
      });
      expect(await server.requests.at(-1).closed).toBe('client');
    }
  });

  test('unknown usage stops a repair, unless the host accepts the reservation in its place', async () => {
    const unreported = { text: 'no', usage: null };
    const { provider } = await setUp(row, [unreported, unreported, OSLO]);
    const client = createStructuredClient({ provider, budget, maxAttempts: 2 });

    expect(await failureOf(client.generate('Where?', city))).toMatchObject({
      code: 'usage_unknown',
      ledger: RESERVED,
    });
    const { ledger } = await client.generate('Where?', city, { budget: { unknownUsage: 'reserve' } });
    expect(ledger).toMatchObject({ accountedTokens: 165, unknownTokens: 150 });
  });
});

test.each([
  ['past the reservation raise it', 1000, { tokens: 1015, costMicros: 10 * 2 + 1005 * 10 }],
  [
    'within the reservation are priced at the dearer rate',
    100,
    { tokens: 150, costMicros: 10 * 2 + 105 * 10 },
  ],
  ['that are few leave it standing', 20, { tokens: 150, costMicros: 700 }],
])("Anthropic's iterations %s, in the account too", async (_what, extra, charge) => {
  const { body, ...head } = renderReply('anthropic', { text: 'Hi' }, { stream: false });
  const reply = JSON.parse(body);
  reply.usage.iterations = [
    { type: 'compaction', input_tokens: extra, output_tokens: 0 },
    { type: 'message', input_tokens: 10, output_tokens: 5 },
  ];
  const { provider } = await setUp(PROTOCOLS[2], [{ raw: { ...head, body: JSON.stringify(reply) } }]);
  const account = notingAccount();
  const { usage, ledger } = await provider.chatResult('Hi', { budget: { ...budget, account } });

  expect(usage).toMatchObject({ inputTokens: 10, outputTokens: 5, totalTokens: 15 + extra });
  expect(ledger.entries).toMatchObject([{ state: 'unknown', ...charge }]);
  expect(account.settled).toEqual([extra === 20 ? 'unknown' : charge]);
});

test.each([
  [{ inputTokens: 1000 }, { tokens: 1050, costMicros: 1000 * 2 + 50 * 10 }],
  [{ outputTokens: 80 }, { tokens: 180, costMicros: 100 * 2 + 80 * 10 }],
  [{ totalTokens: 120 }, { tokens: 150, costMicros: 120 * 10 }],
])('the partial usage %j is counted at the most that it could mean', async (usage, charge) => {
  const provider = defineProvider({
    name: 'vague',
    capabilities: { singleAttempt: true },
    send: () => ({ text: 'Hi', usage }),
  });
  const { ledger } = await provider.chatResult('Hi', { budget });
  expect(ledger.entries).toMatchObject([{ state: 'unknown', ...charge }]);
});

test('a connection that was never made releases the reservation', async () => {
  const gone = await createScriptedServer();
  await gone.close();
  const { provider } = await setUp(OPENAI_CHAT, [], { baseUrl: gone.baseUrl });
  const { code, ledger } = await failureOf(provider.chat('Hi', { budget }));
  expect([code, statesOf(ledger), ledger.costMicros]).toEqual(['connection_failed', ['released'], 0]);
});

test('a retry that does not fit is not sent', async () => {
  const { provider, clock } = scripted(() => ({ error: { status: 500 } }));
  const error = await failureOf(
    hurried(clock, retrying(provider).chat('Hi', { budget: { ...budget, maxCostMicros: 1400 } })),
  );

  expect(error).toMatchObject({
    code: 'budget_exceeded',
    effect: 'unknown',
    attempts: 2,
    ledger: { costMicros: 1400 },
  });
  expect(provider.requests).toHaveLength(2);
});

test("an error's effect covers an earlier request that may have been billed", async () => {
  const { provider, clock } = scripted([{ error: { status: 500 } }, 'no']);
  const call = retrying(provider).chatResult('Where?', { budget, output: city });
  await provider.request(0);
  expect(await failureOf(hurried(clock, call))).toMatchObject({
    code: 'malformed_output',
    effect: 'unknown',
  });
});

test('a call that was aborted first still has a ledger', async () => {
  const { provider } = scripted();
  for (const method of ['chat', 'stream']) {
    const error = await failureOf(provider[method]('Hi', { budget, signal: AbortSignal.abort() }));
    expect(error).toMatchObject({ code: 'cancelled', effect: 'none', ledger: { requests: 0 } });
  }
});

test('a reported overrun stops the next attempt', async () => {
  const { client, provider } = scripted([{ text: 'no', usage: { inputTokens: 900, outputTokens: 5 } }], {
    maxAttempts: 2,
    budget: { ...FLAT, maxTotalTokens: 1000 },
  });
  expect(await failureOf(client.generate('Where?', city))).toMatchObject({
    code: 'budget_exceeded',
    effect: 'known',
    ledger: { accountedTokens: 905 },
  });
  expect(provider.requests).toHaveLength(1);
});

test('without pricing the cost is unknown, and a limit on it is refused', async () => {
  const { client, provider } = scripted([OSLO]);
  expect((await client.generate('Where?', city)).ledger.costMicros).toBeUndefined();
  expect((await failureOf(client.generate('Where?', city, { budget: { maxCostMicros: 1e9 } }))).code).toBe(
    'invalid_options',
  );
  expect(provider.requests).toHaveLength(1);
});

test('by default a request reserves its UTF-8 bytes and 8,192 tokens of output', async () => {
  const { provider } = scripted(() => ({ text: 'Hi', usage: null }));
  const { ledger } = await provider.chatResult('é'.repeat(500), { budget: {} });

  expect(ledger).toMatchObject({ estimator: 'utf8-bytes', accountedTokens: 1000 + 16 + 8192 });
  expect(provider.requests[0].maxTokens).toBe(8192);
});

test("bare text is refused when the budget's cap, and not the caller's, cut it", async () => {
  const { provider } = scripted(() => ({ text: 'Hal', finishReason: 'length' }));
  expect(await provider.chat('Hi', { budget, maxTokens: 20 })).toBe('Hal');
  expect((await failureOf(provider.chat('Hi', { budget, maxTokens: 80 }))).code).toBe('truncated');
  expect(provider.requests.map(({ maxTokens }) => maxTokens)).toEqual([20, 50]);
});

test.each([null, NaN, -1, Infinity, '5'])(
  'an estimate of %s is refused, and not taken for a count',
  async (count) => {
    const { provider } = scripted(['Hi']);
    const error = await failureOf(
      provider.chat('Hi', { budget: { estimator: { id: 'odd', estimate: () => count } } }),
    );
    expect([error.code, provider.requests.length]).toEqual(['invalid_options', 0]);
  },
);

test('a budget refuses a provider whose requests it cannot see', async () => {
  const provider = defineProvider({ name: 'opaque', send: () => 'Hi' });
  expect((await failureOf(provider.chat('Hi', { budget }))).code).toBe('unsupported');
});
