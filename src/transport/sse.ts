import {
  createParser,
  type EventSourceMessage,
  type EventSourceParser,
  type ParseError,
} from 'eventsource-parser';
import { BadReply, decodeUtf8, joinChunks } from './body.js';

const MAX_STRAY_CHARACTERS = 65_536;
const FIELD_NAME_BYTES = 'data: '.length;

/** The parser drops the byte order mark that starts a stream. Any other is text. */
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const endsLine = (byte: number): boolean => byte === 0x0a || byte === 0x0d;

function* linesOf(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0, at = 0; at < bytes.length; at++)
    if (endsLine(bytes[at]!)) yield bytes.subarray(start, (start = at + 1));
}

/** What was left over when an event stream's body ended. */
export interface Remainder {
  /** A frame that never got its blank line. */
  readonly frame: EventSourceMessage | undefined;
  /** The lines since the last frame that were not event-stream fields at all. */
  readonly stray: string;
}

/**
 * Turns bytes into server-sent events. It throws `BadReply`, and lets through what `onFrame` throws.
 * The parser is given only whole lines, because it forgets a stray one that comes in pieces.
 */
export class SseReader {
  readonly #parser: EventSourceParser;
  readonly #maxFrameBytes: number;
  #onFrame: (frame: EventSourceMessage) => void;
  readonly #unfinished: Uint8Array[] = [];
  #unfinishedBytes = 0;
  #stray = '';

  /** `onRetry` hears of the `retry` field, which belongs to no frame. */
  constructor(
    maxFrameBytes: number,
    onFrame: (frame: EventSourceMessage) => void,
    onRetry?: (delayMs: number) => void,
  ) {
    this.#maxFrameBytes = maxFrameBytes;
    this.#onFrame = onFrame;
    this.#parser = createParser({
      // The parser counts characters. `#frame` applies the exact bound.
      maxBufferSize: maxFrameBytes,
      onEvent: (frame) => this.#frame(frame),
      onRetry: (delayMs) => onRetry?.(delayMs),
      onError: (error) => this.#error(error),
    });
  }

  push(bytes: Uint8Array): void {
    const end = bytes.findLastIndex(endsLine) + 1;
    if (end > 0) this.#readThrough(end === bytes.length ? bytes : bytes.subarray(0, end));
    if (end === bytes.length) return;
    this.#unfinished.push(bytes.subarray(end));
    this.#unfinishedBytes += bytes.length - end;
    if (this.#unfinishedBytes > FIELD_NAME_BYTES + this.#maxFrameBytes) throw this.#tooLarge();
  }

  end(): Remainder {
    let frame: EventSourceMessage | undefined;
    // It may stop inside a character.
    const line = Buffer.concat(this.#unfinished).toString();
    this.#onFrame = ({ event, data }) => {
      if (line || event || data) frame = { event, data: data.slice(0, -1) };
    };
    if (line) this.#parser.feed(`${line}\n`);
    const stray = this.#stray;
    // The parser drops a frame that has no data yet, so an empty line of data is added, and taken off above.
    this.#parser.feed('data:\n\n');
    return { frame, stray };
  }

  #readThrough(last: Uint8Array): void {
    const lines = this.#unfinishedBytes === 0 ? last : joinChunks([...this.#unfinished.splice(0), last]);
    this.#unfinishedBytes = 0;
    let text: string;
    try {
      text = utf8.decode(lines);
    } catch {
      // The frames ahead of the bad bytes count, as they would in a read of their own.
      for (const line of linesOf(lines)) this.#parser.feed(decodeUtf8(line, utf8));
      return;
    }
    this.#parser.feed(text);
  }

  #frame(frame: EventSourceMessage): void {
    const { data } = frame;
    if (data.length * 3 > this.#maxFrameBytes && Buffer.byteLength(data) > this.#maxFrameBytes)
      throw this.#tooLarge();
    this.#stray = '';
    this.#onFrame(frame);
  }

  #error(error: ParseError): void {
    if (error.type === 'max-buffer-size-exceeded') throw this.#tooLarge();
    if (error.type === 'unknown-field' && this.#stray.length < MAX_STRAY_CHARACTERS)
      this.#stray += error.line;
  }

  #tooLarge(): BadReply {
    return new BadReply(
      'reply_too_large',
      `sent a frame of over ${this.#maxFrameBytes} bytes. Raise maxFrameBytes if that is expected`,
    );
  }
}
