import type {
  AnyActorScope,
  AnyEventObject,
  AnyMachineSnapshot,
  AnyStateMachine,
  InspectionEvent,
  MachineContext,
} from 'xstate';

type Implementation<Result> = (
  args: { context: MachineContext; event: AnyEventObject },
  params: unknown,
) => Result;

/** A guard that XState asked about. */
export interface Question {
  readonly guard: Implementation<boolean>;
  readonly params: unknown;
}

/** One thing that XState did. */
export type Deed =
  | { readonly kind: 'action'; readonly type: string; readonly params: unknown }
  | { readonly kind: 'inspection'; readonly inspected: InspectionEvent };

/** What XState did after its last given answer, until it asked another question or reached `end`. */
export interface Rehearsal {
  readonly deeds: readonly Deed[];
  readonly question: Question | undefined;
  readonly end: AnyMachineSnapshot;
}

/** Has XState take one step of a chart with no effect: guards get `answers` in turn, and actions are only noted. */
export function rehearse(
  chart: AnyStateMachine,
  step: (scope: AnyActorScope) => AnyMachineSnapshot,
  answers: readonly boolean[],
): Rehearsal {
  const deeds: Deed[] = [];
  let question: Question | undefined;
  let asked = 0;
  const note = (deed: Deed): void => {
    if (asked === answers.length) deeds.push(deed);
  };
  const standIn =
    (guard: Question['guard']): Question['guard'] =>
    (_, params) => {
      if (asked === answers.length) question = { guard, params };
      return answers[asked++] ?? false;
    };
  const scope = {
    actionExecutor: ({ type, params }: { type: string; params: unknown }) =>
      note({ kind: 'action', type, params }),
    system: { _sendInspectionEvent: (inspected: InspectionEvent) => note({ kind: 'inspection', inspected }) },
  };

  // `provide` would make other state nodes, which snapshots and inspectors would then be given.
  const { implementations } = chart;
  const guards = Object.entries(implementations.guards as Record<string, Question['guard']>);
  chart.implementations = {
    ...implementations,
    actions: {},
    guards: Object.fromEntries(guards.map(([name, guard]) => [name, standIn(guard)])),
  };
  try {
    const end = step(scope as unknown as AnyActorScope);
    return { deeds, question, end };
  } finally {
    chart.implementations = implementations;
  }
}
