import { integer, matching, shape, type Check } from '../runtime/check.js';
import type { Usage } from '../runtime/spending.js';

/** The host's prices for one model, in millionths of the currency for a million tokens. None is ever assumed. */
export interface Pricing {
  readonly id: string;
  readonly version: string;
  readonly currency: string;
  readonly inputMicrosPerMillionTokens: number;
  readonly outputMicrosPerMillionTokens: number;
  /** Without a cache rate, those tokens cost what other input does. */
  readonly cacheReadMicrosPerMillionTokens?: number | undefined;
  readonly cacheWriteMicrosPerMillionTokens?: number | undefined;
}

export const label = matching(/^[ -~]{1,128}$/, '1 to 128 printable ASCII characters');
export const currency = matching(/^[A-Z]{3}$/, "a code of three capitals, such as 'USD'");
const rate = integer(0);

export const pricing: Check<Pricing> = shape(
  {
    id: label,
    version: label,
    currency,
    inputMicrosPerMillionTokens: rate,
    outputMicrosPerMillionTokens: rate,
  },
  { cacheReadMicrosPerMillionTokens: rate, cacheWriteMicrosPerMillionTokens: rate },
);

/** Usage that names all input and all output, and whose details fit inside them. */
export type CompleteUsage = Usage & { readonly inputTokens: number; readonly outputTokens: number };

export function isComplete(usage: Usage | undefined): usage is CompleteUsage {
  const {
    inputTokens,
    outputTokens,
    totalTokens,
    cacheReadTokens = 0,
    cacheWriteTokens = 0,
    thinkingTokens = 0,
  } = usage ?? {};
  // No request is empty, so a gateway that reports no input has not counted.
  if (!inputTokens || outputTokens === undefined) return false;
  return (
    totalTokens === inputTokens + outputTokens &&
    cacheReadTokens + cacheWriteTokens <= inputTokens &&
    thinkingTokens <= outputTokens
  );
}

const MILLION = 1_000_000n;

/** Products of counts and rates can pass 2^53, so they are summed exactly and rounded up once. */
function micros(...charges: readonly (readonly [tokens: number, rate: number])[]): number {
  const total = charges.reduce((sum, [tokens, each]) => sum + BigInt(tokens) * BigInt(each), 0n);
  return Number((total + MILLION - 1n) / MILLION);
}

export function costOf(prices: Pricing, usage: CompleteUsage): number {
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const input = prices.inputMicrosPerMillionTokens;
  return micros(
    [inputTokens - cacheReadTokens - cacheWriteTokens, input],
    [cacheReadTokens, prices.cacheReadMicrosPerMillionTokens ?? input],
    [cacheWriteTokens, prices.cacheWriteMicrosPerMillionTokens ?? input],
    [outputTokens, prices.outputMicrosPerMillionTokens],
  );
}

/** The most that this many tokens can cost, whatever the cache does. `unallocated` ones may be of either kind. */
export function mostCostOf(
  prices: Pricing,
  inputTokens: number,
  outputTokens: number,
  unallocated = 0,
): number {
  const { cacheReadMicrosPerMillionTokens: read = 0, cacheWriteMicrosPerMillionTokens: write = 0 } = prices;
  const input = Math.max(prices.inputMicrosPerMillionTokens, read, write);
  const output = prices.outputMicrosPerMillionTokens;
  return micros([inputTokens, input], [outputTokens, output], [unallocated, Math.max(input, output)]);
}
