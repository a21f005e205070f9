import { getEventListeners } from 'node:events';
import * as fc from 'fast-check';
import { withCircuitBreaker, withConcurrencyLimit, withFallback, withRateLimit, withRetry } from 'sluice-ai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findLeaks } from '../support/leaks.js';
import { createRig, submit, watch, withLedger } from './rig.js';

const MARKER = 'SECRET';
const MAX_CONCURRENT = 2;

const POLICIES = {
  retry: (inner) => withRetry(inner, { timeoutMs: 3000, attemptTimeoutMs: 700, random: () => 0.5 }),
  limit: (inner) => withConcurrencyLimit(inner, { maxConcurrent: 1, maxQueued: 2 }),
  rate: (inner) => withRateLimit(inner, { requestsPerMinute: 4, tokensPerMinute: 100, maxQueued: 2 }),
  breaker: (inner) => withCircuitBreaker(inner, { failureThreshold: 2, cooldownMs: 500 }),
  fallback: (inner, leaf) => withFallback([inner, leaf()]),
};

const kinds = (weight, ...names) => ({ weight, arbitrary: fc.constantFrom(...names) });
const move = fc.record({
  kind: fc.oneof(
    kinds(7, 'chat', 'stream'),
    kinds(10, 'output', 'succeed', 'throttle', 'fail', 'cut'),
    kinds(4, 'wait'),
    kinds(2, 'abort'),
    kinds(1, 'close'),
  ),
  pick: fc.nat(11),
  // The next move may come before this one's promises have run.
  hurried: fc.boolean(),
});
const schedule = fc.record({
  stack: fc.array(fc.constantFrom(...Object.keys(POLICIES)), { maxLength: 4 }),
  transport: fc.constantFrom('fetch', 'send'),
  ledger: fc.constantFrom('none', 'sync', 'async'),
  moves: fc.array(move, { minLength: 8, maxLength: 40, size: 'max' }),
});

/** Plays a schedule and checks invariants 1 to 6. The rig adds those that inspection events show. */
async function play({ stack, transport, ledger, moves }, { inspect, atRest = () => {} } = {}) {
  const rig = createRig({ inspect });
  const leaves = [];
  function leaf() {
    const name = `leaf${leaves.length}`;
    const options = { maxConcurrent: MAX_CONCURRENT, maxQueued: 2, timeoutMs: 1000, idleTimeoutMs: 400 };
    const provider =
      transport === 'send'
        ? rig.hostProvider({ name, ...options })
        : rig.provider({ model: name, apiKey: `sk-${MARKER}`, ...options });
    leaves.push({ name, provider });
    return provider;
  }
  const layers = [leaf()];
  for (const policy of stack) layers.push(POLICIES[policy](layers.at(-1), leaf));

  const reservations = [];
  function reserve({ messages }) {
    const reservation = {
      prompt: messages[0].content,
      effects: [],
      settle: (effect) => void reservation.effects.push(effect),
    };
    reservations.push(reservation);
    return ledger === 'async' ? Promise.resolve(reservation) : reservation;
  }

  const calls = [];
  const closes = [];
  const open = () => rig.exchanges.filter((each) => each.open);
  const among = (items, pick) => items[pick % items.length];
  const answer = (exchange) => `<${MARKER} ${rig.exchanges.indexOf(exchange)}>`;
  const onOpen = (act) => (pick) => open().length > 0 && act(among(open(), pick));
  const begun = new Set();
  const call = (stream) => (pick) => {
    const layer = pick < 9 ? layers.at(-1) : among(layers, pick);
    const prompt = `${MARKER} ${calls.length}`;
    const provider = ledger === 'none' ? layer : withLedger(layer, { reserve });
    calls.push(Object.assign(submit(provider, { prompt, stream, requestId: `id-${MARKER}` }), { prompt }));
  };
  const refuse = (status) =>
    onOpen((exchange) => (begun.has(exchange) ? exchange.cut() : exchange.refuse(status, {}, MARKER)));
  const MOVES = {
    chat: call(false),
    stream: call(true),
    output: onOpen((exchange) => exchange.stream && begun.add(exchange) && exchange.output(answer(exchange))),
    succeed: onOpen((exchange) => exchange.succeed(answer(exchange))),
    throttle: refuse(429),
    fail: refuse(500),
    cut: onOpen((exchange) => exchange.cut()),
    wait: (pick) => rig.clock.increment(among([250, 250, 500, 700, 1000, 60_000], pick)),
    abort: (pick) => among(calls, pick)?.abort(),
    close(pick) {
      const owner = among([rig.registry, layers.at(-1), layers[0]], pick);
      const models = owner === layers[0] ? ['leaf0'] : leaves.map(({ name }) => name);
      const closing = owner.close({ graceMs: pick < 6 ? 0 : 600, timeoutMs: 900 });
      closes.push(watch(closing.then(() => open().filter(({ model }) => models.includes(model)).length)));
    },
  };

  function check() {
    for (const { name, provider } of leaves) {
      const running = open().filter(({ model }) => model === name).length;
      expect(running).toBeLessThanOrEqual(MAX_CONCURRENT);
      expect(provider.status().active).toBe(running);
    }
    for (const { prompt, text, outcome, signal, attempts } of calls) {
      const sent = rig.exchanges.filter((each) => each.prompt === prompt);
      if (signal.aborted) expect(outcome).not.toBe('pending');
      expect(outcome).not.toBe('internal');
      expect(getEventListeners(signal, 'abort')).toHaveLength(outcome === 'pending' ? 1 : 0);
      expect(text.replaceAll(answer(sent.at(-1)), '')).toBe('');
      if (attempts !== undefined) expect(attempts).toBe(sent.length);
      if (ledger === 'none') continue;
      const kept = reservations.filter((each) => each.prompt === prompt && each.effects[0] !== 'none');
      expect(kept).toHaveLength(sent.length);
    }
    for (const { outcome, value } of closes) if (outcome === 'ok') expect(value).toBe(0);
    atRest(calls);
  }

  for (const { kind, pick, hurried } of moves) {
    MOVES[kind](pick);
    if (hurried) continue;
    await rig.rest();
    check();
  }
  await rig.finish();
  check();
  expect([...calls, ...closes].filter(({ outcome }) => outcome === 'pending')).toEqual([]);
  expect(reservations.filter(({ effects }) => effects.length !== 1)).toEqual([]);
  // Nothing is overdue now, so whatever an earlier close said, this one resolves.
  await layers.at(-1).close();
}

test('the invariants hold under any schedule, through any stack of policies', async () => {
  const warn = vi.spyOn(console, 'warn');
  onTestFinished(() => warn.mockRestore());

  await fc.assert(
    fc.property(schedule, (each) => play(each)),
    { seed: 2, numRuns: 300 },
  );

  expect(warn.mock.calls).toEqual([]);
});

test('no prompt, answer, request id or key reaches an inspector or an error', async () => {
  const property = fc.property(schedule, async (each) => {
    const events = [];
    const atRest = (calls) =>
      expect(findLeaks([...events.splice(0), ...calls.map(({ error }) => error)], [MARKER])).toEqual([]);
    await play(each, { inspect: (event) => events.push(event), atRest });
  });
  await fc.assert(property, { seed: 7, numRuns: 12 });
});
