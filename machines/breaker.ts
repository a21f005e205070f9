import { setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';

/*
 * The breaker keeps no timer, so an open one never holds the process alive: each event says what time it is.
 * A call that began before the breaker opened may end at any time after, so only `probe.*` events close it.
 */

/** What the breaker chart commands of the call that asks. */
export interface BreakerEffects {
  pass(): void;
  probe(): void;
  refuse(retryAfterMs: number): void;
}

/** The settings that a breaker starts with. */
export interface BreakerInput {
  readonly provider: string;
  readonly failureThreshold: number;
  readonly cooldownMs: number;
}

/** A breaker's settings, and its memory of failures. */
export interface BreakerContext extends BreakerInput {
  /** Failures in a row. */
  readonly failures: number;
  readonly openUntilMs: number;
}

/** A call asks to pass, or says how it went. */
export type BreakerEvent =
  | { type: 'call.requested'; nowMs: number; call: Handle<BreakerEffects> }
  | { type: `${'call' | 'probe'}.${'succeeded' | 'failed' | 'abandoned'}`; nowMs: number };

const callOf = (event: BreakerEvent): BreakerEffects =>
  (event as { call: Handle<BreakerEffects> }).call.open();

const typed = setup({ types: {} as { context: BreakerContext; input: BreakerInput; events: BreakerEvent } });

const chart = typed.extend({
  guards: {
    reachesThreshold: ({ context }) => context.failures + 1 >= context.failureThreshold,
    hasFailures: ({ context }) => context.failures > 0,
    hasCooled: ({ context, event }) => event.nowMs >= context.openUntilMs,
  },
  actions: {
    takeInput: typed.assign(inputOf),
    countFailure: typed.assign(({ context }) => ({ failures: context.failures + 1 })),
    forgetFailures: typed.assign(() => ({ failures: 0 })),
    startCooldown: typed.assign(({ context, event }) => ({ openUntilMs: event.nowMs + context.cooldownMs })),
    pass: ({ event }) => callOf(event).pass(),
    probe: ({ event }) => callOf(event).probe(),
    refuse: ({ context, event }) => callOf(event).refuse(Math.max(0, context.openUntilMs - event.nowMs)),
  },
});

/** Stops calling a provider that keeps failing, and lets one probe at a time find out whether it is back. */
export const breakerMachine = chart.createMachine({
  id: 'breaker',
  context: { failures: 0, openUntilMs: 0 } as BreakerContext,
  entry: 'takeInput',
  initial: 'closed',
  states: {
    closed: {
      on: {
        'call.requested': { actions: 'pass' },
        'call.succeeded': { guard: 'hasFailures', actions: 'forgetFailures' },
        'call.failed': [
          { guard: 'reachesThreshold', target: 'open', actions: ['forgetFailures', 'startCooldown'] },
          { actions: 'countFailure' },
        ],
      },
    },
    open: {
      on: {
        'call.requested': [
          { guard: 'hasCooled', target: 'probing', actions: 'probe' },
          { actions: 'refuse' },
        ],
      },
    },
    probing: {
      on: {
        'call.requested': { actions: 'refuse' },
        'probe.succeeded': 'closed',
        'probe.failed': { target: 'open', actions: 'startCooldown' },
        // It was cancelled or never sent, and so proved nothing: the next call probes.
        'probe.abandoned': 'open',
      },
    },
  },
});
