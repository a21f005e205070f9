import type { Link, Transmission } from '../../calls/transmission.js';
import { ReplyBuilder } from '../../model/reply-builder.js';
import type { ChatResult } from '../../model/reply.js';
import { Invalid } from '../../runtime/check.js';
import type { AiProviderError } from '../../runtime/errors.js';
import { notify } from '../../runtime/isolate.js';
import type { JsonLimits } from '../../runtime/json.js';
import { BadReply } from '../../transport/body.js';
import { mediaType, type Headers } from '../../transport/headers.js';
import { LINGER_MS, type HttpRequest, type ReplyListener, type Wire } from '../../transport/wire.js';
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

/** The bound on one reply, and the option that set it. */
export interface ReplyBound {
  readonly maxBytes: number;
  readonly option: string;
}

/** How long an error's body may take. Its status is known, and a retry should not wait for the deadline. */
const ERROR_BODY_MS = 5000;

/** One request over HTTP and its reply. */
export class Exchange implements Transmission, ReplyListener {
  readonly #settings: ExchangeSettings;
  readonly #wire: Wire;
  readonly #stream: boolean;
  readonly #bound: ReplyBound;
  #request: HttpRequest | undefined;
  #link!: Link;
  #head: Head | undefined;
  #reply: ReplyBuilder | undefined;
  #decoder: Decoder | undefined;
  /** Unset once nothing more of the body is wanted. */
  #reader: ReplyReader | undefined;
  #bytes = 0;
  /** Set once the outcome no longer needs the body to end. */
  #linger: NodeJS.Timeout | undefined;
  #aborted = false;

  constructor(
    settings: ExchangeSettings,
    wire: Wire,
    request: HttpRequest,
    stream: boolean,
    bound: ReplyBound,
  ) {
    this.#settings = settings;
    this.#wire = wire;
    this.#request = request;
    this.#stream = stream;
    this.#bound = bound;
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
    if (this.#reader instanceof ErrorReader) this.#lingerFor(ERROR_BODY_MS);
  }

  onBytes(bytes: Uint8Array): void {
    if (!this.#reader || this.#reply?.terminated) return;
    const excess = this.#reply ? (this.#bytes += bytes.length) - this.#bound.maxBytes : 0;
    try {
      this.#link.touch();
      this.#reader.push(excess > 0 ? bytes.subarray(0, -excess) : bytes);
      if (excess > 0) throw this.#tooLarge();
    } catch (thrown) {
      // What follows a stream's last event is ignored, whether or not it came in the same read.
      if (!this.#reply?.terminated) return this.#reject(thrown);
    }
    if (this.#reply?.terminated) this.#lingerFor(LINGER_MS);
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
    // After a long wait this object is old, and would keep the reply's text and bytes until a full collection.
    this.#reader = this.#reply = this.#decoder = this.#head = undefined;
    this.#link.succeed(result);
  }

  onError(cause: unknown): void {
    // A whole answer, or an error's status, stands whatever happens to the socket after it.
    if (this.#linger) return this.onEnd();
    const error = this.#connectionError(cause);
    if (!this.#aborted) this.#observe(error, cause instanceof Error ? cause.message : undefined, undefined);
    this.#link.fail(error);
  }

  /** A socket's matter, like undici's keep-alive, and so not on the registry's clock. */
  #lingerFor(delayMs: number): void {
    if (!this.#aborted) this.#linger = setTimeout(() => this.#wire.abort(), delayMs);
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
    const { maxBytes, option } = this.#bound;
    return new BadReply('reply_too_large', `sent over ${maxBytes} bytes. Ask for less, or raise ${option}`);
  }

  #reject(thrown: unknown): void {
    const error = this.#observed(thrown);
    this.#reader = undefined;
    this.#link.reject(error);
  }

  #connectionError(cause: unknown): AiProviderError {
    const { failures } = this.#settings;
    return this.sent ? failures.brokenOff(cause, this.#head, this.#stream) : failures.unreachable(cause);
  }

  /** The error for what a reader threw. */
  #observed(thrown: unknown): AiProviderError {
    const { failures, errorBodyBytes } = this.#settings;
    const fault =
      thrown instanceof VendorFailure || thrown instanceof BadReply
        ? thrown
        : malformed(thrown instanceof Invalid ? thrown.message : 'breaks its protocol');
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
