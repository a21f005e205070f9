import * as fc from 'fast-check';
import { AiProviderError, createRegistry, defineProvider, withFallback, withRetry } from 'sluice-ai';
import { createStructuredClient } from 'sluice-ai/structured';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SimulatedClock } from 'xstate';
import { Invariants } from '../../src/testing/paths/index.js';
import { city, FLAT, OSLO } from './rig.js';

const capabilities = { jsonOutput: true, singleAttempt: true };
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });

const prices = (max) => {
  const rate = fc.oneof(fc.integer({ min: 0, max }), fc.nat(1000));
  return fc.record({
    id: fc.constant('list'),
    version: fc.constant('1'),
    currency: fc.constant('USD'),
    inputMicrosPerMillionTokens: rate,
    outputMicrosPerMillionTokens: rate,
    cacheReadMicrosPerMillionTokens: maybe(rate),
    cacheWriteMicrosPerMillionTokens: maybe(rate),
  });
};

const completeUsage = (max) =>
  fc
    .tuple(fc.integer({ min: 1, max }), fc.nat(max), fc.nat(max), fc.nat(max))
    .map(([fresh, read, written, output]) => ({
      inputTokens: fresh + read + written,
      cacheReadTokens: read,
      cacheWriteTokens: written,
      outputTokens: output,
    }));

/** The oracle: all at the input rate, corrected for the cache, with any remainder rounded up. */
function exactCost(pricing, { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }) {
  const base = BigInt(pricing.inputMicrosPerMillionTokens);
  const scaled =
    BigInt(inputTokens) * base +
    BigInt(cacheReadTokens) * (BigInt(pricing.cacheReadMicrosPerMillionTokens ?? base) - base) +
    BigInt(cacheWriteTokens) * (BigInt(pricing.cacheWriteMicrosPerMillionTokens ?? base) - base) +
    BigInt(outputTokens) * BigInt(pricing.outputMicrosPerMillionTokens);
  return scaled / 1_000_000n + (scaled % 1_000_000n === 0n ? 0n : 1n);
}

/** The dearest of the ways in which a request could use up what it reserved. */
const reservedCost = (pricing) =>
  Math.max(
    ...[
      [0, 0],
      [100, 0],
      [0, 100],
    ].map(([cacheReadTokens, cacheWriteTokens]) =>
      Number(exactCost(pricing, { inputTokens: 100, outputTokens: 50, cacheReadTokens, cacheWriteTokens })),
    ),
  );

test('cost equals a BigInt oracle, also where doubles would round', async () => {
  let beyondDoubles = 0;
  await fc.assert(
    fc.property(prices(1e12), completeUsage(1e9), async (pricing, usage) => {
      const provider = defineProvider({
        name: 'local',
        capabilities,
        pricing,
        send: () => ({ text: 'Hi', usage }),
      });
      const { ledger } = await provider.chatResult('Hi', { budget: {} });
      expect(BigInt(ledger.costMicros)).toBe(exactCost(pricing, usage));
      if (ledger.costMicros * 1e6 > 2 ** 53) beyondDoubles++;
    }),
    { seed: 5, numRuns: 500 },
  );
  expect(beyondDoubles).toBeGreaterThan(100);
});

const text = fc.constantFrom(OSLO, 'no', '{}', '{}');
const doubtfulUsage = fc.constantFrom(
  undefined,
  { inputTokens: 3 },
  { totalTokens: 1 },
  { inputTokens: 0, outputTokens: 0 },
  { inputTokens: 2, outputTokens: 1, totalTokens: 1 },
  { inputTokens: 1, outputTokens: 0, cacheReadTokens: 5 },
);
/** What a request does, and the state in which that must leave its entry. */
const move = fc.oneof(
  { weight: 3, arbitrary: fc.record({ state: fc.constant('reported'), text, usage: completeUsage(80) }) },
  fc.record({ state: fc.constant('unknown'), text, usage: doubtfulUsage }),
  fc.constantFrom(
    { state: 'released', status: 429 },
    { state: 'released', status: 400 },
    { state: 'unknown', status: 500 },
  ),
  fc.record({
    state: fc.constant('unknown'),
    afterOutput: fc.boolean(),
    stop: fc.constantFrom('cancel', 'timeout', 'cut'),
  }),
);
const CODES = { 400: 'request_rejected', 429: 'rate_limited', 500: 'server_error' };

const scenario = fc.record({
  moves: fc.array(move, { minLength: 16, maxLength: 16 }),
  pricings: fc.tuple(prices(5e6), prices(5e6)),
  limits: fc.record({
    maxRequests: maybe(fc.nat(8)),
    maxTotalTokens: maybe(fc.nat(1200)),
    maxCostMicros: maybe(fc.nat(4000)),
    unknownUsage: fc.constantFrom('stop', 'reserve'),
  }),
  maxAttempts: fc.integer({ min: 1, max: 4 }),
  stream: fc.boolean(),
});

/** Plays a scenario through retries, a fallback and repairs. It keeps its own books, from the provider's side. */
async function play({ moves, pricings, limits, maxAttempts, stream }) {
  const clock = new SimulatedClock();
  const invariants = new Invariants();
  const registry = createRegistry({ clock, inspect: (event) => invariants.observe(event) });
  const cancel = new AbortController();
  const sent = [];

  const member = (pricing, name) =>
    defineProvider({
      name,
      registry,
      capabilities,
      pricing,
      async *send() {
        const { state, text, usage, status, stop, afterOutput } = moves[sent.length];
        const reserved = { tokens: 150, costMicros: reservedCost(pricing) };
        const charge =
          state === 'reported'
            ? {
                tokens: usage.inputTokens + usage.outputTokens,
                costMicros: Number(exactCost(pricing, usage)),
              }
            : state === 'unknown'
              ? reserved
              : { tokens: 0, costMicros: 0 };
        sent.push({
          reserved,
          entry: { provider: name, state, ...charge },
          cancelled: cancel.signal.aborted,
        });
        if (status) throw new AiProviderError(CODES[status], 'No.', { status });
        if (afterOutput) yield '{"na';
        if (stop === 'cut') throw new AiProviderError('connection_failed', 'Cut.');
        if (stop === 'cancel') cancel.abort();
        if (stop === 'timeout') clock.increment(1e6);
        // After a stop this is a late reply, which must change nothing.
        yield stop ? { text: OSLO, usage: { inputTokens: 1, outputTokens: 1 } } : { text, usage };
      },
    });
  const provider = withFallback(
    pricings.map((pricing, at) => withRetry(member(pricing, `member-${at}`), { maxAttempts: 2 })),
  );
  const client = createStructuredClient({
    provider,
    maxAttempts,
    timeoutMs: 1e6,
    budget: { ...FLAT, ...limits },
  });

  async function call(...args) {
    if (!stream) return client.generate(...args);
    for await (const event of client.stream(...args)) if (event.type === 'final_result') return event;
  }
  const seen = {};
  void call('Where?', city, { signal: cancel.signal })
    .catch((error) => error)
    .then((outcome) => (seen.outcome = outcome));
  for (await turn(); !seen.outcome; await turn()) clock.increment(5000);
  await registry.close();
  return { ...seen.outcome, sent, violations: invariants.violations };
}

test('no sequence of usage reports, failures and cancels dispatches past a limit or loses a reservation', async () => {
  const endings = new Set();
  await fc.assert(
    fc.property(scenario, async (given) => {
      const { code = 'ok', ledger, sent, violations } = await play(given);
      const { maxRequests = Infinity, maxTotalTokens = Infinity, maxCostMicros = Infinity } = given.limits;
      const spent = { tokens: 0, costMicros: 0 };
      for (const { reserved, entry, cancelled } of sent) {
        expect(cancelled).toBe(false);
        expect(spent.tokens + reserved.tokens).toBeLessThanOrEqual(maxTotalTokens);
        expect(spent.costMicros + reserved.costMicros).toBeLessThanOrEqual(maxCostMicros);
        spent.tokens += entry.tokens;
        spent.costMicros += entry.costMicros;
      }
      expect(sent.length).toBeLessThanOrEqual(maxRequests);
      expect(ledger.attempts).toBeLessThanOrEqual(given.maxAttempts);
      expect(ledger.entries).toMatchObject(sent.map(({ entry }) => entry));
      expect([ledger.accountedTokens, ledger.costMicros ?? 0]).toEqual([spent.tokens, spent.costMicros]);
      expect(violations).toEqual([]);
      endings.add(code);
    }),
    { seed: 5, numRuns: 1000 },
  );
  expect([...endings]).toEqual(
    expect.arrayContaining([
      'ok',
      'budget_exceeded',
      'cancelled',
      'timeout',
      'usage_unknown',
      'invalid_output',
    ]),
  );
});

/** Only the last item or field of a prefix may be unfinished. */
function isPrefix(part, whole) {
  if (typeof part === 'string') return typeof whole === 'string' && whole.startsWith(part);
  if (typeof part !== 'object' || part === null) return part === whole;
  if (typeof whole !== 'object' || whole === null || Array.isArray(part) !== Array.isArray(whole))
    return false;
  const keys = Object.keys(part);
  const unfinished = keys.filter((key) => JSON.stringify(part[key]) !== JSON.stringify(whole[key]));
  return (
    unfinished.length <= 1 &&
    keys.every((key) => Object.hasOwn(whole, key) && isPrefix(part[key], whole[key]))
  );
}

test('for any JSON and any split, each snapshot is a prefix of the next and of the data, and is never changed', async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });
  let snapshots = 0;
  await fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), sizes, fc.nat(1), async (value, lengths, indent) => {
      const whole = JSON.stringify({ value }, null, indent);
      async function* send() {
        for (let at = 0, piece = 0; at < whole.length; piece++)
          yield whole.slice(at, (at += lengths[piece % lengths.length]));
      }
      const client = createStructuredClient({
        provider: defineProvider({ name: 'local', capabilities, send }),
      });
      const seen = [];
      for await (const event of client.stream('Go', { schema: {} })) {
        const shown = event.type === 'final_result' ? event.data : event.value;
        seen.push({ shown, text: JSON.stringify(shown) });
      }
      const data = seen.pop().shown;

      expect(data).toEqual(JSON.parse(whole).value);
      for (const [at, { shown, text: then }] of seen.entries()) {
        expect(JSON.stringify(shown)).toBe(then);
        expect(isPrefix(shown, data) && isPrefix(shown, seen[at + 1]?.shown ?? data)).toBe(true);
      }
      snapshots += seen.length;
    }),
    { seed: 5, numRuns: 500 },
  );
  expect(snapshots).toBeGreaterThan(1500);
});
