import { AsyncLocalStorage } from 'node:async_hooks';
import {
  createOpenAICompatibleProvider,
  defineProvider,
  withCircuitBreaker,
  withConcurrencyLimit,
  withFallback,
  withRateLimit,
  withRetry,
} from 'sluice-ai';
import {
  breakerMachine,
  callMachine,
  registryMachine,
  requestMachine,
  streamMachine,
} from 'sluice-ai/machines';
import { createScriptedServer } from 'sluice-ai/testing';
import { expect, onTestFinished, test } from 'vitest';
import { submit, useRig } from '../model/rig.js';

const POLICIES = [
  (inner) => withRetry(inner, { baseDelayMs: 0 }),
  (inner) => withFallback([inner]),
  (inner) => withConcurrencyLimit(inner, { maxConcurrent: 1 }),
  (inner) => withRateLimit(inner, { requestsPerMinute: 10_000, tokensPerMinute: 1e6 }),
  (inner) => withCircuitBreaker(inner),
];

const orders = (items) =>
  items.length === 0
    ? [[]]
    : items.flatMap((item) => orders(items.filter((each) => each !== item)).map((rest) => [item, ...rest]));
const stacked = (provider, policies = POLICIES) =>
  policies.reduce((inner, policy) => policy(inner), provider);

async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

test('in every order, the policies keep every method and capability, and still retry and limit', async () => {
  const server = await createScriptedServer(() => ({ text: ['Hel', 'lo'] }));
  onTestFinished(() => server.close());

  for (const policies of orders(POLICIES)) {
    const inner = createOpenAICompatibleProvider({ baseUrl: server.baseUrl, model: 'm' });
    const provider = stacked(inner, policies);
    server.enqueue({ error: { status: 503 } });

    const replies = Promise.all([
      provider.chat('Hi'),
      provider.chatResult('Hi'),
      collect(provider.stream('Hi')),
      collect(provider.streamEvents('Hi')),
    ]);
    expect(provider.status()).toEqual({ active: 1, queued: 3 });
    const [text, result, pieces, events] = await replies;

    expect([text, pieces]).toEqual(['Hello', ['Hel', 'lo']]);
    expect([result, events.at(-1).result]).toMatchObject(
      Array(2).fill({ text: 'Hello', usage: { totalTokens: 15 } }),
    );
    expect(provider.capabilities).toEqual(inner.capabilities);
    expect(Object.keys(provider)).toEqual(Object.keys(inner));
    await provider[Symbol.asyncDispose]();
    await expect(inner.chat('Hi')).rejects.toMatchObject({ code: 'closed' });
  }
  expect(server.requests).toHaveLength(120 * 5);
});

test.each(POLICIES)('policy %# refuses what is not a provider', (policy) => {
  expect(() => policy({ chat() {} })).toThrow(/must be a provider/);
});

test("a queued call and its retry run in their own caller's async context", async () => {
  const rig = useRig();
  const tenant = new AsyncLocalStorage();
  const seen = [];
  const inner = rig.provider({
    maxConcurrent: 1,
    fetch: async () => (seen.push(tenant.getStore()), new Response('', { status: 503 })),
  });
  const provider = withRetry(inner, { maxAttempts: 2 });
  for (const name of ['a', 'b']) tenant.run(name, () => submit(provider));
  await rig.pass(500);

  expect(seen.slice(0, 2)).toEqual(['a', 'b']);
  expect(new Set(seen.slice(2))).toEqual(new Set(['a', 'b']));
});

test("XState's caches of event types do not grow with the number of calls", async () => {
  const { registry } = useRig();
  const provider = stacked(defineProvider({ name: 'echo', registry, send: () => 'Hello' }));
  const cached = (node) =>
    Object.values(node.states).reduce((sum, child) => sum + cached(child), Object.keys(cache(node)).length);
  // The cache is private, so it is caught on its way out of the WeakMap that holds it.
  function cache(node) {
    const get = Reflect.get(WeakMap.prototype, 'get');
    let found;
    WeakMap.prototype.get = function (key) {
      return key === node ? (found = get.call(this, key)) : get.call(this, key);
    };
    try {
      node.next(node.machine.resolveState({ value: node.machine.root.initial.target[0].key, context: {} }), {
        type: 'probe',
      });
    } finally {
      WeakMap.prototype.get = get;
    }
    return found ?? {};
  }
  async function sizesAfter(calls) {
    for (let count = 0; count < calls; count++)
      await Promise.all([provider.chat('Hi'), collect(provider.stream('Hi'))]);
    return [requestMachine, streamMachine, callMachine, registryMachine, breakerMachine].map(({ root }) =>
      cached(root),
    );
  }

  await sizesAfter(1);
  const before = await sizesAfter(1);
  expect(Math.min(...before)).toBeGreaterThan(5);
  expect(await sizesAfter(50)).toEqual(before);
});
