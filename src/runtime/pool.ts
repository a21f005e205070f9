import type { SlotPool, SlotTicket } from '../../machines/index.js';
import { AiError } from './errors.js';
import type { Owner } from './owner.js';
import { Roster, type Entry } from './roster.js';

/** How much runs and how much waits. */
export interface PoolStatus {
  readonly active: number;
  readonly queued: number;
}

/** The task behind a ticket. */
export interface Claimant {
  readonly id: string;
  onGranted(): void;
  onRefused(error: AiError): void;
}

/** One task's claim on one pool. It travels in the registry's events, so its claimant is private. */
export class Ticket implements SlotTicket {
  readonly taskId: string;
  readonly pool: Pool;
  state: SlotTicket['state'] = 'new';
  /** Unset once it has been released: a grant that crosses the release is for nobody. */
  #claimant: Claimant | undefined;
  #place: Entry<Ticket> | undefined;

  constructor(pool: Pool, claimant: Claimant) {
    this.taskId = claimant.id;
    this.pool = pool;
    this.#claimant = claimant;
  }

  request(): void {
    this.pool.registry.actor.send({ type: 'slot.requested', ticket: this });
  }

  /** Gives up the slot, or the place in the queue. `tokens` is what the work used, if that is known. */
  release(_tokens?: number): void {
    this.#claimant = undefined;
    this.pool.registry.actor.send({ type: 'slot.released', ticket: this });
  }

  /** The work has started. */
  dispatched(): void {}

  waitIn(queue: Roster<Ticket>): void {
    this.#place = queue.add(this);
    this.state = 'waiting';
  }

  leave(queue: Roster<Ticket>): void {
    queue.remove(this.#place!);
    this.state = 'done';
  }

  granted(): void {
    this.#claimant?.onGranted();
  }

  refused(): void {
    const { name, maxQueued } = this.pool;
    const message = `The queue of ${name} is at its limit of ${maxQueued}. Nothing was sent: try later, or raise maxQueued.`;
    this.refuse(new AiError('queue_full', message));
  }

  protected refuse(error: AiError): void {
    this.#claimant?.onRefused(error);
  }
}

/** Slots and a queue, changed only by the registry's chart. Any waiter can leave in constant time. */
export class Pool implements SlotPool {
  readonly kind: SlotPool['kind'];
  readonly name: string;
  readonly maxConcurrent: number;
  readonly maxQueued: number;
  active = 0;
  queued = 0;
  readonly #registry: Owner;
  readonly #waiting = new Roster<Ticket>();

  constructor(owner: Owner, kind: SlotPool['kind'], name: string, maxConcurrent: number, maxQueued: number) {
    this.#registry = owner.registry;
    this.kind = kind;
    this.name = name;
    this.maxConcurrent = maxConcurrent;
    this.maxQueued = maxQueued;
  }

  get registry(): Owner {
    return this.#registry;
  }

  status(): PoolStatus {
    return { active: this.active, queued: this.queued };
  }

  ticketFor(claimant: Claimant): Ticket {
    return new Ticket(this, claimant);
  }

  first(): Ticket | undefined {
    return this.#waiting.first;
  }

  hasRoomFor(_ticket: Ticket): boolean {
    return this.active < this.maxConcurrent;
  }

  enqueue(ticket: Ticket): void {
    ticket.waitIn(this.#waiting);
    this.queued++;
  }

  dequeue(ticket: Ticket): void {
    ticket.leave(this.#waiting);
    this.queued--;
  }

  take(ticket: Ticket): void {
    this.active++;
    ticket.state = 'holding';
  }

  free(ticket: Ticket): void {
    this.active--;
    ticket.state = 'done';
  }
}
