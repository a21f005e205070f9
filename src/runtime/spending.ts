/* What calls use and cost. Errors and task details carry it, and so it is defined down here. */

/** Token counts. What the vendor did not report is absent, never 0. */
export interface Usage {
  /** All billed input, cached or not. */
  inputTokens?: number;
  /** All billed output, thinking included. */
  outputTokens?: number;
  /** Their sum, or more if the vendor bills work beside the reply, such as Anthropic's compaction. */
  totalTokens?: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  thinkingTokens?: number;
}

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
  readonly pricing?: { readonly id: string; readonly version: string; readonly currency: string };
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
