import { isUtf8 } from 'node:buffer';
import {
  createParser,
  type EventSourceMessage,
  type EventSourceParser,
  type ParseError,
} from 'eventsource-parser';
import { BadReply, decodeUtf8, MORE_TO_COME, strictUtf8 } from './body.js';

const MAX_STRAY_CHARACTERS = 65_536;
const LF = 0x0a;
const CR = 0x0d;

function* linesOf(bytes: Uint8Array): Generator<Uint8Array> {
  let start = 0;
  for (let at = 0; at < bytes.length; at++)
    if (bytes[at] === LF || bytes[at] === CR) yield bytes.subarray(start, (start = at + 1));
  yield bytes.subarray(start);
}

/** What was left over when an event stream's body ended. */
export interface Remainder {
  /** A frame that never got its blank line. */
  readonly frame: EventSourceMessage | undefined;
  /** The lines since the last frame that were not event-stream fields at all. */
  readonly stray: string;
}

/** Turns bytes into server-sent events. It throws `BadReply`, and lets through what `onFrame` throws. */
export class SseReader {
  readonly #decoder = strictUtf8();
  readonly #parser: EventSourceParser;
  readonly #maxFrameBytes: number;
  #onFrame: (frame: EventSourceMessage) => void;
  #lastCharacter = '\n';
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
      // The parser counts characters, and the name of an unfinished field too. `#frame` applies the exact bound.
      maxBufferSize: maxFrameBytes + 'data: '.length,
      onEvent: (frame) => this.#frame(frame),
      onRetry: (delayMs) => onRetry?.(delayMs),
      onError: (error) => this.#error(error),
    });
  }

  push(bytes: Uint8Array): void {
    if (isUtf8(bytes)) return this.#read(bytes);
    // A character is split or invalid. The frames ahead of it count either way, as they would in a read of their own.
    for (const line of linesOf(bytes)) this.#read(line);
  }

  end(): Remainder {
    let frame: EventSourceMessage | undefined;
    const midLine = !'\r\n'.includes(this.#lastCharacter);
    this.#onFrame = ({ event, data }) => {
      if (midLine || event || data) frame = { event, data: data.slice(0, -1) };
    };
    if (midLine) this.#parser.feed('\n');
    const stray = this.#stray;
    // The parser drops a frame that has no data yet, so an empty line of data is added, and taken off above.
    this.#parser.feed('data:\n\n');
    return { frame, stray };
  }

  #read(bytes: Uint8Array): void {
    const text = decodeUtf8(bytes, this.#decoder, MORE_TO_COME);
    if (text === '') return;
    // The parser holds back a final CR to see whether LF follows, which would hold back its frame too.
    const rest = this.#lastCharacter === '\r' && text[0] === '\n' ? text.slice(1) : text;
    this.#lastCharacter = text.at(-1)!;
    this.#parser.feed(this.#lastCharacter === '\r' ? `${rest}\n` : rest);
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
