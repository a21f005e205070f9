import { DEFAULT_MAX_QUEUED } from '../calls/leaf.js';
import { coreOf, createProvider, type Provider } from '../calls/provider.js';
import { integer, readOptions, shape } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { Pool } from '../runtime/pool.js';
import { behindPool } from './behind-pool.js';

/** The options of `withConcurrencyLimit`. */
export interface ConcurrencyLimitOptions {
  readonly maxConcurrent: number;
  /** How many may wait: 1,024 unless set. */
  readonly maxQueued?: number | undefined;
}

const limitOptions = shape({ maxConcurrent: integer(1) }, { maxQueued: integer(0) });

/** Lets at most `maxConcurrent` requests through at once. The rest wait, first in, first out. */
export function withConcurrencyLimit(provider: Provider, options: ConcurrencyLimitOptions): Provider {
  const inner = coreOf(provider, 'withConcurrencyLimit');
  const { maxConcurrent, maxQueued = DEFAULT_MAX_QUEUED } = readOptions(
    limitOptions,
    options,
    'withConcurrencyLimit',
  );
  if (maxConcurrent > inner.maxConcurrent) {
    throw new AiError(
      'invalid_options',
      `withConcurrencyLimit: options.maxConcurrent (${maxConcurrent}) cannot raise the provider's own limit of ${inner.maxConcurrent}. Set maxConcurrent on the provider.`,
    );
  }
  const pool = new Pool(inner.owner.registry, 'limit', `${inner.name} (limit)`, maxConcurrent, maxQueued);
  return createProvider({ ...behindPool(inner, pool), maxConcurrent });
}
