import { Timer } from '../runtime/clock.js';
import { Errand } from '../runtime/errand.js';
import { AiError, toAiError, withThrown } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import { Pool, Ticket, type Claimant } from '../runtime/pool.js';

/** Slots that replicas share, as leases. `store.slots` makes them, and only `withConcurrencyLimit` calls them. */
export interface SharedSlots {
  readonly leaseMs: number;
  /** Takes up to `wanted` of the `limit` slots. It gives no lease only if all are taken. */
  acquire(wanted: number, limit: number): Promise<string[]>;
  renew(leases: readonly string[]): Promise<void>;
  release(lease: string): Promise<void>;
}

/** The longest that a replica waits before it asks again for slots that were all taken. */
const POLL_MS = 100;
/** A replica hears of its own releases first, and would keep its slots for ever. This often, it stands back. */
const TURN_MS = 1000;

class SharedTicket extends Ticket {
  declare readonly pool: SharedPool;

  /** The chart has given it one of this replica's slots. The claimant hears when it has a lease as well. */
  override granted(): void {
    this.pool.seekLease(this);
  }

  leased(): void {
    super.granted();
  }

  /** Each call owns its error, so this is a copy. */
  failed({ code, message, thrown }: AiError): void {
    this.refuse(withThrown(new AiError(code, message), thrown));
  }

  override release(): void {
    this.pool.endLease(this);
    super.release();
  }
}

/**
 * A pool whose slots each need a lease too. The registry's chart keeps the queue, and lets through as many as
 * could run if no other replica did. For those, in order, one request at a time asks the store.
 */
export class SharedPool extends Pool {
  readonly #owner: Owner;
  readonly #slots: SharedSlots;
  readonly #inQueue = new Set<SharedTicket>();
  readonly #seeking = new Set<SharedTicket>();
  readonly #leases = new Map<SharedTicket, string>();
  readonly #poll: Timer;
  readonly #renewal: Timer;
  #asking = false;
  #pause: 'full' | 'standingBack' | undefined;
  #turnEndsAt: number | undefined;

  constructor(owner: Owner, name: string, maxConcurrent: number, maxQueued: number, slots: SharedSlots) {
    super(owner.registry, 'limit', name, maxConcurrent, maxQueued);
    this.#owner = owner;
    this.#slots = slots;
    this.#poll = new Timer(owner.clock);
    this.#renewal = new Timer(owner.clock);
  }

  /** How many of its tickets have a lease. */
  get leased(): number {
    return this.#leases.size;
  }

  override ticketFor(claimant: Claimant): Ticket {
    return new SharedTicket(this, claimant);
  }

  override enqueue(ticket: SharedTicket): void {
    super.enqueue(ticket);
    this.#inQueue.add(ticket);
  }

  override dequeue(ticket: SharedTicket): void {
    super.dequeue(ticket);
    this.#inQueue.delete(ticket);
  }

  seekLease(ticket: SharedTicket): void {
    this.#seeking.add(ticket);
    this.#ask();
  }

  override free(ticket: SharedTicket): void {
    super.free(ticket);
    this.#seeking.delete(ticket);
    if (this.#seeking.size + this.queued > 0) return;
    this.#turnEndsAt = undefined;
    this.#resume();
  }

  /** Called before the request ends, so that closing finds the write. */
  endLease(ticket: SharedTicket): void {
    const lease = this.#leases.get(ticket);
    if (lease === undefined) return;
    this.#leases.delete(ticket);
    if (this.#leases.size === 0) this.#renewal.clear();
    this.#giveBack(lease);
    if (this.#seeking.size + this.queued > 0) this.#passOn();
  }

  /** A slot has come free, and requests of this replica are waiting. */
  #passOn(): void {
    const now = this.registry.clock.now();
    this.#turnEndsAt ??= now + TURN_MS;
    if (now >= this.#turnEndsAt) {
      this.#turnEndsAt = undefined;
      this.#wait('standingBack', POLL_MS * 1.5);
    } else if (this.#pause !== 'standingBack') this.#resume();
  }

  #wait(reason: 'full' | 'standingBack', delayMs: number): void {
    this.#pause = reason;
    this.#poll.set(delayMs, () => this.#resume());
  }

  #resume(): void {
    this.#poll.clear();
    this.#pause = undefined;
    this.#ask();
  }

  #ask(): void {
    if (this.#asking || this.#pause || this.#seeking.size === 0) return;
    this.#asking = true;
    const asking = this.#slots
      .acquire(this.#seeking.size, this.maxConcurrent)
      .then(
        (leases) => (leases.length > 0 ? this.#handOut(leases) : this.#foundFull()),
        (thrown: unknown) => [...this.#seeking].forEach((ticket) => ticket.failed(toAiError(thrown))),
      )
      .finally(() => {
        this.#asking = false;
        this.#ask();
      });
    new Errand('slots', this.#owner, asking);
  }

  #handOut(leases: readonly string[]): void {
    for (const lease of leases) {
      const [ticket] = this.#seeking;
      if (!ticket) {
        this.#giveBack(lease);
        continue;
      }
      this.#seeking.delete(ticket);
      if (this.#leases.set(ticket, lease).size === 1) this.#scheduleRenewal();
      ticket.leased();
    }
  }

  /** Those that seek a lease now turn out to be waiting, and so count against `maxQueued`. */
  #foundFull(): void {
    if (this.#seeking.size + this.queued > this.maxQueued) {
      const surplus = [...this.#seeking, ...this.#inQueue].slice(this.maxQueued);
      for (const ticket of surplus.reverse()) ticket.refused();
    }
    if (this.#seeking.size > 0 && !this.#pause) this.#wait('full', (POLL_MS * (1 + Math.random())) / 2);
  }

  #giveBack(lease: string): void {
    new Errand('slots', this.#owner, this.#slots.release(lease));
  }

  /** If one renewal fails, there is time for another before the leases lapse. */
  #scheduleRenewal(): void {
    this.#renewal.set(this.#slots.leaseMs / 3, () => {
      new Errand('slots', this.#owner, this.#slots.renew([...this.#leases.values()]));
      this.#scheduleRenewal();
    });
  }
}
