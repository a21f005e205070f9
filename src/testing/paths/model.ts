import type { AnyEventObject, AnyStateMachine, StateValue } from 'xstate';

/** One thing that can happen to a chart's work, such as an abort or a late reply. */
export interface Step<Facts, Subject> {
  /** Whether it can happen now. */
  when(facts: Facts): boolean;
  /** The facts that it changes. They never come from the chart, so a wrong chart disagrees with them. */
  gives(facts: Facts): Partial<Facts>;
  /** What the chart hears of it, in order. */
  events(facts: Facts): readonly AnyEventObject[];
  /** Makes it happen to the real thing. */
  run(subject: Subject, facts: Facts): unknown;
}

/** A chart, and the world around it. Facts are JSON, and their values must be finite in number. */
export interface Model<Facts, Subject> {
  readonly machine: AnyStateMachine;
  /** The chart's input. A stub handle in it can answer guards from the facts after the current step. */
  input(facts: () => Facts): unknown;
  readonly facts: Facts;
  /** Each is named by a clause, such as `the caller aborts`, from which a path is put into words. */
  readonly steps: Readonly<Record<string, Step<Facts, Subject>>>;
}

/** A place on a path: the chart's state, and what a user should see there. */
export interface Stop<Facts> {
  readonly state: StateValue;
  readonly facts: Facts;
}

/** A sequence of steps from a chart's start. */
export interface Path<Facts> {
  readonly start: Stop<Facts>;
  readonly steps: readonly (Stop<Facts> & { readonly name: string })[];
}
