import { fromTransition, initialTransition, transition, type AnyMachineSnapshot } from 'xstate';
import { getShortestPaths } from 'xstate/graph';
import type { Model, Path, Stop } from './model.js';

interface Place<Facts> {
  readonly snapshot: AnyMachineSnapshot;
  readonly facts: Facts;
}

/** A model whose facts grow without bound fails here, and does not hang. */
const MAX_VISITS = 100_000;

const stopAt = <Facts>({ snapshot, facts }: Place<Facts>): Stop<Facts> => ({ state: snapshot.value, facts });

/** Paths that take every possible step from every place that a chart and its world can reach. */
export function generatePaths<Facts extends object, Subject>(model: Model<Facts, Subject>): Path<Facts>[] {
  const { machine, steps } = model;
  let current = model.facts;

  function advance({ snapshot, facts }: Place<Facts>, { type }: { type: string }): Place<Facts> {
    current = { ...facts, ...steps[type]!.gives(facts) };
    for (const event of steps[type]!.events(facts)) {
      if (snapshot.status === 'active') [snapshot] = transition(machine, snapshot, event);
    }
    return { snapshot, facts: current };
  }
  const possible = ({ facts }: Place<Facts>): { type: string }[] =>
    Object.keys(steps).flatMap((type) => (steps[type]!.when(facts) ? [{ type }] : []));

  const [snapshot] = initialTransition(
    machine,
    model.input(() => current),
  );
  const start: Place<Facts> = { snapshot, facts: model.facts };
  const shortest = getShortestPaths(fromTransition(advance, start), {
    events: ({ context }) => possible(context),
    serializeState: ({ context }) => JSON.stringify(stopAt(context)),
    limit: MAX_VISITS,
  });

  const paths = shortest.flatMap(({ state, steps: taken }) => {
    // The first step of each is XState's own start.
    const way = taken.slice(1).map((step) => ({ name: step.event.type, ...stopAt(step.state.context) }));
    return possible(state.context).map((event) => [
      ...way,
      { name: event.type, ...stopAt(advance(state.context, event)) },
    ]);
  });
  const keyOf = (path: Path<Facts>['steps']): string => JSON.stringify(path.map(({ name }) => name));
  const extended = new Set(paths.map((path) => keyOf(path.slice(0, -1))));
  return paths
    .filter((path) => !extended.has(keyOf(path)))
    .map((path) => ({ start: stopAt(start), steps: path }));
}
