import type { ReplyBuilder } from '../../model/reply-builder.js';
import { Invalid, isRecord } from '../../runtime/check.js';
import { parseJson, tryParseJson, type JsonLimits, type JsonObject } from '../../runtime/json.js';
import { BadReply, decodeUtf8, joinChunks } from '../../transport/body.js';
import { SseReader } from '../../transport/sse.js';
import type { Decoder } from './codec.js';
import { malformed } from './fields.js';
import { MAX_PLAIN_FRAME } from './plain-frames.js';
import { failureIn, failureOf, type VendorFailure } from './vendor-failure.js';

/** Reads one kind of body. Either method may throw `BadReply` or `VendorFailure`. */
export interface ReplyReader {
  push(bytes: Uint8Array): void;
  end(): void;
  /** The raw text in which a failure was found. */
  evidence(): string | undefined;
}

function parseReply(text: string, limits: JsonLimits): JsonObject {
  let body;
  try {
    body = parseJson(text, limits);
  } catch (thrown) {
    const { message, code } = thrown as Invalid;
    if (!code) throw malformed(message);
    const advice = 'Raise maxJsonDepth or maxJsonNodes if that is expected';
    throw new BadReply('reply_too_large', `sent JSON that ${message}. ${advice}`);
  }
  if (!isRecord(body)) throw malformed('is not a JSON object');
  const failure = failureIn(body);
  if (failure) throw failure;
  return body;
}

abstract class WholeBody implements ReplyReader {
  protected readonly chunks: Uint8Array[] = [];

  push(bytes: Uint8Array): void {
    this.chunks.push(bytes);
  }

  evidence(): string {
    return new TextDecoder().decode(joinChunks(this.chunks));
  }

  abstract end(): void;
}

/** A buffered reply. */
export class JsonReader extends WholeBody {
  readonly #decoder: Decoder;
  readonly #limits: JsonLimits;

  constructor(decoder: Decoder, limits: JsonLimits) {
    super();
    this.#decoder = decoder;
    this.#limits = limits;
  }

  end(): void {
    this.#decoder.whole(parseReply(decodeUtf8(joinChunks(this.chunks)), this.#limits));
  }
}

const MAX_ERROR_BYTES = 65_536;

/** A reply that is already known to be no answer. Only its start is read, in search of the vendor's error. */
export class ErrorReader extends WholeBody {
  /** The fault if the body names none. Without it, the status speaks for itself. */
  readonly #otherwise: BadReply | undefined;
  #bytes = 0;

  constructor(otherwise?: BadReply) {
    super();
    this.#otherwise = otherwise;
  }

  override push(bytes: Uint8Array): void {
    super.push(bytes);
    if ((this.#bytes += bytes.length) > MAX_ERROR_BYTES) this.end();
  }

  end(): never {
    throw this.failure();
  }

  failure(): BadReply | VendorFailure {
    const body = tryParseJson(this.evidence());
    return this.#otherwise ? (isRecord(body) && failureIn(body)) || this.#otherwise : failureOf(body);
  }
}

const DONE = '[DONE]';

/** A streamed reply. */
export class StreamReader implements ReplyReader {
  readonly #decoder: Decoder;
  readonly #reply: ReplyBuilder;
  readonly #limits: JsonLimits;
  readonly #sse: SseReader;
  #failedFrame: string | undefined;
  #frames = 0;

  constructor(
    decoder: Decoder,
    reply: ReplyBuilder,
    limits: JsonLimits & { readonly maxFrameBytes: number },
  ) {
    this.#decoder = decoder;
    this.#reply = reply;
    this.#limits = limits;
    this.#sse = new SseReader(limits.maxFrameBytes, (frame) => this.#frame(frame.data, frame.event));
  }

  push(bytes: Uint8Array): void {
    this.#sse.push(bytes);
  }

  end(): void {
    if (!this.#reply.terminated) this.#checkRemainder();
    if (this.#frames === 0 || !(this.#reply.finished || this.#reply.terminated)) {
      throw new BadReply('incomplete_stream', 'ended the stream before the answer was complete. Try again');
    }
  }

  evidence(): string | undefined {
    return this.#failedFrame;
  }

  #frame(data: string, event: string | undefined): void {
    if (this.#reply.terminated || data === '') return;
    if (data === DONE) return void (this.#reply.terminated = true);
    // Kept only while it is read, since a frame pins the whole chunk that it was cut from.
    this.#failedFrame = data;
    if (event === 'error') throw failureOf(tryParseJson(data) ?? { message: data });
    // The first frame is always parsed, for its envelope, and so that the limits on JSON are put to a frame.
    const plain =
      this.#frames > 0 && data.length <= MAX_PLAIN_FRAME ? this.#decoder.plainFrame?.(data) : undefined;
    this.#decoder.frame(plain ?? parseReply(data, this.#limits));
    this.#failedFrame = undefined;
    this.#frames++;
  }

  #checkRemainder(): void {
    const { frame, stray } = this.#sse.end();
    if (frame?.data === DONE) return this.#frame(DONE, undefined);
    if (!frame && stray === '') return;
    // Gemini can end a stream with an error as bare JSON.
    const rest = tryParseJson((this.#failedFrame = frame?.data || stray));
    throw (
      (isRecord(rest) && failureIn(rest)) ||
      new BadReply('incomplete_stream', 'ended the stream inside a frame. Try again')
    );
  }
}
