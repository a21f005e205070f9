import type { Effect } from '../../machines/index.js';
import type { Usage } from '../model/reply.js';
import type { Pricing } from './pricing.js';

/** One dispatch in a ledger. */
export interface LedgerEntry {
  readonly provider: string;
  /**
   * `reserved`: in flight. `reported`: its usage replaced the reservation. `unknown`: it may have been billed,
   * so the reservation stands. `released`: it was not billed.
   */
  readonly state: 'reserved' | 'reported' | 'unknown' | 'released';
  /** What it counts for against the budget. */
  readonly tokens: number;
  /** Absent without pricing. It is an estimate from the host's prices, never an invoice. */
  readonly costMicros?: number;
  readonly pricing?: Pick<Pricing, 'id' | 'version' | 'currency'>;
  readonly usage?: Usage;
}

/** What a call dispatched and what it cost. It is plain JSON, and holds no content. */
export interface Ledger {
  readonly requests: number;
  /** The sum of the usage that providers reported in full. */
  readonly usage: Usage;
  /** What counts against the budget: reported usage, and the reservations that stand. */
  readonly accountedTokens: number;
  /** The part of `accountedTokens` that is reservations. */
  readonly unknownTokens: number;
  /** Absent unless every request that may have been billed has pricing, in one currency. */
  readonly costMicros: number | undefined;
  readonly currency: string | undefined;
  /** The id of the estimator that sized the reservations. */
  readonly estimator: string;
  readonly entries: readonly LedgerEntry[];
}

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
