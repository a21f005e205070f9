import type { ProviderCore } from '../calls/dispatch.js';
import { DEFAULT_MAX_QUEUED } from '../calls/leaf.js';
import { coreOf, createProvider, type Provider } from '../calls/provider.js';
import { integer, readOptions, shape, withMethods } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { Pool } from '../runtime/pool.js';
import { behindPool } from './behind-pool.js';
import { SharedPool, type SharedSlots } from './shared-pool.js';

/** The options of `withConcurrencyLimit`. */
export interface ConcurrencyLimitOptions {
  readonly maxConcurrent: number;
  /** How many may wait: 1,024 unless set. */
  readonly maxQueued?: number | undefined;
  /** `store.slots(key)`, to make `maxConcurrent` the limit of all replicas together. */
  readonly shared?: SharedSlots | undefined;
}

const limitOptions = shape(
  { maxConcurrent: integer(1) },
  {
    maxQueued: integer(0),
    shared: withMethods<SharedSlots>('the result of store.slots', 'acquire', 'renew', 'release'),
  },
);

/** The limit of all replicas may well be above the provider's own, which still holds in each. */
const withSharedLimit = (inner: ProviderCore, pool: SharedPool): Provider =>
  createProvider({
    ...behindPool(inner, pool),
    maxConcurrent: Math.min(pool.maxConcurrent, inner.maxConcurrent),
    status() {
      const active = Math.min(pool.leased, inner.status().active);
      return { active, queued: pool.queued + pool.active - active };
    },
  });

/** Lets at most `maxConcurrent` requests through at once. The rest wait, first in, first out. */
export function withConcurrencyLimit(provider: Provider, options: ConcurrencyLimitOptions): Provider {
  const inner = coreOf(provider, 'withConcurrencyLimit');
  const {
    maxConcurrent,
    maxQueued = DEFAULT_MAX_QUEUED,
    shared,
  } = readOptions(limitOptions, options, 'withConcurrencyLimit');
  const name = `${inner.name} (limit)`;
  if (shared)
    return withSharedLimit(inner, new SharedPool(inner.owner, name, maxConcurrent, maxQueued, shared));
  if (maxConcurrent > inner.maxConcurrent) {
    throw new AiError(
      'invalid_options',
      `withConcurrencyLimit: options.maxConcurrent (${maxConcurrent}) cannot raise the provider's own limit of ${inner.maxConcurrent}. Set maxConcurrent on the provider.`,
    );
  }
  const pool = new Pool(inner.owner.registry, 'limit', name, maxConcurrent, maxQueued);
  return createProvider({ ...behindPool(inner, pool), maxConcurrent });
}
