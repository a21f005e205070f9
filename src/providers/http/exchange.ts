import type { Link, Transmission } from '../../calls/transmission.js';
import { ReplyBuilder } from '../../model/reply-builder.js';
import type { ChatResult } from '../../model/reply.js';
import type { AiProviderError } from '../../runtime/errors.js';
import { notify } from '../../runtime/isolate.js';
import type { JsonLimits } from '../../runtime/json.js';
import { BadReply } from '../../transport/body.js';
import { mediaType, type Headers } from '../../transport/headers.js';
import { causeCode, type HttpRequest, type ReplyListener, type Wire } from '../../transport/wire.js';
import type { ProviderErrorObserver } from '../report.js';
import type { Codec, Decoder } from './codec.js';
import type { Failures, Head } from './failures.js';
import { malformed } from './fields.js';
import { ErrorReader, JsonReader, StreamReader, type ReplyReader } from './reply-readers.js';
import { VendorFailure } from './vendor-failure.js';

/** What all the exchanges of one provider share. */
export interface ExchangeSettings extends JsonLimits {
  readonly codec: Codec;
  readonly failures: Failures;
  readonly maxFrameBytes: number;
  readonly errorBodyBytes: number;
  readonly onProviderError: ProviderErrorObserver | undefined;
}

/** How long a body may go on after its stream's last event. Waiting for its end lets the socket be reused. */
const LINGER_MS = 100;

/** One request over HTTP and its reply. */
export class Exchange implements Transmission, ReplyListener {
  readonly #settings: ExchangeSettings;
  readonly #wire: Wire;
  readonly #stream: boolean;
  readonly #maxBytes: number;
  #request: HttpRequest | undefined;
  #link!: Link;
  #head: Head | undefined;
  #reply: ReplyBuilder | undefined;
  #decoder: Decoder | undefined;
  /** Unset once nothing more of the body is wanted. */
  #reader: ReplyReader | undefined;
  #bytes = 0;
  #linger: NodeJS.Timeout | undefined;
  #aborted = false;

  constructor(
    settings: ExchangeSettings,
    wire: Wire,
    request: HttpRequest,
    stream: boolean,
    maxBytes: number,
  ) {
    this.#settings = settings;
    this.#wire = wire;
    this.#request = request;
    this.#stream = stream;
    this.#maxBytes = maxBytes;
  }

  get sent(): boolean {
    return this.#wire.sent;
  }

  start(link: Link): void {
    const request = this.#request!;
    this.#request = undefined;
    this.#link = link;
    this.#wire.start(request, this);
  }

  abort(): void {
    this.#aborted = true;
    this.#reader = undefined;
    this.#wire.abort();
  }

  pause(): void {
    this.#wire.pause();
  }

  resume(): void {
    this.#wire.resume();
  }

  onHead(status: number, headers: Headers): void {
    this.#head = { status, headers };
    this.#link.touch();
    if (status >= 400) this.#reader = new ErrorReader();
    else if (status < 300) this.#reader = this.#readerFor(headers);
    else
      this.#reject(
        new BadReply(
          'redirect_refused',
          'answered with a redirect, which is never followed. Set baseUrl to the final address',
        ),
      );
  }

  onBytes(bytes: Uint8Array): void {
    if (!this.#reader || this.#linger) return;
    this.#link.touch();
    try {
      if (this.#reply && (this.#bytes += bytes.length) > this.#maxBytes) throw this.#tooLarge();
      this.#reader.push(bytes);
    } catch (thrown) {
      return this.#reject(thrown);
    }
    // A socket's matter, like undici's keep-alive, and so not on the registry's clock.
    if (this.#stream && this.#reply?.terminated && !this.#aborted)
      this.#linger = setTimeout(() => this.#wire.abort(), LINGER_MS);
  }

  onEnd(): void {
    clearTimeout(this.#linger);
    if (!this.#reader) return this.#link.fail(this.#connectionError(undefined));
    let result: ChatResult;
    try {
      this.#reader.end();
      this.#decoder!.end?.();
      result = this.#reply!.result();
    } catch (thrown) {
      return this.#link.fail(this.#observed(thrown));
    }
    this.#link.succeed(result);
  }

  onError(cause: unknown): void {
    // A whole answer, or an error's status, stands whatever happens to the socket after it.
    if (this.#linger || this.#reader instanceof ErrorReader) return this.onEnd();
    const error = this.#connectionError(cause);
    if (!this.#aborted) this.#observe(error, cause instanceof Error ? cause.message : undefined, undefined);
    this.#link.fail(error);
  }

  #readerFor(headers: Headers): ReplyReader {
    const settings = this.#settings;
    const type = mediaType(headers);
    const expected = this.#stream ? 'text/event-stream' : 'application/json';
    if (type !== expected) {
      const got = settings.failures.token(type) ?? 'no content type';
      const problem = `answered with ${got} in place of ${expected}. Check baseUrl, and any proxy on the way`;
      return new ErrorReader(new BadReply('unexpected_content_type', problem));
    }
    const reply = (this.#reply = new ReplyBuilder(this.#stream ? this.#link : undefined, settings));
    const decoder = (this.#decoder = settings.codec.decoder(reply));
    reply.providerRequestId = settings.failures.requestId(headers);
    return this.#stream ? new StreamReader(decoder, reply, settings) : new JsonReader(decoder, settings);
  }

  #tooLarge(): BadReply {
    const option = this.#stream ? 'maxStreamBytes' : 'maxResponseBytes';
    return new BadReply(
      'reply_too_large',
      `sent over ${this.#maxBytes} bytes. Ask for less, or raise ${option}`,
    );
  }

  #reject(thrown: unknown): void {
    const error = this.#observed(thrown);
    this.#reader = undefined;
    this.#link.reject(error);
  }

  #connectionError(cause: unknown): AiProviderError {
    const { failures } = this.#settings;
    const code = causeCode(cause);
    const why = code === undefined ? '' : ` (${code})`;
    const head = this.#head;
    if (!this.sent) {
      return failures.error(
        'connection_failed',
        `could not be reached${why}. Check baseUrl and the network`,
        head,
        { effect: 'none' },
      );
    }
    const broken = head && this.#stream ? 'incomplete_stream' : 'connection_failed';
    return failures.error(
      broken,
      `broke off before its reply was complete${why}. Try again, or use withRetry`,
      head,
    );
  }

  /** The error for what a reader threw. */
  #observed(thrown: unknown): AiProviderError {
    const { failures, errorBodyBytes } = this.#settings;
    const fault =
      thrown instanceof VendorFailure || thrown instanceof BadReply
        ? thrown
        : malformed('breaks its protocol');
    const fromVendor = fault instanceof VendorFailure;
    const error = fromVendor
      ? failures.fromVendor(fault, this.#head!)
      : failures.error(fault.code, fault.message, this.#head);
    this.#observe(
      error,
      fromVendor ? fault.message : undefined,
      errorBodyBytes > 0 ? this.#reader?.evidence() : undefined,
    );
    return error;
  }

  #observe(error: AiProviderError, message: string | undefined, body: string | undefined): void {
    const { onProviderError, failures, errorBodyBytes } = this.#settings;
    if (!onProviderError) return;
    const report = failures.report(error, message, body, errorBodyBytes);
    this.#link.context.runInAsyncScope(() => notify(onProviderError, report));
  }
}
