import type {
  AnyActorScope,
  AnyEventObject,
  AnyMachineSnapshot,
  AnyStateMachine,
  InspectionEvent,
} from 'xstate';
import { rehearse, type Deed } from './rehearsal.js';

/*
 * XState works out every step afresh, which costs more than all else in a call. But what it does in one state,
 * for one type of event, depends only on what the guards answer. So it is asked once, and its answer is kept.
 * Every guard and action still runs each time, in XState's order, and an inspector hears all the same.
 *
 * It suits charts like ours: flat, with named guards and actions, and no built-in action but a function's `assign`.
 */

type Step = (snapshot: AnyMachineSnapshot, event: AnyEventObject, scope: AnyActorScope) => AnyMachineSnapshot;
type Assignment = (args: object, params: unknown) => object;
type Inspectable = { _sendInspectionEvent(inspected: InspectionEvent): void };

const arriveAt = (end: AnyMachineSnapshot, snapshot: AnyMachineSnapshot): AnyMachineSnapshot =>
  snapshot.value === end.value && snapshot.status === end.status
    ? snapshot
    : { ...end, context: snapshot.context };

function stepFor(chart: AnyStateMachine, deed: Deed): Step {
  if (deed.kind === 'inspection') {
    const microstep = deed.inspected as InspectionEvent & { type: '@xstate.microstep' };
    return (before, event, { self, system }) => {
      const snapshot = arriveAt(microstep.snapshot as AnyMachineSnapshot, before);
      (system as unknown as Inspectable)._sendInspectionEvent({
        ...microstep,
        actorRef: self,
        event,
        snapshot,
      });
      return snapshot;
    };
  }
  const { type, params } = deed;
  const exec = chart.implementations.actions[type];
  const { assignment } = exec as { assignment?: Assignment };
  if (assignment) {
    return (snapshot, event) => {
      const { context } = snapshot;
      return { ...snapshot, context: Object.assign({}, context, assignment({ context, event }, params)) };
    };
  }
  return (snapshot, event, scope) => {
    const info = { context: snapshot.context, event, self: scope.self, system: scope.system };
    scope.actionExecutor({ type, info, params, exec } as never);
    return snapshot;
  };
}

/** What XState does in `take`, once its guards have given these answers, for each answer of those still to come. */
function learn(
  chart: AnyStateMachine,
  take: (scope: AnyActorScope) => AnyMachineSnapshot,
  answers: readonly boolean[] = [],
): Step {
  const { deeds, question, end } = rehearse(chart, take, answers);
  const steps = deeds.map((deed) => stepFor(chart, deed));
  const [ifTrue, ifFalse] = question
    ? [true, false].map((answer) => learn(chart, take, [...answers, answer]))
    : [];
  return (snapshot, event, scope) => {
    for (const step of steps) snapshot = step(snapshot, event, scope);
    if (!question) return arriveAt(end, snapshot);
    const holds = question.guard({ context: snapshot.context, event }, question.params);
    return (holds ? ifTrue! : ifFalse!)(snapshot, event, scope);
  };
}

function memoize(chart: AnyStateMachine): AnyStateMachine {
  const known = new Map(Object.keys(chart.states).map((state) => [state, new Map<string, Step>()]));
  const unborn = { context: chart.config.context } as AnyMachineSnapshot;
  let start: Step | undefined;

  const getInitialSnapshot: AnyStateMachine['getInitialSnapshot'] = (scope, input) => {
    start ??= learn(chart, (inert) => chart.getInitialSnapshot(inert, undefined));
    return start(unborn, { type: 'xstate.init', input }, scope);
  };
  const transition: Step = (snapshot, event, scope) => {
    const { type } = event;
    const steps = known.get(snapshot.value)!;
    let step = steps.get(type);
    if (!step) {
      // What XState makes of an error depends on the error, so that is not kept.
      if (type.startsWith('xstate.error')) return chart.transition(snapshot, event, scope);
      const from = chart.resolveState({ value: snapshot.value, context: {} });
      steps.set(type, (step = learn(chart, (inert) => chart.transition(from, { type }, inert))));
    }
    return step(snapshot, event, scope);
  };
  return Object.assign(Object.create(chart) as AnyStateMachine, { getInitialSnapshot, transition });
}

/** Each chart's memoized twin. Delete a chart's entry if the chart is changed in place. */
export const twins = new Map<AnyStateMachine, AnyStateMachine>();

/** The logic to give `createActor` for a chart. */
export function memoized<Chart extends AnyStateMachine>(chart: Chart): Chart {
  if (!twins.has(chart)) twins.set(chart, memoize(chart));
  return twins.get(chart) as Chart;
}
