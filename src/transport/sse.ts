import {
  createParser,
  type EventSourceMessage,
  type EventSourceParser,
  type ParseError,
} from 'eventsource-parser';
import { BadReply, decodeUtf8, MORE_TO_COME, strictUtf8 } from './body.js';

const MAX_STRAY_CHARACTERS = 65_536;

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
  #afterReturn = false;
  #stray = '';

  constructor(maxFrameBytes: number, onFrame: (frame: EventSourceMessage) => void) {
    this.#maxFrameBytes = maxFrameBytes;
    this.#onFrame = onFrame;
    this.#parser = createParser({
      // The parser counts characters, and the name of an unfinished field too. `#frame` applies the exact bound.
      maxBufferSize: maxFrameBytes + 'data: '.length,
      onEvent: (frame) => this.#frame(frame),
      onError: (error) => this.#error(error),
    });
  }

  push(bytes: Uint8Array): void {
    const text = decodeUtf8(bytes, this.#decoder, MORE_TO_COME);
    if (text === '') return;
    // The parser holds back a final CR to see whether LF follows, which would hold back its frame too.
    const rest = this.#afterReturn && text[0] === '\n' ? text.slice(1) : text;
    this.#afterReturn = text.endsWith('\r');
    this.#parser.feed(this.#afterReturn ? `${rest}\n` : rest);
  }

  end(): Remainder {
    let frame: EventSourceMessage | undefined;
    this.#onFrame = (unfinished) => (frame = unfinished);
    this.#parser.feed('\n\n');
    return { frame, stray: this.#stray };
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
