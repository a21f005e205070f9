import type { Link, Transmission } from '../calls/transmission.js';
import { ReplyBuilder } from '../model/reply-builder.js';
import { usage, type ChatResult, type FinishReason } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import { Invalid, list, nonEmpty, oneOf, shape, string } from '../runtime/check.js';
import { AiProviderError } from '../runtime/errors.js';
import { Gate } from '../runtime/gate.js';
import { notify } from '../runtime/isolate.js';
import type { Usage } from '../runtime/spending.js';
import type { ProviderErrorObserver } from './report.js';

/** A reply, or a piece of one. A string is text, and an empty piece shows that a stream is alive. */
export type ReplyPiece =
  | string
  | {
      readonly text?: string | undefined;
      readonly thinking?: string | undefined;
      /** `arguments` is a JSON value, or its text. */
      readonly toolCalls?:
        | readonly { readonly id?: string | undefined; readonly name: string; readonly arguments?: unknown }[]
        | undefined;
      readonly usage?: Usage | undefined;
      /** It is `stop` if no piece gives one. */
      readonly finishReason?: FinishReason | undefined;
      readonly providerRequestId?: string | undefined;
    };

/**
 * Sends one request, once. It may return the reply whole or in pieces, whether or not `request.stream` is
 * set. It throws an `AiProviderError` for a failure that policies should understand, and ends when `signal` aborts.
 */
export type Send = (
  request: ModelRequest,
  context: { readonly signal: AbortSignal },
) => ReplyPiece | AsyncIterable<ReplyPiece> | Promise<ReplyPiece | AsyncIterable<ReplyPiece>>;

interface Host {
  readonly name: string;
  readonly send: Send;
  readonly onProviderError: ProviderErrorObserver | undefined;
  readonly maxResponseBytes: number;
}

function argumentsText(given: unknown): string {
  try {
    return string(typeof given === 'string' ? given : JSON.stringify(given));
  } catch {
    throw new Invalid('must be a JSON value or its text. A BigInt, a cycle or a function is neither');
  }
}

const replyPiece = shape(
  {},
  {
    text: string,
    thinking: string,
    toolCalls: list(shape({ name: nonEmpty }, { id: string, arguments: argumentsText })),
    usage,
    finishReason: oneOf('stop', 'length', 'blocked', 'tool', 'unknown'),
    providerRequestId: string,
  },
);

/** One call of a host's `send`. */
export class HostTransmission implements Transmission {
  sent = false;
  readonly #host: Host;
  readonly #request: ModelRequest;
  readonly #aborter = new AbortController();
  #bytesLeft: number;
  readonly #gate = new Gate();

  constructor(host: Host, request: ModelRequest) {
    this.#host = host;
    this.#request = request;
    this.#bytesLeft = Math.min(host.maxResponseBytes, request.maxResponseBytes ?? Infinity);
  }

  start(link: Link): void {
    this.sent = true;
    this.#receive(link).then(
      (result) => link.succeed(result),
      (thrown: unknown) => link.fail(this.#observed(thrown)),
    );
  }

  abort(): void {
    this.#aborter.abort();
    this.resume();
  }

  pause(): void {
    this.#gate.shut();
  }

  resume(): void {
    this.#gate.open();
  }

  async #receive(link: Link): Promise<ChatResult> {
    const reply = new ReplyBuilder(this.#request.stream ? link : undefined);
    const { signal } = this.#aborter;
    const { send } = this.#host;
    const answer = await send(this.#request, { signal });
    if (!(Symbol.asyncIterator in Object(answer))) this.#write(reply, answer);
    else {
      for await (const piece of answer as AsyncIterable<unknown>) {
        link.touch();
        try {
          if (!signal.aborted) this.#write(reply, piece);
        } catch (thrown) {
          // The caller hears at once, however long the host's iterator takes to clean up.
          link.reject(this.#observed(thrown));
        }
        if (this.#gate.reopened) await this.#gate.reopened;
        if (signal.aborted) break;
      }
    }
    if (!reply.finished) reply.finish('stop');
    return reply.result();
  }

  #write(reply: ReplyBuilder, piece: unknown): void {
    // A generator has no fields, and would pass for an empty reply.
    if (typeof piece === 'object' && Symbol.iterator in Object(piece))
      throw new Invalid('must be a string or an object. Give pieces from an async iterable');
    const {
      text,
      thinking,
      toolCalls = [],
      usage: reported,
      finishReason,
      providerRequestId,
    } = replyPiece(typeof piece === 'string' ? { text: piece } : piece);
    if (thinking) reply.write('thinking', this.#counted(thinking));
    if (text) reply.write('text', this.#counted(text));
    for (const { id, name, arguments: json = '{}' } of toolCalls) {
      const call = reply.startToolCall(id, name);
      reply.append(call, this.#counted(json));
      reply.end(call);
    }
    if (reported) reply.reportUsage(reported);
    if (finishReason) reply.finish(finishReason);
    reply.providerRequestId ??= providerRequestId;
  }

  #counted(text: string): string {
    if ((this.#bytesLeft -= Buffer.byteLength(text)) >= 0) return text;
    throw new AiProviderError(
      'reply_too_large',
      `${this.#host.name} sent more than maxResponseBytes. Ask for less, or raise it.`,
    );
  }

  #observed(cause: unknown): AiProviderError {
    const { name, onProviderError } = this.#host;
    const error = errorFor(name, cause);
    if (onProviderError && !this.#aborter.signal.aborted) {
      notify(onProviderError, { provider: name, error, message: undefined, cause });
    }
    return error;
  }
}

function errorFor(name: string, cause: unknown): AiProviderError {
  // A copy, because a host may throw one error object from many calls.
  if (cause instanceof AiProviderError) return new AiProviderError(cause.code, cause.message, cause);
  if (cause instanceof Invalid) {
    return new AiProviderError('malformed_reply', `${name}: reply${cause.path} ${cause.message}.`, {
      retryable: false,
    });
  }
  return new AiProviderError(
    'provider_failed',
    `The send function of ${name} threw. An onProviderError observer gets the exception.`,
  );
}
