import type { RequestTask } from '../calls/request-task.js';
import type { ModelRequest } from '../model/request.js';
import { Timer } from '../runtime/clock.js';
import { AiError, withThrown } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import { Pool, Ticket, type Claimant } from '../runtime/pool.js';

const WINDOW_MS = 60_000;

export interface Rates {
  readonly requestsPerMinute: number;
  readonly tokensPerMinute: number;
  readonly estimateTokens: (request: ModelRequest) => number;
}

/** What one request counts for. It outlives the request, and so holds no reference to it. */
interface Charge {
  tokens: number;
  counted: boolean;
  /** A minute after its dispatch. Unset until then. */
  expiresAt?: number;
  next?: Charge;
}

class RateTicket extends Ticket {
  declare readonly pool: RatePool;
  readonly #charge: Charge;

  constructor(pool: RatePool, claimant: Claimant, tokens: number) {
    super(pool, claimant);
    this.#charge = { tokens, counted: false };
  }

  get charge(): Charge {
    return this.#charge;
  }

  override dispatched(): void {
    this.pool.startWindow(this.#charge);
  }

  override release(tokens?: number): void {
    if (tokens !== undefined) this.pool.correct(this.#charge, tokens);
    super.release();
  }
}

/**
 * A pool whose room is a sliding minute. A request counts from its admission until a minute after its
 * dispatch, so no minute holds more than the limit, however long it then waited in an inner queue.
 */
export class RatePool extends Pool {
  readonly #rates: Rates;
  readonly #refill: Timer;
  #requests = 0;
  #tokens = 0;
  #oldest: Charge | undefined;
  #newest: Charge | undefined;

  constructor(registry: Owner, name: string, rates: Rates, maxQueued: number) {
    super(registry, 'rate', name, rates.requestsPerMinute, maxQueued);
    this.#rates = rates;
    this.#refill = new Timer(registry.clock);
  }

  override ticketFor(claimant: RequestTask): Ticket {
    const { tokensPerMinute } = this.#rates;
    const tokens = tokensPerMinute === Infinity ? 0 : this.#estimate(claimant);
    if (tokens > tokensPerMinute) {
      const message = `The request needs about ${tokens} tokens, and can never fit in tokensPerMinute (${tokensPerMinute}). Shorten it, or lower maxTokens.`;
      throw new AiError('request_too_large', message);
    }
    return new RateTicket(this, claimant, Math.ceil(tokens));
  }

  override hasRoomFor({ charge }: RateTicket): boolean {
    const now = this.registry.clock.now();
    for (; this.#oldest && this.#oldest.expiresAt! <= now; this.#oldest = this.#oldest.next)
      this.#count(this.#oldest, false);
    return (
      this.#requests < this.#rates.requestsPerMinute &&
      this.#tokens + charge.tokens <= this.#rates.tokensPerMinute
    );
  }

  override enqueue(ticket: RateTicket): void {
    super.enqueue(ticket);
    this.#scheduleRefill();
  }

  override dequeue(ticket: RateTicket): void {
    super.dequeue(ticket);
    this.#scheduleRefill();
  }

  override take(ticket: RateTicket): void {
    super.take(ticket);
    this.#count(ticket.charge, true);
  }

  override free(ticket: RateTicket): void {
    super.free(ticket);
    if (ticket.charge.expiresAt === undefined) this.#count(ticket.charge, false);
  }

  startWindow(charge: Charge): void {
    charge.expiresAt = this.registry.clock.now() + WINDOW_MS;
    if (this.#oldest) this.#newest!.next = charge;
    else this.#oldest = charge;
    this.#newest = charge;
    if (this.#oldest === charge) this.#scheduleRefill();
  }

  /** Replaces an estimate with what the provider reported. */
  correct(charge: Charge, tokens: number): void {
    if (charge.counted) this.#tokens += tokens - charge.tokens;
    charge.tokens = tokens;
  }

  #estimate({ context, request }: RequestTask): number {
    let thrown: unknown;
    try {
      const tokens = context.runInAsyncScope(this.#rates.estimateTokens, undefined, request);
      if (typeof tokens === 'number' && tokens >= 0) return tokens;
    } catch (exception) {
      thrown = exception;
    }
    const message = 'withRateLimit: estimateTokens must return a count, and not throw.';
    throw withThrown(new AiError('invalid_options', message), thrown);
  }

  #count(charge: Charge, counted: boolean): void {
    const sign = counted ? 1 : -1;
    charge.counted = counted;
    this.#requests += sign;
    this.#tokens += sign * charge.tokens;
  }

  /** The timer runs only while something waits, so an idle limit does not keep the process alive. */
  #scheduleRefill(): void {
    if (this.queued === 0 || !this.#oldest) return this.#refill.clear();
    this.#refill.set(this.#oldest.expiresAt! - this.registry.clock.now(), () => {
      this.registry.actor.send({ type: 'pool.refilled', pool: this });
      this.#scheduleRefill();
    });
  }
}
