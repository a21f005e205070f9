import { inputSize } from '../model/input-size.js';
import type { Messages } from '../model/messages.js';
import type { RequestMessage } from '../model/request.js';
import { integer, lookUp, readOptions, shape, type Check } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { readAnyMessages, toHistory } from './history.js';

/** The bounds on what may wait: 100 messages and 32 MiB unless set. */
export interface PendingMessageQueueOptions {
  readonly maxMessages?: number | undefined;
  readonly maxBytes?: number | undefined;
}

/** A user's messages for a run that is under way. It serves one run, as its `pendingMessages`. */
export interface PendingMessageQueue {
  /** Copies a batch, for the run to take before its next request. It throws if the queue is full or closed. */
  enqueue(messages: Messages): void;
  /** True from the moment that the run decides to stop. */
  readonly closed: boolean;
}

type Reader = (messages: unknown) => RequestMessage[];

/** The run's side of a queue. */
export class Inbox {
  closed = false;
  readonly #maxMessages: number;
  readonly #maxBytes: number;
  #waiting: RequestMessage[] = [];
  #bytes = 0;
  #read: Reader | undefined;

  constructor(maxMessages: number, maxBytes: number) {
    this.#maxMessages = maxMessages;
    this.#maxBytes = maxBytes;
  }

  get empty(): boolean {
    return this.#waiting.length === 0;
  }

  /** Binds it to a run, whose provider must take what is already waiting. */
  attach(read: Reader): this {
    if (this.#read)
      throw new AiError(
        'invalid_request',
        'options.pendingMessages has served a run already. Make a new queue for each.',
      );
    if (!this.empty) read(toHistory(this.#waiting));
    this.#read = read;
    return this;
  }

  add(given: Messages): void {
    if (this.closed)
      throw new AiError('closed', 'The run has stopped, so the message was not taken. Send it in a new run.');
    const messages = (this.#read ?? readAnyMessages)(given);
    if (messages.some(({ role }) => role !== 'user'))
      throw new AiError('invalid_request', "Only messages of the role 'user' can join a run.");
    const { textBytes, mediaBytes } = inputSize({ messages, stream: false });
    const bytes = this.#bytes + textBytes + mediaBytes;
    if (this.#waiting.length + messages.length > this.#maxMessages || bytes > this.#maxBytes) {
      throw new AiError(
        'queue_full',
        `The batch does not fit in maxMessages (${this.#maxMessages}) and maxBytes (${this.#maxBytes}). None of it was taken.`,
      );
    }
    this.#waiting = this.#waiting.concat(messages);
    this.#bytes = bytes;
  }

  peek(): readonly RequestMessage[] {
    return this.#waiting;
  }

  take(): RequestMessage[] {
    this.#bytes = 0;
    return this.#waiting.splice(0);
  }
}

const inboxes = new WeakMap<object, Inbox>();

export const inboxOf: Check<Inbox> = lookUp(inboxes, 'a queue made by createPendingMessageQueue');

const queueOptions = shape({}, { maxMessages: integer(1), maxBytes: integer(1) });

/** Makes a queue through which messages join a live run. */
export function createPendingMessageQueue(options?: PendingMessageQueueOptions): PendingMessageQueue {
  const { maxMessages = 100, maxBytes = 32 * 2 ** 20 } = readOptions(
    queueOptions,
    options,
    'createPendingMessageQueue',
  );
  const inbox = new Inbox(maxMessages, maxBytes);
  const queue: PendingMessageQueue = {
    enqueue: (messages) => inbox.add(messages),
    get closed() {
      return inbox.closed;
    },
  };
  inboxes.set(queue, inbox);
  return queue;
}
