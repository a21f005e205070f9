import type { PartEvent } from '../model/reply.js';

type Delta = Extract<PartEvent, { type: 'part_delta' }>;

/** A transport in this process may never wait, and its host must still hear of it in time to leave. */
const MAX_JOINED = 256;

const isDelta = (event: { readonly type: string }): event is Delta => event.type === 'part_delta';

/**
 * Reads a stream to `hear`, and joins the deltas of a part that have arrived together. It never waits for
 * more. An event costs a host's machine several times what it cost to decode.
 */
export async function joinDeltas<Event extends { readonly type: string }>(
  events: AsyncIterableIterator<Event>,
  hear: (event: Event) => void,
): Promise<void> {
  let first: (Event & Delta) | undefined;
  let delta = '';
  let count = 0;
  let failure: { readonly thrown: unknown } | undefined;
  const flush = (): void => {
    const joined = first && { ...first, delta };
    first = undefined;
    if (joined) hear(joined);
  };
  // What `hear` throws here must end the loop, as it would from inside it.
  const flushFromOutside = (): void => {
    try {
      flush();
    } catch (thrown) {
      failure = { thrown };
      void events.return?.();
    }
  };
  try {
    for await (const event of events) {
      if (isDelta(event) && event.index === first?.index) {
        delta += event.delta;
        if (++count === MAX_JOINED) flush();
        continue;
      }
      flush();
      if (isDelta(event)) {
        first = event;
        delta = event.delta;
        count = 1;
        // Asked for from a promise's callback, this comes after every event that is ready.
        process.nextTick(flushFromOutside);
      } else hear(event);
    }
  } finally {
    flush();
  }
  if (failure) throw failure.thrown;
}
