import type { AsyncResource } from 'node:async_hooks';
import type { Emitter } from '../model/reply-builder.js';
import type { ChatResult } from '../model/reply.js';
import type { AiError } from '../runtime/errors.js';

/** What a transmission tells its request. It ends with exactly one `succeed` or `fail`, even after an abort. */
export interface Link extends Emitter {
  readonly context: AsyncResource;
  /** Bytes arrived. */
  touch(): void;
  /** The reply is of no use, though it is still coming. The request answers with `abort`. */
  reject(error: AiError): void;
  succeed(result: ChatResult): void;
  fail(error: AiError): void;
}

/** The native work of one request. It does nothing until it is started. */
export interface Transmission {
  /** Whether any of the request may have left this process. */
  readonly sent: boolean;
  start(link: Link): void;
  abort(): void;
  pause(): void;
  resume(): void;
}
