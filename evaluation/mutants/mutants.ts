import { not, type AnyStateMachine, type AnyTransitionDefinition } from 'xstate';
import { twins } from '../../src/runtime/memoized.js';
import { describeTransition, transitionsUnder } from '../../test/model/coverage.js';

type Guard = AnyTransitionDefinition['guard'];

/** One change to a chart. It is made in memory, on the machine that the library runs. */
export interface Mutant {
  readonly kind: 'removed' | 'inverted';
  readonly words: string;
  readonly transition: AnyTransitionDefinition;
  readonly guard: Guard;
}

/** XState passes over a transition whose guard is false just as if it were not there. */
const never = (): boolean => false;

/** Each transition removed, and each use of a guard inverted. */
export function mutantsOf(machine: AnyStateMachine): Mutant[] {
  return transitionsUnder(machine.root).flatMap((transition) => {
    const words = describeTransition(transition);
    const removed: Mutant = { kind: 'removed', words, transition, guard: never };
    if (!transition.guard) return [removed];
    return [removed, { kind: 'inverted', words, transition, guard: not(transition.guard as never) }];
  });
}

/** Runs `work` while the chart is changed. */
export async function under<T>({ transition, guard }: Mutant, work: () => Promise<T>): Promise<T> {
  const original = transition.guard;
  const guardBy = (chosen: Guard): void => {
    Object.assign(transition, { guard: chosen });
    twins.delete(transition.source.machine);
  };
  guardBy(guard);
  return work().finally(() => guardBy(original));
}
