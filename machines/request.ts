import { setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';
import type { Failure, Identity } from './outcome.js';

/*
 * One actor is one dispatch. No transition leads back to `active`, so nothing is ever sent twice, and every
 * way to a final state passes through `release` and `report` exactly once.
 */

/** What the request and stream charts command. */
export interface RequestEffects {
  startDeadline(): void;
  /** Answered by `slot.granted` or `refused`. */
  requestSlot(): void;
  /** Answered by `reservation.made` or `refused`. */
  reserve(): void;
  /** Answered, however late, by one `transport.succeeded` or `transport.failed`. */
  send(): void;
  /** Hands the reader what was held back, and lets later deltas flow to it without passing the chart. */
  openOutput(): void;
  abort(): void;
  /** Settles the reservation and gives the caller its one outcome: this failure, or else the reply. */
  report(failure: Failure | undefined): void;
  /** Gives back every slot, and every place in a queue. */
  release(): void;
}

/** All that an inspector sees of a request or a stream. */
export interface RequestContext extends Identity {
  readonly provider: string;
  readonly budgeted: boolean;
  readonly handle: Handle<RequestEffects>;
  readonly failure?: Failure;
}

/** What a request hears from its pools, its budget, its transport and its caller. */
export type RequestEvent =
  | { type: 'slot.granted' | 'reservation.made' | 'output' | 'transport.succeeded' }
  | { type: 'refused' | 'cancel' | 'timeout' | 'reply.rejected' | 'transport.failed'; failure: Failure };

const typed = setup({
  types: {} as { context: RequestContext; input: RequestContext; events: RequestEvent },
});

const chart = typed.extend({
  guards: {
    isBudgeted: ({ context }) => context.budgeted,
    failedUnknown: ({ event }) => 'failure' in event && event.failure.effect === 'unknown',
    reportedUnknown: ({ context }) => context.failure?.effect === 'unknown',
  },
  actions: {
    takeInput: typed.assign(inputOf),
    noteFailure: typed.assign(({ event }) => ('failure' in event ? { failure: event.failure } : {})),
    startDeadline: ({ context }) => context.handle.open().startDeadline(),
    requestSlot: ({ context }) => context.handle.open().requestSlot(),
    reserve: ({ context }) => context.handle.open().reserve(),
    send: ({ context }) => context.handle.open().send(),
    openOutput: ({ context }) => context.handle.open().openOutput(),
    abort: ({ context }) => context.handle.open().abort(),
    report: ({ context }) => context.handle.open().report(context.failure),
    release: ({ context }) => context.handle.open().release(),
  },
});

// The slot goes back before the caller hears, so that a retry or a fallback can take it.
const fail = ['noteFailure', 'release', 'report'] as const;

const queued = chart.createStateConfig({
  entry: ['startDeadline', 'requestSlot'],
  on: {
    'slot.granted': [{ guard: 'isBudgeted', actions: 'reserve' }, { target: 'active' }],
    'reservation.made': 'active',
    refused: { target: 'settled', actions: fail },
    cancel: { target: 'settled', actions: fail },
    timeout: { target: 'settled', actions: fail },
  },
});

const dispatched = chart.createStateConfig({
  on: {
    'transport.succeeded': { target: 'settled', actions: ['release', 'report'] },
    'transport.failed': [
      { guard: 'failedUnknown', target: 'uncertain', actions: fail },
      { target: 'settled', actions: fail },
    ],
    'reply.rejected': 'cancelling',
    cancel: 'cancelling',
    timeout: 'cancelling',
  },
});

// An abort does not stop a transport that ignores it. The caller hears now, but the slot stays taken until
// the transport says that it has ended, and what it says then changes nothing.
const cancelling = chart.createStateConfig({
  entry: ['noteFailure', 'abort', 'report'],
  exit: 'release',
  on: { 'transport.*': [{ guard: 'reportedUnknown', target: 'uncertain' }, { target: 'settled' }] },
});

const endings = { cancelling, settled: { type: 'final' }, uncertain: { type: 'final' } } as const;

/** One buffered request: queued, active, then settled or uncertain, by way of cancelling if it is cut short. */
export const requestMachine = chart.createMachine({
  id: 'request',
  context: {} as RequestContext,
  entry: 'takeInput',
  initial: 'queued',
  states: { queued, active: { entry: 'send', on: dispatched.on }, ...endings },
});

/** One streamed request. It is `streaming` from the first content that its reader is handed. */
export const streamMachine = chart.createMachine({
  id: 'stream',
  context: {} as RequestContext,
  entry: 'takeInput',
  initial: 'queued',
  states: {
    queued,
    active: { entry: 'send', on: { ...dispatched.on, output: 'streaming' } },
    streaming: { entry: 'openOutput', on: dispatched.on },
    ...endings,
  },
});
