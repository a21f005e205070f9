import type { EventObject } from 'xstate';

/**
 * The input that an actor was started with, for a root `entry` to assign. The usual `context: ({ input }) =>`
 * makes XState's development build warn whenever one actor is started by the action of another.
 */
export const inputOf = <Context>({ event }: { context: Context; event: EventObject }): Partial<Context> =>
  (event as EventObject & { input: Partial<Context> }).input;
