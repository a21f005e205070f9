import { assign, setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';
import type { Identity } from './outcome.js';

/*
 * An agent's loop. Each state runs one step, and each step ends by saying where the run now stands. What comes
 * next is decided in one place, `next`, whose order is the order of precedence: an effect that may have
 * happened stops everything, and no tool runs before the reply that asked for it has been saved.
 */

/** Where a run stands after a step. */
export interface RunProgress {
  /** The latest reply's calls, until all of them have results. */
  readonly turn: 'none' | 'open' | 'deferred' | 'uncertain' | 'done';
  /** The output is final, and no message is waiting. */
  readonly answered: boolean;
  /** The calls that have been admitted, those of the latest reply included. */
  readonly toolCalls: number;
  readonly outputRetries: number;
  /** It has changed since its last checkpoint. */
  readonly unsaved: boolean;
  readonly draining: boolean;
  readonly overdue: boolean;
}

/** The endings that are results. */
export type RunEnding = 'completed' | 'paused' | 'uncertain' | 'suspended';

/** The endings that are errors. `error` is whatever a step threw, or whatever stopped the run. */
export type RunFault = 'error' | 'deadline' | 'tool-calls' | 'output-retries';

/** What the run chart commands. The first six are steps, each answered promptly by `step.done` or `step.failed`. */
export interface RunEffects {
  open(): void;
  request(): void;
  execute(): void;
  concludeTurn(): void;
  checkpoint(): void;
  store(status: RunEnding): void;
  closeQueue(): void;
  report(ending: RunEnding | RunFault): void;
  hasLiveChildren(): boolean;
  /** Whether a request or a tool of this run may have had an effect that nobody knows. */
  isInDoubt(): boolean;
}

/** All that an inspector sees of a run. Its conversation stays behind the handle. */
export interface RunChartContext extends Identity {
  readonly runId: string;
  readonly agent: string;
  readonly stored: boolean;
  readonly maxToolCalls: number;
  readonly maxOutputRetries: number;
  readonly handle: Handle<RunEffects>;
  readonly ending?: RunEnding | RunFault;
}

/** What a run hears from its steps, its caller and its owner. */
export type RunEvent =
  | { type: 'step.done' | 'step.failed'; progress: RunProgress }
  /** `cancel` is the caller's wish, or a lost lease. `close` is the end of a drain's grace. */
  | { type: 'output' | 'cancel' | 'close' | 'xstate.error.actor.*' };

type Args = { context: RunChartContext; event: RunEvent };

const when =
  (test: (progress: RunProgress, context: RunChartContext) => boolean) =>
  ({ context, event }: Args): boolean =>
    'progress' in event && test(event.progress, context);

const chart = setup({
  types: {} as { context: RunChartContext; input: RunChartContext; events: RunEvent },
  guards: {
    hasUncertainCall: when(({ turn }) => turn === 'uncertain'),
    isAnswered: when(({ answered }) => answered),
    isOverdue: when(({ overdue }) => overdue),
    hasDeferredCall: when(({ turn }) => turn === 'deferred'),
    hasDoneTurn: when(({ turn }) => turn === 'done'),
    hasOpenCalls: when(({ turn }) => turn === 'open'),
    isOverToolCalls: when(({ toolCalls }, { maxToolCalls }) => toolCalls > maxToolCalls),
    isOverOutputRetries: when(({ outputRetries }, { maxOutputRetries }) => outputRetries > maxOutputRetries),
    shouldSuspend: when(({ draining }, { stored }) => stored && draining),
    needsCheckpoint: when(({ unsaved }, { stored }) => stored && unsaved),
    isStored: ({ context }) => context.stored,
    endedInDoubt: ({ context }) =>
      !context.handle.open().hasLiveChildren() && context.handle.open().isInDoubt(),
    ended: ({ context }) => !context.handle.open().hasLiveChildren(),
  },
  actions: {
    takeInput: assign((args) => inputOf(args)),
    endAs: assign((_, ending: RunEnding | RunFault) => ({ ending })),
    open: ({ context }) => context.handle.open().open(),
    request: ({ context }) => context.handle.open().request(),
    execute: ({ context }) => context.handle.open().execute(),
    concludeTurn: ({ context }) => context.handle.open().concludeTurn(),
    checkpoint: ({ context }) => context.handle.open().checkpoint(),
    store: ({ context }) => context.handle.open().store(context.ending as RunEnding),
    closeQueue: ({ context }) => context.handle.open().closeQueue(),
    report: ({ context }) => context.handle.open().report(context.ending!),
  },
});

const stop = (status: RunEnding) =>
  ({ target: '#run.stopping', actions: { type: 'endAs', params: status } }) as const;
const fail = (fault: RunFault) =>
  ({ target: '#run.finishing', actions: { type: 'endAs', params: fault } }) as const;

const decided = [
  { guard: 'hasUncertainCall', ...stop('uncertain') },
  { guard: 'isAnswered', ...stop('completed') },
] as const;

const next = [
  ...decided,
  { guard: 'isOverdue', ...fail('deadline') },
  { guard: 'hasDeferredCall', ...stop('paused') },
  { guard: 'isOverToolCalls', ...fail('tool-calls') },
  { guard: 'isOverOutputRetries', ...fail('output-retries') },
  { guard: 'hasDoneTurn', target: '.concluding' },
  { guard: 'shouldSuspend', ...stop('suspended') },
  { guard: 'needsCheckpoint', target: '.saving' },
  { guard: 'hasOpenCalls', target: '.executing' },
  { target: '.active' },
] as const;

const interruptible = {
  cancel: 'cancelling',
  close: [{ guard: 'isStored', target: 'suspending' }, { target: 'cancelling' }],
} as const;

/** One run of an agent, from its start or a resume to its result, a pause or a failure. */
export const runMachine = chart.createMachine({
  id: 'run',
  context: {} as RunChartContext,
  entry: 'takeInput',
  initial: 'queued',
  on: {
    'step.done': next,
    'step.failed': fail('error'),
    // A child that crashes has reported its own failure. Left unhandled, its error would stop this actor too.
    'xstate.error.actor.*': {},
  },
  states: {
    // Until it is open, the run is not ours to suspend.
    queued: { entry: 'open', on: { cancel: 'cancelling', close: 'cancelling' } },
    active: { entry: 'request', on: { ...interruptible, output: 'streaming' } },
    streaming: { on: interruptible },
    executing: { entry: 'execute', on: interruptible },
    concluding: { entry: 'concludeTurn', on: interruptible },
    saving: { entry: 'checkpoint', on: { cancel: 'cancelling', close: 'suspending' } },
    // Both wait for the step that was cut short, to learn what its tools did.
    cancelling: { entry: 'closeQueue', on: { 'step.*': fail('error') } },
    suspending: { on: { 'step.*': [...decided, stop('suspended')] } },
    // The queue closes in the same turn as the decision to stop, so no accepted message is dropped. A cancel
    // or a close is too late here: the write may have committed, and the caller must hear what the store holds.
    stopping: { entry: ['closeQueue', 'store'], on: { 'step.done': 'finishing' } },
    finishing: {
      entry: ['closeQueue', 'report'],
      always: [
        { guard: 'endedInDoubt', target: 'uncertain' },
        { guard: 'ended', target: 'settled' },
      ],
    },
    settled: { type: 'final' },
    uncertain: { type: 'final' },
  },
});
