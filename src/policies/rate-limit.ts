import { DEFAULT_MAX_QUEUED } from '../calls/leaf.js';
import { coreOf, createProvider, type Provider } from '../calls/provider.js';
import { inputSize } from '../model/input-size.js';
import type { ModelRequest } from '../model/request.js';
import { callback, integer, readOptions, shape } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { behindPool } from './behind-pool.js';
import { RatePool } from './rate-pool.js';

/** The options of `withRateLimit`. Give one of the rates, or both. */
export interface RateLimitOptions {
  readonly requestsPerMinute?: number | undefined;
  readonly tokensPerMinute?: number | undefined;
  /** How many may wait: 1,024 unless set. */
  readonly maxQueued?: number | undefined;
  /** What a request counts for until its usage is reported. */
  readonly estimateTokens?: ((request: ModelRequest) => number) | undefined;
}

const rateOptions = shape(
  {},
  {
    requestsPerMinute: integer(1),
    tokensPerMinute: integer(1),
    maxQueued: integer(0),
    estimateTokens: callback<(request: ModelRequest) => number>(),
  },
);

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MEDIA_PART = 1500;

function roughTokens(request: ModelRequest): number {
  const { textBytes, mediaParts } = inputSize(request);
  return (
    Math.ceil(textBytes / BYTES_PER_TOKEN) + mediaParts * TOKENS_PER_MEDIA_PART + (request.maxTokens ?? 0)
  );
}

/** Holds requests in a queue so that no minute has more of them, or of their tokens, than the limits allow. */
export function withRateLimit(provider: Provider, options: RateLimitOptions): Provider {
  const inner = coreOf(provider, 'withRateLimit');
  const {
    requestsPerMinute = Infinity,
    tokensPerMinute = Infinity,
    maxQueued = DEFAULT_MAX_QUEUED,
    estimateTokens = roughTokens,
  } = readOptions(rateOptions, options, 'withRateLimit');
  if (requestsPerMinute === Infinity && tokensPerMinute === Infinity) {
    throw new AiError(
      'invalid_options',
      'withRateLimit: options needs requestsPerMinute or tokensPerMinute.',
    );
  }
  const rates = { requestsPerMinute, tokensPerMinute, estimateTokens };
  return createProvider(
    behindPool(inner, new RatePool(inner.owner.registry, `${inner.name} (rate)`, rates, maxQueued)),
  );
}
