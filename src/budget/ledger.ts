import type { Effect } from '../../machines/index.js';
import { usage as tokenCounts } from '../model/reply.js';
import { integer, oneOf, shape, string, type Check } from '../runtime/check.js';
import type { Ledger, LedgerEntry, Usage } from '../runtime/spending.js';
import { currency as currencyCode, label } from './pricing.js';

const count = integer(0);

/** An entry that has been stored, and is read back. */
export const ledgerEntry: Check<LedgerEntry> = shape(
  { provider: string, state: oneOf('reserved', 'reported', 'unknown', 'released'), tokens: count },
  {
    costMicros: count,
    pricing: shape({ id: label, version: label, currency: currencyCode }),
    usage: tokenCounts,
  },
);

export function summarize(entries: readonly LedgerEntry[], estimator: string): Ledger {
  const usage: Record<string, number> = {};
  const currency = entries.find((entry) => entry.pricing)?.pricing!.currency;
  let costMicros = currency === undefined ? undefined : 0;
  let accountedTokens = 0;
  let unknownTokens = 0;
  for (const entry of entries) {
    if (entry.state === 'released') continue;
    accountedTokens += entry.tokens;
    if (entry.state !== 'reported') unknownTokens += entry.tokens;
    if (costMicros !== undefined)
      costMicros = entry.pricing?.currency === currency ? costMicros + entry.costMicros! : undefined;
    for (const name in entry.usage) usage[name] = (usage[name] ?? 0) + entry.usage[name as keyof Usage]!;
  }
  return {
    requests: entries.length,
    usage,
    accountedTokens,
    unknownTokens,
    costMicros,
    currency,
    estimator,
    entries: [...entries],
  };
}

/** The effect of a call with this ledger, whose last failure had `last`. */
export function effectOf({ entries }: Ledger, last: Effect): Effect {
  if (last === 'unknown' || entries.some((entry) => entry.state === 'unknown' || entry.state === 'reserved'))
    return 'unknown';
  return entries.some((entry) => entry.state === 'reported') ? 'known' : last;
}
