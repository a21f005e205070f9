import { assign, setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';
import type { Failure, Identity } from './outcome.js';

/*
 * An attempt is one reply that should hold the output, and the check of it. The only way to another attempt is
 * the verdict `repair`, which follows invalid output alone, and only while the ledger allows one.
 */

/**
 * What an attempt came to. `exhausted` and `unaccounted` are invalid output that may not be repaired: no attempt
 * is left, or usage is unknown.
 */
export type AttemptVerdict = 'accepted' | 'repair' | 'exhausted' | 'unaccounted' | 'failed';

/** What the attempt chart commands. */
export interface AttemptEffects {
  requestSlot(): void;
  /** Answered promptly by `reply.received` or `reply.failed`, also after a stop or at the deadline. */
  dispatch(): void;
  /** Answered, however late, by one `output.*` event. */
  validate(): void;
  abort(): void;
  report(verdict: AttemptVerdict, failure: Failure | undefined): void;
  release(): void;
  hasLiveChildren(): boolean;
}

/** All that an inspector sees of an attempt. */
export interface AttemptContext extends Identity {
  /** Counted from 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly handle: Handle<AttemptEffects>;
  readonly verdict?: AttemptVerdict;
  readonly failure?: Failure;
}

/** What an attempt hears from its pool, its request, its validator and its caller. */
export type AttemptEvent =
  | { type: 'slot.granted' | 'reply.began' | 'reply.received' | 'output.accepted' | 'xstate.error.actor.*' }
  | { type: 'output.invalid'; usageAccounted: boolean }
  | {
      type: 'refused' | 'cancel' | 'timeout' | 'reply.failed' | 'reply.overflowed' | 'output.failed';
      failure: Failure;
    };

const chart = setup({
  types: {} as { context: AttemptContext; input: AttemptContext; events: AttemptEvent },
  guards: {
    isLastAttempt: ({ context }) => context.attempt >= context.maxAttempts,
    isUsageAccounted: ({ event }) => event.type === 'output.invalid' && event.usageAccounted,
    endedUnknown: ({ context }) =>
      context.failure?.effect === 'unknown' && !context.handle.open().hasLiveChildren(),
    ended: ({ context }) => !context.handle.open().hasLiveChildren(),
  },
  actions: {
    takeInput: assign((args) => inputOf(args)),
    conclude: assign(({ event }, verdict: AttemptVerdict) =>
      'failure' in event ? { verdict, failure: event.failure } : { verdict },
    ),
    requestSlot: ({ context }) => context.handle.open().requestSlot(),
    dispatch: ({ context }) => context.handle.open().dispatch(),
    validate: ({ context }) => context.handle.open().validate(),
    abort: ({ context }) => context.handle.open().abort(),
    report: ({ context }) => context.handle.open().report(context.verdict!, context.failure),
    release: ({ context }) => context.handle.open().release(),
  },
});

const end = (verdict: AttemptVerdict) =>
  ({ target: 'finishing', actions: [{ type: 'conclude', params: verdict }, 'report'] }) as const;
const interrupt = {
  target: 'cancelling',
  actions: [{ type: 'conclude', params: 'failed' }, 'abort', 'report'],
} as const;
const awaitingReply = { 'reply.received': 'validating', 'reply.failed': end('failed') } as const;

/** One attempt at typed output, for a structured client, an agent or `chatResult` with `output`. */
export const attemptMachine = chart.createMachine({
  id: 'attempt',
  context: {} as AttemptContext,
  entry: 'takeInput',
  initial: 'queued',
  // A child that crashes has reported its own failure. Left unhandled, its error would stop this actor too.
  on: { 'xstate.error.actor.*': {} },
  states: {
    queued: {
      entry: 'requestSlot',
      on: { 'slot.granted': 'active', refused: end('failed'), cancel: end('failed'), timeout: end('failed') },
    },
    active: { entry: 'dispatch', on: { ...awaitingReply, 'reply.began': 'streaming' } },
    streaming: { on: { ...awaitingReply, 'reply.overflowed': interrupt } },
    validating: {
      entry: 'validate',
      on: {
        'output.accepted': end('accepted'),
        'output.invalid': [
          { guard: 'isLastAttempt', ...end('exhausted') },
          { guard: 'isUsageAccounted', ...end('repair') },
          end('unaccounted'),
        ],
        'output.failed': end('failed'),
        cancel: interrupt,
        timeout: interrupt,
      },
    },
    // Waits for the validator that was running, or for the request, which fails once it is stopped.
    cancelling: { on: { 'reply.failed': 'finishing', 'output.*': 'finishing' } },
    // A request whose transport ignores its abort outlives its own outcome.
    finishing: {
      exit: 'release',
      always: [
        { guard: 'endedUnknown', target: 'uncertain' },
        { guard: 'ended', target: 'settled' },
      ],
    },
    settled: { type: 'final' },
    uncertain: { type: 'final' },
  },
});
