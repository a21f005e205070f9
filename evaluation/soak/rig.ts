import { setTimeout } from 'node:timers/promises';
import {
  createRegistry,
  withCircuitBreaker,
  withConcurrencyLimit,
  withFallback,
  withRateLimit,
  withRetry,
  type Provider,
  type Registry,
  type RegistryOptions,
} from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { createStructuredClient } from 'sluice-ai/structured';
import { createToolExecutor, defineTool } from 'sluice-ai/tools';
import { z } from 'zod';
import { check, type Observation } from './checks.js';
import { MAX_CONCURRENT, type Plan } from './plan.js';
import type { Vendor } from './vendor.js';

export type Rig = ReturnType<typeof createRig>;

const retrying = (provider: Provider): Provider => withRetry(provider, { baseDelayMs: 1, maxDelayMs: 4 });

function stacksOf(first: Provider, second: Provider): Record<Plan['stack'], Provider> {
  const breaker = withCircuitBreaker(first, { failureThreshold: 2, cooldownMs: 20 });
  const stacked = withFallback([retrying(breaker), retrying(second)]);
  return {
    bare: first,
    retry: retrying(first),
    fallback: withFallback([first, second]),
    stacked: withConcurrencyLimit(stacked, { maxConcurrent: 4, maxQueued: 8 }),
  };
}

/** An executor whose handler and audit observer keep their own count of slots and outcomes. */
function watchedExecutor(registry: Registry, observations: ReadonlyMap<number, Observation>) {
  const handlers = { running: 0, peak: 0 };
  const audits = new Map<string, string>();
  const charging = (name: string, timeoutMs: number) =>
    defineTool({
      name,
      timeoutMs,
      description: 'Charges for an order.',
      schema: z.object({ order: z.string() }),
      sideEffect: true,
      authorize: () => true,
      async handler({ signal }, { order }) {
        const seen = observations.get(Number(order.slice('order-'.length)))!;
        const { handler } = seen.plan;
        seen.charges++;
        handlers.peak = Math.max(handlers.peak, ++handlers.running);
        try {
          await (handler === 'ignoresSignal' ? setTimeout(40) : setTimeout(1, undefined, { signal }));
          if (handler === 'throws') throw new Error('The bank hung up.');
          return { order };
        } finally {
          handlers.running--;
        }
      },
    });
  const executor = createToolExecutor({
    registry,
    tools: [charging('charge', 30_000), charging('hurried', 10)],
    maxConcurrent: MAX_CONCURRENT,
    maxQueued: 2,
    authenticate: (subject: string) => ({ tenant: 'soak', subject }),
    audit({ executionId, phase }) {
      const phases = `${audits.get(executionId) ?? ''}${phase} `;
      audits.set(executionId, phases);
      if (phase !== 'settled') return;
      check(phases === 'started terminal settled ', `an execution was audited as: ${phases}`);
      audits.delete(executionId);
    },
  });
  return { executor, handlers, audits };
}

/** One registry, with every stack of policies on every protocol, and a client and an agent on each. */
export function createRig(
  vendor: Vendor,
  owner: string,
  observations: ReadonlyMap<number, Observation>,
  options: RegistryOptions = {},
) {
  const registry = createRegistry(options);
  const tools = watchedExecutor(registry, observations);
  const limits = { registry, maxConcurrent: MAX_CONCURRENT, maxQueued: 16 };
  const providers = vendor.providers(owner, limits);
  const lanes = providers.map((first, lane) => {
    const second = withRateLimit(providers[(lane + 1) % providers.length]!, { requestsPerMinute: 2_000 });
    const users = Object.entries(stacksOf(first, second)).map(([stack, provider]) => {
      const client = createStructuredClient({ provider, registry, maxAttempts: 2 });
      const agent = createAgent({ provider, registry, executor: tools.executor });
      // A run's deadline is its agent's.
      const hurried = createAgent({ provider, registry, executor: tools.executor, timeoutMs: 30 });
      return [stack, { provider, client, agent, hurried }] as const;
    });
    return new Map(users);
  });
  return { registry, lanes, ...tools };
}
