import { assign, setup } from 'xstate';
import type { Handle } from './handle.js';
import { inputOf } from './input.js';
import type { Identity } from './outcome.js';

/*
 * An execution is a line of steps, one at a time, and no transition leads backwards: a tool is never retried.
 * Only `active` runs the handler, so only what ends there can be uncertain. Every step ends with one `step.*`
 * event, however late, and the slot is held until it has.
 */

/** How an execution ended. `deferred` waits for a decision, which only an agent's run can do. */
export type ToolState =
  | 'succeeded'
  | 'denied'
  | 'invalid'
  | 'unknown-tool'
  | 'overloaded'
  | 'cancelled'
  | 'failed'
  | 'uncertain'
  | 'deferred';

/** What the tool chart commands. */
export interface ToolEffects {
  startDeadline(): void;
  requestSlot(): void;
  validate(): void;
  authorize(): void;
  reauthorize(): void;
  writeIntent(): void;
  runHandler(): void;
  /** Writes the outcome to the journal. */
  record(outcome: ToolState): void;
  abort(): void;
  report(outcome: ToolState): void;
  release(): void;
}

/** All that an inspector sees of an execution. Its arguments and principal stay behind the handle. */
export interface ToolChartContext extends Identity {
  readonly executionId: string;
  readonly tool: string;
  readonly sideEffect: boolean;
  readonly privileged: boolean;
  /** Whether its side effect goes through a journal. */
  readonly journaled: boolean;
  /** Whether its caller can wait for a decision. */
  readonly mayDefer: boolean;
  readonly handle: Handle<ToolEffects>;
  readonly outcome?: ToolState;
}

/** What an execution hears from its pool, its steps and its caller. */
export interface ToolEvent {
  type:
    | 'slot.granted'
    | 'slot.refused'
    | 'cancel'
    | 'timeout'
    | 'step.passed'
    /** The step said no: invalid arguments, a denial, or a handler that refused before any effect. */
    | 'step.refused'
    | 'step.threw'
    /** The tool needs a decision that this call does not carry. */
    | 'step.undecided'
    /** The journal already has an execution of this call, which may have had its effect. */
    | 'step.repeated';
}

const chart = setup({
  types: {} as { context: ToolChartContext; input: ToolChartContext; events: ToolEvent },
  guards: {
    hasSideEffect: ({ context }) => context.sideEffect,
    isPrivileged: ({ context }) => context.privileged,
    isJournaled: ({ context }) => context.journaled,
    mayDefer: ({ context }) => context.mayDefer,
    isUncertain: ({ context }) => context.outcome === 'uncertain',
  },
  actions: {
    takeInput: assign((args) => inputOf(args)),
    conclude: assign((_, outcome: ToolState) => ({ outcome })),
    startDeadline: ({ context }) => context.handle.open().startDeadline(),
    requestSlot: ({ context }) => context.handle.open().requestSlot(),
    validate: ({ context }) => context.handle.open().validate(),
    authorize: ({ context }) => context.handle.open().authorize(),
    reauthorize: ({ context }) => context.handle.open().reauthorize(),
    writeIntent: ({ context }) => context.handle.open().writeIntent(),
    runHandler: ({ context }) => context.handle.open().runHandler(),
    record: ({ context }) => context.handle.open().record(context.outcome!),
    abort: ({ context }) => context.handle.open().abort(),
    report: ({ context }) => context.handle.open().report(context.outcome!),
    release: ({ context }) => context.handle.open().release(),
  },
});

const as = (outcome: ToolState) => ({ type: 'conclude', params: outcome }) as const;
const finalFor = (outcome: ToolState) => (outcome === 'uncertain' ? 'uncertain' : 'settled');

/** Nothing is running, so the execution is over. */
const end = (outcome: ToolState) =>
  ({ target: finalFor(outcome), actions: [as(outcome), 'release', 'report'] }) as const;

/** The handler is done. A journal hears of it before the caller does. */
const record = (outcome: ToolState) =>
  ({ guard: 'isJournaled', target: 'recording', actions: as(outcome) }) as const;

const abandon = { target: 'cancelling', actions: as('cancelled') } as const;
const beforeHandler = { 'step.threw': end('failed'), cancel: abandon, timeout: abandon } as const;
const toHandler = [{ guard: 'isJournaled', target: 'journaling' }, { target: 'active' }] as const;
const interrupt = [
  { guard: 'hasSideEffect', target: 'cancelling', actions: as('uncertain') },
  abandon,
] as const;

/** One execution of a tool, from its arguments to its one outcome. */
export const toolMachine = chart.createMachine({
  id: 'tool',
  context: {} as ToolChartContext,
  entry: 'takeInput',
  initial: 'queued',
  states: {
    queued: {
      entry: ['startDeadline', 'requestSlot'],
      on: {
        'slot.granted': 'validating',
        'slot.refused': end('overloaded'),
        cancel: end('cancelled'),
        timeout: end('cancelled'),
      },
    },
    validating: {
      entry: 'validate',
      on: { ...beforeHandler, 'step.passed': 'authorizing', 'step.refused': end('invalid') },
    },
    authorizing: {
      entry: 'authorize',
      on: {
        ...beforeHandler,
        'step.passed': [{ guard: 'isPrivileged', target: 'reauthorizing' }, ...toHandler],
        'step.refused': end('denied'),
        'step.undecided': [{ guard: 'mayDefer', ...end('deferred') }, end('denied')],
      },
    },
    reauthorizing: {
      entry: 'reauthorize',
      on: { ...beforeHandler, 'step.passed': toHandler, 'step.refused': end('denied') },
    },
    journaling: {
      entry: 'writeIntent',
      on: { ...beforeHandler, 'step.passed': 'active', 'step.repeated': end('uncertain') },
    },
    active: {
      entry: 'runHandler',
      on: {
        'step.passed': [record('succeeded'), end('succeeded')],
        'step.refused': [record('failed'), end('failed')],
        'step.threw': [record('uncertain'), { guard: 'hasSideEffect', ...end('uncertain') }, end('failed')],
        cancel: interrupt,
        timeout: interrupt,
      },
    },
    // The outcome is known by now. A journal that fails or lags cannot change it.
    recording: {
      entry: 'record',
      on: {
        'step.*': [
          { guard: 'isUncertain', target: 'uncertain', actions: ['release', 'report'] },
          { target: 'settled', actions: ['release', 'report'] },
        ],
        cancel: 'cancelling',
        timeout: 'cancelling',
      },
    },
    cancelling: {
      entry: ['report', 'abort'],
      exit: 'release',
      on: { 'step.*': [{ guard: 'isUncertain', target: 'uncertain' }, { target: 'settled' }] },
    },
    settled: { type: 'final' },
    uncertain: { type: 'final' },
  },
});
