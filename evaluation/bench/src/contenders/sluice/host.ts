// xstate is the copy that the built package imports, as it is in an application.
import { createActor, createMachine, type AnyActorLogic, type EventObject } from 'xstate';

/** Starts a machine that invokes `src`, and stops it when `hear` has returned true for one of its events. */
export type Host<Event> = (input: object, hear: (event: Event) => boolean) => Promise<void>;

/** The least machine that an application could write. Each use starts one, and its cost is measured. */
export function hostOf<Event extends EventObject>(src: AnyActorLogic): Host<Event> {
  type Use = { input: object; hear: (event: Event) => void };
  const machine = createMachine({
    types: {} as { context: Use; input: Use },
    context: ({ input }) => input,
    invoke: { src, input: ({ context }: { context: Use }) => context.input },
    on: { '*': { actions: ({ context, event }) => context.hear(event as Event) } },
  });
  return (input, isLast) =>
    new Promise((resolve, reject) => {
      const hear = (event: Event): void => {
        if ('error' in event) throw event.error;
        if (!isLast(event)) return;
        actor.stop();
        resolve();
      };
      const actor = createActor(machine, { input: { input, hear } });
      actor.subscribe({ error: reject });
      actor.start();
    });
}
