import { setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';
import type { Failure, Identity } from './outcome.js';

/*
 * A call is the retries or the fallbacks of one logical request. Only `attempting` leads to another attempt,
 * so once output was seen or the caller has cancelled, nothing is dispatched again.
 */

/** What the call chart commands. */
export interface CallEffects {
  /** Starts attempt number `attempt`, counted from 1. */
  dispatch(attempt: number): void;
  startBackoff(): void;
  stopBackoff(): void;
  report(failure: Failure | undefined): void;
  /** An attempt that timed out can outlive the outcome, if its transport ignores the abort. */
  hasLiveChildren(): boolean;
}

/** The bounds that a retry or a fallback starts with. */
export interface CallInput extends Identity {
  readonly strategy: 'retry' | 'fallback';
  readonly maxAttempts: number;
  readonly maxWaitMs: number;
  readonly handle: Handle<CallEffects>;
}

/** A call's bounds, and how much of them it has used. */
export interface CallContext extends CallInput {
  readonly attempts: number;
  readonly waitedMs: number;
  readonly failure?: Failure;
}

/** A failed attempt, with the facts from which the chart decides whether to make another. */
export interface AttemptFailed {
  type: 'attempt.failed';
  failure: Failure;
  /** Whether failures of this kind are worth another attempt under the call's policy. */
  recoverable: boolean;
  /** The wait that a retry would need. */
  delayMs: number;
  /** What is left of the call's deadline. */
  remainingMs: number;
}

/** What a call hears from its attempts, its backoff timer and its caller. */
export type CallEvent =
  | { type: 'attempt.output' | 'attempt.succeeded' | 'backoff.elapsed' | 'xstate.error.actor.*' }
  | { type: 'cancel'; failure: Failure }
  | AttemptFailed;

const mayTryAgain = (context: CallContext, event: CallEvent): boolean =>
  event.type === 'attempt.failed' &&
  event.recoverable &&
  context.attempts < context.maxAttempts &&
  context.waitedMs + event.delayMs <= context.maxWaitMs &&
  event.delayMs < event.remainingMs;

const typed = setup({ types: {} as { context: CallContext; input: CallInput; events: CallEvent } });

const chart = typed.extend({
  guards: {
    mayRetry: ({ context, event }) => context.strategy === 'retry' && mayTryAgain(context, event),
    mayFallBack: ({ context, event }) => context.strategy === 'fallback' && mayTryAgain(context, event),
    endedUnknown: ({ context }) =>
      context.failure?.effect === 'unknown' && !context.handle.open().hasLiveChildren(),
    ended: ({ context }) => !context.handle.open().hasLiveChildren(),
  },
  actions: {
    takeInput: typed.assign(inputOf),
    countAttempt: typed.assign(({ context }) => ({ attempts: context.attempts + 1 })),
    countWait: typed.assign(({ context, event }) => ({
      waitedMs: context.waitedMs + (event.type === 'attempt.failed' ? event.delayMs : 0),
    })),
    noteFailure: typed.assign(({ event }) => ('failure' in event ? { failure: event.failure } : {})),
    dispatch: ({ context }) => context.handle.open().dispatch(context.attempts),
    startBackoff: ({ context }) => context.handle.open().startBackoff(),
    stopBackoff: ({ context }) => context.handle.open().stopBackoff(),
    report: ({ context }) => context.handle.open().report(context.failure),
  },
});

const giveUp = { target: 'finishing', actions: 'noteFailure' } as const;
const lastAttempt = { on: { 'attempt.succeeded': 'finishing', 'attempt.failed': giveUp } } as const;

/** Decides whether a failed request is retried, handed to the next provider, or reported. */
export const callMachine = chart.createMachine({
  id: 'call',
  context: { attempts: 1, waitedMs: 0 } as CallContext,
  entry: 'takeInput',
  initial: 'attempting',
  // A child that crashes has reported its own failure. Left unhandled, its error would stop this actor too.
  on: { 'xstate.error.actor.*': {} },
  states: {
    attempting: {
      entry: 'dispatch',
      on: {
        'attempt.output': 'streaming',
        'attempt.succeeded': 'finishing',
        'attempt.failed': [
          { guard: 'mayRetry', target: 'backingOff', actions: 'countWait' },
          { guard: 'mayFallBack', actions: ['countAttempt', 'dispatch'] },
          giveUp,
        ],
        cancel: 'cancelling',
      },
    },
    backingOff: {
      entry: 'startBackoff',
      exit: 'stopBackoff',
      on: { 'backoff.elapsed': { target: 'attempting', actions: 'countAttempt' }, cancel: giveUp },
    },
    streaming: lastAttempt,
    // The attempt is cancelled along with its call, and it alone knows whether anything was sent.
    cancelling: lastAttempt,
    finishing: {
      entry: 'report',
      always: [
        { guard: 'endedUnknown', target: 'uncertain' },
        { guard: 'ended', target: 'settled' },
      ],
    },
    settled: { type: 'final' },
    uncertain: { type: 'final' },
  },
});
