import { isRecord, type Invalid } from '../../runtime/check.js';
import { parseJson, tryParseJson, type Json, type JsonObject } from '../../runtime/json.js';
import { BadReply, decodeUtf8, joinChunks } from '../../transport/body.js';
import { mediaType, type Headers } from '../../transport/headers.js';
import { SseReader } from '../../transport/sse.js';
import type { ReplyLimits } from './server.js';

/** Reads the body of one HTTP reply. Both methods throw `BadReply`. */
export interface BodyReader {
  push(bytes: Uint8Array): void;
  end(): void;
}

export const malformed = (problem: string): BadReply => new BadReply('malformed_reply', `sent ${problem}`);

export const tooMuch = (what: string, option: string): BadReply =>
  new BadReply('reply_too_large', `sent over ${what}. Raise ${option} if that is expected`);

function wholeBody(end: (bytes: Uint8Array) => void): BodyReader {
  const chunks: Uint8Array[] = [];
  return { push: (bytes) => void chunks.push(bytes), end: () => end(joinChunks(chunks)) };
}

/** What has been heard in answer to one message. Its bounds hold across the resumptions of a stream. */
export class Reply {
  /** Of the latest HTTP reply. */
  status = 0;
  sessionId: string | undefined;
  /** The JSON-RPC response, or the body of an HTTP error. */
  response: JsonObject | undefined;
  lastEventId: string | undefined;
  retryMs: number | undefined;
  bytes = 0;
  frames = 0;
  readonly #limits: ReplyLimits;
  /** Unset for a message that expects no response. */
  readonly #id: number | undefined;
  readonly #onRequest: ((request: JsonObject) => void) | undefined;

  constructor(limits: ReplyLimits, id?: number, onRequest?: (request: JsonObject) => void) {
    this.#limits = limits;
    this.#id = id;
    this.#onRequest = onRequest;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  open(status: number, headers: Headers): BodyReader {
    this.status = status;
    this.sessionId ??= headers('mcp-session-id');
    const { maxResponseBytes } = this.#limits;
    const reader = this.#readerFor(mediaType(headers));
    return {
      push: (bytes) => {
        if ((this.bytes += bytes.length) > maxResponseBytes)
          throw tooMuch(`${maxResponseBytes} bytes`, 'maxResponseBytes');
        reader.push(bytes);
      },
      end: () => reader.end(),
    };
  }

  #readerFor(type: string): BodyReader {
    if (!this.ok || this.#id === undefined) {
      return wholeBody((bytes) => {
        const body = tryParseJson(new TextDecoder().decode(bytes), this.#limits);
        if (isRecord(body)) this.response = body;
      });
    }
    if (type === 'text/event-stream') return this.#eventStream();
    if (type !== 'application/json')
      throw new BadReply(
        'unexpected_content_type',
        'answered with neither JSON nor an event stream. Check endpoint',
      );
    return wholeBody((bytes) => {
      this.#hear(decodeUtf8(bytes));
      if (!this.response) throw malformed('JSON that does not answer the request');
    });
  }

  #eventStream(): BodyReader {
    const frames = new SseReader(
      this.#limits.maxResponseBytes,
      ({ id, event = 'message', data }) => {
        if (this.response) return;
        this.#countFrame();
        if (id !== undefined) this.lastEventId = id;
        if (event === 'message' && data.trim() !== '') this.#hear(data);
      },
      (delayMs) => (this.retryMs = delayMs),
    );
    return {
      push: (bytes) => frames.push(bytes),
      // A frame without its blank line is no frame.
      end() {},
    };
  }

  #countFrame(): void {
    const { maxFrames } = this.#limits;
    if (++this.frames > maxFrames) throw tooMuch(`${maxFrames} frames`, 'maxFrames');
  }

  #hear(text: string): void {
    let parsed: Json;
    try {
      parsed = parseJson(text, this.#limits);
    } catch (thrown) {
      const { code, message } = thrown as Invalid;
      throw new BadReply(code ? 'reply_too_large' : 'malformed_reply', `sent a message that ${message}`);
    }
    // Revision 2025-03-26 allows batches.
    for (const [index, message] of [parsed].flat().entries()) {
      if (index > 0) this.#countFrame();
      if (!isRecord(message) || message.jsonrpc !== '2.0') throw malformed('a message that is not JSON-RPC');
      const { id, method, error } = message;
      if (method !== undefined) {
        if (typeof id === 'string' || typeof id === 'number') this.#onRequest?.(message);
      } else if (id === this.#id || (id == null && error !== undefined)) this.response ??= message;
    }
  }
}
