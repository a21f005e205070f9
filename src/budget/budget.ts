import { inputSize } from '../model/input-size.js';
import type { ModelRequest } from '../model/request.js';
import { callback, integer, oneOf, shape, withMethods, type Check } from '../runtime/check.js';
import type { Account } from './account.js';
import { label, pricing, type Pricing } from './pricing.js';

/** Counts the input of a request before it is sent. Its id is noted in the ledger. */
export interface Estimator {
  readonly id: string;
  readonly estimate: (request: ModelRequest) => number;
}

/** Limits on all that one call dispatches, retries and fallbacks included. */
export interface Budget {
  readonly maxRequests?: number | undefined;
  readonly maxTotalTokens?: number | undefined;
  /** In millionths of the currency. It needs pricing, here or on each provider. */
  readonly maxCostMicros?: number | undefined;
  /** Reserved for each request, and sent as its output cap: 8,192 unless this or `maxTokens` is set. */
  readonly maxOutputTokensPerAttempt?: number | undefined;
  /** A request whose estimated input is larger is refused. */
  readonly maxInputTokensPerAttempt?: number | undefined;
  /** The prices of a provider that has none of its own. */
  readonly pricing?: Pricing | undefined;
  /** Without one, each byte of UTF-8 counts as a token. */
  readonly estimator?: Estimator | undefined;
  /** Whether invalid output may still be repaired when a request's usage is unknown: only with `reserve`. */
  readonly unknownUsage?: 'stop' | 'reserve' | undefined;
  /** A tenant's budget, which every request must fit as well. */
  readonly account?: Account | undefined;
}

export const budget: Check<Budget> = shape(
  {},
  {
    maxRequests: integer(0),
    maxTotalTokens: integer(0),
    maxCostMicros: integer(0),
    maxOutputTokensPerAttempt: integer(1),
    maxInputTokensPerAttempt: integer(1),
    pricing,
    estimator: shape({ id: label, estimate: callback<Estimator['estimate']>() }),
    unknownUsage: oneOf('stop', 'reserve'),
    account: withMethods<Account>('an account made by store.account', 'reserve'),
  },
);

/** Room for the tokens that a vendor puts around each message. */
const TOKENS_PER_MESSAGE = 16;
/** Media costs far fewer tokens than it has bytes. Counting them all would refuse an ordinary photograph. */
const MOST_TOKENS_PER_MEDIA_PART = 50_000;

export const BYTE_ESTIMATOR: Estimator = {
  id: 'utf8-bytes',
  estimate(request) {
    const { textBytes, mediaBytes, mediaParts } = inputSize(request);
    return (
      textBytes +
      Math.min(mediaBytes, mediaParts * MOST_TOKENS_PER_MEDIA_PART) +
      request.messages.length * TOKENS_PER_MESSAGE
    );
  },
};
