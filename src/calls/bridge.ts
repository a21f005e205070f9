import { fromCallback, type CallbackActorLogic, type EventObject } from 'xstate';
import { abortSignal, field, record, type Check } from '../runtime/check.js';

/** The event that a bridge sends when its work has thrown. */
export type Failed<Type extends string, E> = {
  readonly type: Type;
  readonly actorId: string;
  readonly error: E;
};

/** The signal among a call's options. The call itself checks the rest. */
export const signalAmong: Check<AbortSignal | undefined> = (value) => {
  const { signal } = record(value);
  return signal === undefined ? undefined : field('signal', () => abortSignal(signal));
};

/** How bridged work reaches its host. */
export interface Bridge<Event> {
  /** Aborted when the host's state exits, or by the signal that the host passed in. */
  readonly signal: AbortSignal;
  readonly actorId: string;
  send(event: Event): void;
}

// Every bridge is aborted when its state exits, even one that has finished. A new reason would capture a stack.
const STATE_EXITED = new DOMException('This operation was aborted', 'AbortError');

/**
 * Actor logic that a host's machine can invoke. It is a small callback beside the real actor, which its
 * registry owns: XState would stop an invoked chart on the spot, with its slot never released.
 */
export function fromBridge<Input, Event extends EventObject>(
  failedType: Event['type'],
  signalOf: (input: Input) => AbortSignal | undefined,
  work: (input: Input, bridge: Bridge<Event>) => Promise<void>,
): CallbackActorLogic<EventObject, Input> {
  return fromCallback<EventObject, Input>(({ input, self, sendBack }) => {
    const exit = new AbortController();
    const run = async (): Promise<void> => {
      const own = signalOf(input);
      const signal = own ? AbortSignal.any([own, exit.signal]) : exit.signal;
      await work(input, { signal, actorId: self.id, send: sendBack });
    };
    run().catch((error: unknown) => sendBack({ type: failedType, actorId: self.id, error }));
    return () => exit.abort(STATE_EXITED);
  });
}
