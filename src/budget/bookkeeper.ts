import type { Effect } from '../../machines/index.js';
import { DEFAULT_MAX_TOKENS, type ModelRequest } from '../model/request.js';
import { AiError } from '../runtime/errors.js';
import type { Ledger, LedgerEntry, Usage } from '../runtime/spending.js';
import type { Hold } from './account.js';
import { BYTE_ESTIMATOR, type Budget } from './budget.js';
import { summarize } from './ledger.js';
import { costOf, isComplete, mostCostOf, type Pricing } from './pricing.js';

/** The provider that is about to run a request. */
export interface Payee {
  readonly name: string;
  readonly pricing: Pricing | undefined;
  readonly timeoutMs: number;
}

/** Room in a budget for one dispatch. */
export interface Reservation {
  /** Called once. `usage` is that of a complete reply. A promise is a write that closing waits for. */
  settle(effect: Effect, usage: Usage | undefined): void | Promise<void>;
}

/** What every dispatch beneath a root call asks first. */
export interface Reserver {
  readonly ledger?: Ledger;
  /** Refuses by throwing, or by rejecting with, an `AiError`. */
  reserve(request: ModelRequest, payee: Payee): Reservation | Promise<Reservation>;
}

const exceeded = (problem: string): AiError =>
  new AiError('budget_exceeded', `${problem} The request was not sent.`);

function settled(
  entry: LedgerEntry,
  outputCap: number,
  prices: Pricing | undefined,
  effect: Effect,
  usage: Usage | undefined,
): LedgerEntry {
  if (isComplete(usage)) {
    const cost = prices && { costMicros: costOf(prices, usage) };
    return {
      ...entry,
      state: 'reported',
      tokens: usage.inputTokens + usage.outputTokens,
      ...cost,
      usage: { ...usage },
    };
  }
  if (usage || effect === 'unknown') {
    // Counts that are partial or at odds never lower the reservation, but they can raise it.
    // With no total to bound it, a side that was not counted keeps its share of the reservation.
    const shares = usage?.totalTokens
      ? {}
      : { inputTokens: entry.tokens - outputCap, outputTokens: outputCap };
    const { inputTokens = 0, outputTokens = 0, totalTokens = 0 } = { ...shares, ...usage };
    const unallocated = Math.max(0, totalTokens - inputTokens - outputTokens);
    const cost = prices && {
      costMicros: Math.max(entry.costMicros!, mostCostOf(prices, inputTokens, outputTokens, unallocated)),
    };
    const tokens = Math.max(entry.tokens, inputTokens + outputTokens + unallocated);
    return { ...entry, state: 'unknown', tokens, ...cost };
  }
  return { ...entry, state: 'released', tokens: 0, ...(prices && { costMicros: 0 }) };
}

/** Keeps the ledger of one root call, and refuses a dispatch that would not fit its budget. */
export class Bookkeeper implements Reserver {
  readonly budget: Budget;
  /** Entries are replaced and never changed, so a ledger that was handed out stays as it was. */
  readonly #entries: Map<object, LedgerEntry>;
  /** How many replicas died, each perhaps in the middle of the request that comes next. Its quote counts for each. */
  lostRequests: number;

  constructor(budget: Budget, earlier: readonly LedgerEntry[] = [], lostRequests = 0) {
    this.budget = budget;
    this.lostRequests = lostRequests;
    this.#entries = new Map(earlier.map((entry) => [{}, entry]));
  }

  get ledger(): Ledger {
    return summarize([...this.#entries.values()], (this.budget.estimator ?? BYTE_ESTIMATOR).id);
  }

  /** Whether the budget's rule on unknown usage lets invalid output be repaired. */
  get allowsRepair(): boolean {
    return this.budget.unknownUsage === 'reserve' || this.ledger.unknownTokens === 0;
  }

  /** The output cap to send: the caller's own, within the budget's. */
  outputCap(maxTokens: number | undefined): number {
    const { maxOutputTokensPerAttempt: most = maxTokens ?? DEFAULT_MAX_TOKENS } = this.budget;
    return Math.min(maxTokens ?? most, most);
  }

  reserve(request: ModelRequest, payee: Payee): Reservation | Promise<Reservation> {
    const prices = payee.pricing ?? this.budget.pricing;
    const entry = this.#quote(request, payee.name, prices);
    for (; this.lostRequests > 0; this.lostRequests--) this.#entries.set({}, { ...entry, state: 'unknown' });
    this.#admit(entry);

    const key = {};
    const enter = (hold?: Hold): Reservation => {
      this.#entries.set(key, entry);
      return {
        settle: (effect, usage) => {
          const final = settled(entry, request.maxTokens!, prices, effect, usage);
          this.#entries.set(key, final);
          const { state, tokens, costMicros } = final;
          if (state === 'released') return hold?.settle(state);
          // An account keeps an unknown hold at its first size, so one that was raised is charged instead.
          const stands = state === 'unknown' && tokens === entry.tokens && costMicros === entry.costMicros;
          return hold?.settle(stands ? state : { tokens, costMicros });
        },
      };
    };
    const { account } = this.budget;
    if (!account) return enter();
    // A call dispatches one request at a time, so nothing else takes this room while the account answers.
    const { tokens, costMicros } = entry;
    return account
      .reserve({ tokens, costMicros, currency: prices?.currency, timeoutMs: payee.timeoutMs })
      .then(enter);
  }

  #quote(request: ModelRequest, provider: string, prices: Pricing | undefined): LedgerEntry {
    const { estimator = BYTE_ESTIMATOR, maxInputTokensPerAttempt = Infinity } = this.budget;
    let estimate = NaN;
    try {
      estimate = estimator.estimate(request);
    } catch {
      // What it threw may quote the prompt.
    }
    const input = Number.isFinite(estimate) ? Math.ceil(estimate) : NaN;
    if (!(Number.isSafeInteger(input) && input >= 0)) {
      throw new AiError(
        'invalid_options',
        `The estimator '${estimator.id}' threw, or did not return a count.`,
      );
    }
    if (input > maxInputTokensPerAttempt) {
      throw exceeded(
        `The input is about ${input} tokens, over budget.maxInputTokensPerAttempt (${maxInputTokensPerAttempt}).`,
      );
    }
    const output = request.maxTokens!;
    const entry = { provider, state: 'reserved', tokens: input + output } as const;
    if (!prices) return entry;
    const { id, version, currency } = prices;
    return { ...entry, costMicros: mostCostOf(prices, input, output), pricing: { id, version, currency } };
  }

  #admit(entry: LedgerEntry): void {
    const { maxRequests = Infinity, maxTotalTokens = Infinity, maxCostMicros } = this.budget;
    const { requests, accountedTokens, costMicros } = summarize([...this.#entries.values(), entry], '');
    const advice = 'Raise it, or lower budget.maxOutputTokensPerAttempt.';
    if (requests > maxRequests) throw exceeded(`All ${maxRequests} of budget.maxRequests are used.`);
    if (accountedTokens > maxTotalTokens) {
      throw exceeded(
        `Reserving ${entry.tokens} tokens would pass budget.maxTotalTokens (${maxTotalTokens}). ${advice}`,
      );
    }
    if (maxCostMicros === undefined) return;
    if (costMicros === undefined) {
      const message = `budget.maxCostMicros needs pricing in one currency, and ${entry.provider} has none that fits. Set pricing on the provider or the budget.`;
      throw new AiError('invalid_options', message);
    }
    if (costMicros > maxCostMicros) {
      throw exceeded(
        `Reserving ${entry.costMicros} micros would pass budget.maxCostMicros (${maxCostMicros}). ${advice}`,
      );
    }
  }
}
