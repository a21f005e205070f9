import {
  abortSignal,
  boolean,
  callback,
  clock,
  duration,
  expecting,
  shape,
  type Check,
} from '../runtime/check.js';
import type { Clock } from '../runtime/clock.js';
import type { AiError } from '../runtime/errors.js';
import { identifier } from '../runtime/principal.js';
import type { Ending, RelayEvent, RelaySource } from './events.js';

/** The options of `pipeText` and `toTextResponse`. */
export interface RelayOptions<Result = unknown> {
  /**
   * Called once, however the stream ends. The response ends only after it, so what it stores is there for the
   * client's next request. If it throws, the response fails.
   */
  readonly onEnd?: ((ending: Ending<Result>) => unknown) | undefined;
  /** Cancels the stream. Pass a web `Request`'s, if the framework does not cancel the body on a disconnect. */
  readonly signal?: AbortSignal | undefined;
  readonly clock?: Clock | undefined;
}

/** The options of `pipeChat` and `toChatResponse`. */
export interface ChatRelayOptions<Result = unknown> extends RelayOptions<Result> {
  /** The id of the assistant's message. To go on after an approval, it is the request's `messageId`. */
  readonly messageId?: string | undefined;
  /** Words an error for the browser. If it gives nothing or throws, a sentence is chosen by the error's code. */
  readonly errorText?: ((error: AiError) => string | undefined) | undefined;
  /** The time between comments that keep a silent connection open: 15 s unless set. */
  readonly heartbeatMs?: number | undefined;
  /** Sends the model's thinking, as reasoning parts. */
  readonly sendThinking?: boolean | undefined;
  /** `false` keeps back the model's text, for an agent whose text is the JSON of its output. */
  readonly sendText?: boolean | undefined;
}

const COMMON = {
  onEnd: callback<(ending: Ending) => unknown>(),
  signal: abortSignal,
  clock,
};

export const textOptions: Check<RelayOptions> = shape({}, COMMON);

export const chatOptions: Check<ChatRelayOptions> = shape(
  {},
  {
    ...COMMON,
    messageId: identifier,
    errorText: callback<(error: AiError) => string | undefined>(),
    heartbeatMs: duration(),
    sendThinking: boolean,
    sendText: boolean,
  },
);

export const relaySource = expecting<RelaySource<RelayEvent>>(
  'a stream, such as agent.stream() gives, or a function that makes one',
  (value) => typeof value === 'function' || Symbol.asyncIterator in Object(value),
);
