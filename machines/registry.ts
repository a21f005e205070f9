import { setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';

/*
 * Slots change hands only in this chart's actions, one event at a time, which is what keeps the limits exact
 * and the order fair. Pools change in place: copying a queue for each event would cost more the longer it is.
 */

/** A limit, and the first-in, first-out queue in front of it. */
export interface SlotPool {
  /** A provider's or an executor's own pool, or a limit that is wrapped around one. */
  readonly kind: 'provider' | 'tools' | 'limit' | 'rate';
  readonly name: string;
  readonly maxConcurrent: number;
  readonly maxQueued: number;
  readonly active: number;
  readonly queued: number;
  /** The ticket that has waited longest. */
  first(): SlotTicket | undefined;
  hasRoomFor(ticket: SlotTicket): boolean;
  enqueue(ticket: SlotTicket): void;
  dequeue(ticket: SlotTicket): void;
  take(ticket: SlotTicket): void;
  free(ticket: SlotTicket): void;
}

/** One task's claim on one pool. */
export interface SlotTicket {
  readonly taskId: string;
  readonly pool: SlotPool;
  readonly state: 'new' | 'waiting' | 'holding' | 'done';
  granted(): void;
  refused(): void;
}

/** What the registry chart commands. */
export interface RegistryEffects {
  refuseNewCalls(): void;
  /** Answered by `work.drained`, once no work is left. */
  watchWork(): void;
  /** Answered by `grace.elapsed`. */
  startGrace(graceMs: number, timeoutMs: number): void;
  abortWork(): void;
  /** Answered by `timeout.elapsed`. */
  startTimeout(timeoutMs: number): void;
  reportOverdue(): void;
  /** Answered by `dispatchers.closed`, if no work is left. */
  closeDispatchers(): void;
  reportClosed(): void;
}

/** All that an inspector sees of a registry, or of one owner that is closing. */
export interface RegistryContext {
  readonly name: string;
  /** The pools in which a slot is held or awaited. */
  readonly pools: Set<SlotPool>;
  readonly handle: Handle<RegistryEffects>;
}

/** Claims on slots, and the steps of a close. */
export type RegistryEvent =
  | { type: 'slot.requested' | 'slot.released'; ticket: SlotTicket }
  | { type: 'pool.refilled'; pool: SlotPool }
  | { type: 'close'; graceMs: number; timeoutMs: number }
  | { type: 'grace.elapsed'; timeoutMs: number }
  | { type: 'timeout.elapsed' | 'work.drained' | 'dispatchers.closed' | 'xstate.error.actor.*' };

type Args = { context: RegistryContext; event: RegistryEvent };

const ticketOf = ({ event }: Args): SlotTicket => (event as { ticket: SlotTicket }).ticket;
const poolOf = (args: Args): SlotPool => ('pool' in args.event ? args.event.pool : ticketOf(args).pool);

function grant({ pools }: RegistryContext, ticket: SlotTicket): void {
  pools.add(ticket.pool);
  ticket.pool.take(ticket);
  ticket.granted();
}

const typed = setup({
  types: {} as { context: RegistryContext; input: RegistryContext; events: RegistryEvent },
});

const chart = typed.extend({
  guards: {
    isFirstAndFits: (args) => poolOf(args).queued === 0 && poolOf(args).hasRoomFor(ticketOf(args)),
    queueHasRoom: (args) => poolOf(args).queued < poolOf(args).maxQueued,
    holdsSlot: (args) => ticketOf(args).state === 'holding',
    isWaiting: (args) => ticketOf(args).state === 'waiting',
  },
  actions: {
    takeInput: typed.assign(inputOf),
    grant: (args) => grant(args.context, ticketOf(args)),
    enqueue: (args) => {
      args.context.pools.add(poolOf(args));
      poolOf(args).enqueue(ticketOf(args));
    },
    refuse: (args) => ticketOf(args).refused(),
    freeSlot: (args) => poolOf(args).free(ticketOf(args)),
    leaveQueue: (args) => poolOf(args).dequeue(ticketOf(args)),
    admitWaiting: (args) => {
      const pool = poolOf(args);
      for (let next = pool.first(); next && pool.hasRoomFor(next); next = pool.first()) {
        pool.dequeue(next);
        grant(args.context, next);
      }
      if (pool.active + pool.queued === 0) args.context.pools.delete(pool);
    },
    refuseNewCalls: ({ context }) => context.handle.open().refuseNewCalls(),
    watchWork: ({ context }) => context.handle.open().watchWork(),
    startGrace: ({ context, event }) => {
      if (event.type === 'close') context.handle.open().startGrace(event.graceMs, event.timeoutMs);
    },
    abortWork: ({ context }) => context.handle.open().abortWork(),
    startTimeout: ({ context, event }) => {
      if (event.type === 'grace.elapsed') context.handle.open().startTimeout(event.timeoutMs);
    },
    reportOverdue: ({ context }) => context.handle.open().reportOverdue(),
    closeDispatchers: ({ context }) => context.handle.open().closeDispatchers(),
    reportClosed: ({ context }) => context.handle.open().reportClosed(),
  },
});

/**
 * Owns the slots and queues of every pool, and drains on close. Closing a single owner, such as a provider,
 * runs this same chart for that owner's work alone, as a child of its registry.
 */
export const registryMachine = chart.createMachine({
  id: 'registry',
  context: {} as RegistryContext,
  entry: 'takeInput',
  initial: 'open',
  // Admission goes on while draining, because running work still gets its next request.
  on: {
    'slot.requested': [
      { guard: 'isFirstAndFits', actions: 'grant' },
      { guard: 'queueHasRoom', actions: 'enqueue' },
      { actions: 'refuse' },
    ],
    'slot.released': [
      { guard: 'holdsSlot', actions: ['freeSlot', 'admitWaiting'] },
      { guard: 'isWaiting', actions: ['leaveQueue', 'admitWaiting'] },
    ],
    'pool.refilled': { actions: 'admitWaiting' },
    // A child that crashes has reported its own failure. Left unhandled, its error would stop the registry.
    'xstate.error.actor.*': {},
  },
  states: {
    open: { on: { close: 'draining' } },
    draining: {
      entry: ['refuseNewCalls', 'watchWork', 'startGrace'],
      on: {
        // A second close may be in more of a hurry than the first.
        close: { actions: 'startGrace' },
        'grace.elapsed': { actions: ['abortWork', 'startTimeout'] },
        'timeout.elapsed': { actions: ['reportOverdue', 'closeDispatchers'] },
        'work.drained': { actions: 'closeDispatchers' },
        'dispatchers.closed': 'closed',
      },
    },
    closed: { type: 'final', entry: 'reportClosed' },
  },
});
