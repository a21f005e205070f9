import type { CallbackActorLogic, EventObject } from 'xstate';
import type { Messages } from '../model/messages.js';
import type { ChatOptions } from './options.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import { anything, read, shape } from '../runtime/check.js';
import type { AiError } from '../runtime/errors.js';
import { fromBridge, signalAmong, type Failed } from './bridge.js';
import { joinDeltas } from './join-deltas.js';
import { coreOf, type Provider } from './provider.js';

/** The `input` of an invoked request or stream. */
export interface RequestActorInput {
  readonly messages: Messages;
  readonly options?: ChatOptions | undefined;
}

/** What `fromRequest` sends its host: one of these. `actorId` is the id of the `invoke`. */
export type RequestActorEvent =
  | { readonly type: 'ai.done'; readonly actorId: string; readonly result: ChatResult }
  | Failed<'ai.failed', AiError>;

/** What `fromStream` sends its host: `ai.text` for each piece of the answer, `ai.event` for all else, then the end. */
export type StreamActorEvent =
  | { readonly type: 'ai.text'; readonly actorId: string; readonly text: string }
  | { readonly type: 'ai.event'; readonly actorId: string; readonly event: PartEvent }
  | RequestActorEvent;

const actorInput = shape({ messages: anything }, { options: signalAmong });

const signalOf = (input: RequestActorInput): AbortSignal | undefined =>
  read(actorInput, input, 'input', 'invalid_request').options;

/** Actor logic for one buffered call. Leaving the state that invokes it cancels the call. */
export function fromRequest(provider: Provider): CallbackActorLogic<EventObject, RequestActorInput> {
  coreOf(provider, 'fromRequest');
  return fromBridge<RequestActorInput, RequestActorEvent>('ai.failed', signalOf, async (input, host) => {
    const result = await provider.chatResult(input.messages, { ...input.options, signal: host.signal });
    host.send({ type: 'ai.done', actorId: host.actorId, result });
  });
}

/** Actor logic for one stream. Leaving the state that invokes it cancels the stream. */
export function fromStream(provider: Provider): CallbackActorLogic<EventObject, RequestActorInput> {
  coreOf(provider, 'fromStream');
  return fromBridge<RequestActorInput, StreamActorEvent>('ai.failed', signalOf, async (input, host) => {
    const { signal, actorId } = host;
    await joinDeltas(provider.streamEvents(input.messages, { ...input.options, signal }), (event) => {
      if (event.type === 'finish') host.send({ type: 'ai.done', actorId, result: event.result });
      else if (event.type === 'part_delta' && event.kind === 'text')
        host.send({ type: 'ai.text', actorId, text: event.delta });
      else host.send({ type: 'ai.event', actorId, event });
    });
  });
}
