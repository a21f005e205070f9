import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition, InspectionEvent } from 'xstate';

/** Every transition of a state and of the states within it. */
export const transitionsUnder = (node: AnyStateNode): AnyTransitionDefinition[] => [
  ...[...node.transitions.values()].flat(),
  ...(node.always ?? []),
  ...Object.values(node.states).flatMap(transitionsUnder),
];

/** A transition in words. */
export function describeTransition({ source, eventType, guard, target }: AnyTransitionDefinition): string {
  const condition = guard ? ` if ${typeof guard === 'string' ? guard : 'its guard holds'}` : '';
  const destination = target ? ` to ${target.map((node) => node.key).join(' and ')}` : '';
  return `${source.id} ${eventType ? `on ${eventType}` : 'always'}${condition}${destination}`;
}

/** Notes the transitions that real actors take. */
export class Coverage {
  readonly #taken = new Set<AnyTransitionDefinition>();

  /** Pass it every inspection event. */
  observe(event: InspectionEvent): void {
    if (event.type === '@xstate.microstep') for (const each of event._transitions) this.#taken.add(each);
  }

  /** The transitions of a chart that no actor has taken, in words. */
  missed(machine: AnyStateMachine): string[] {
    return transitionsUnder(machine.root)
      .filter((each) => !this.#taken.has(each))
      .map(describeTransition);
  }
}
