import {
  createRegistry,
  defineProvider,
  withCircuitBreaker,
  withConcurrencyLimit,
  withFallback,
  withRateLimit,
  withRetry,
} from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { createStructuredClient } from 'sluice-ai/structured';
import { expect, onTestFinished, test } from 'vitest';
import { survivorsOf } from './support/garbage.js';
import { STORES } from './support/stores.js';

const chatting = (provider) => () => provider.chat('Hello');

test.each([
  ['a provider', chatting],
  ['a retry', (provider) => chatting(withRetry(provider))],
  ['a fallback', (provider) => chatting(withFallback([provider]))],
  ['a breaker', (provider) => chatting(withCircuitBreaker(provider))],
  ['a rate limit', (provider) => chatting(withRateLimit(provider, { requestsPerMinute: 10 }))],
  ['a limit', (provider) => chatting(withConcurrencyLimit(provider, { maxConcurrent: 1 }))],
  [
    'a shared limit',
    async (provider) => {
      const store = await (await STORES[0].create()).open();
      return chatting(withConcurrencyLimit(provider, { maxConcurrent: 1, shared: store.slots('key') }));
    },
  ],
  [
    'a structured client',
    (provider) => {
      const client = createStructuredClient({ provider, maxConcurrent: 2 });
      return () => client.generate('Hello', { schema: { type: 'object' } });
    },
  ],
  ['an agent', (provider) => () => createAgent({ provider }).run('Hello')],
])('an inspector that keeps every event keeps no request of %s in memory', async (_, prepare) => {
  const events = [];
  const requests = [];
  const registry = createRegistry({ inspect: (event) => events.push(event) });
  const provider = defineProvider({
    name: 'own',
    registry,
    capabilities: { jsonOutput: true, singleAttempt: true },
    send: (request) => (requests.push(new WeakRef(request)), '{}'),
  });
  const call = await prepare(provider);
  onTestFinished(() => registry.close());
  await Promise.all([call(), call()]);

  expect(requests).toHaveLength(2);
  expect(await survivorsOf(requests)).toBe(0);
  expect(events.length).toBeGreaterThan(0);
});
