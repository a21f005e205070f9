import { joinChunks } from './body.js';

/**
 * Joins the chunks of one read from a socket. Each event of a stream is an HTTP chunk of its own, and a busy process
 * reads many at once: decoding them together takes a third off the cost of the stream.
 */
export class Gatherer {
  readonly #onBytes: (bytes: Uint8Array) => void;
  #chunks: Uint8Array[] = [];

  constructor(onBytes: (bytes: Uint8Array) => void) {
    this.#onBytes = onBytes;
  }

  push(chunk: Uint8Array): void {
    if (this.#chunks.push(chunk) === 1) void Promise.resolve().then(this.flush);
  }

  /** Passes on what it has now, ahead of the body's end or failure. */
  readonly flush = (): void => {
    const chunks = this.#chunks;
    if (chunks.length === 0) return;
    this.#chunks = [];
    this.#onBytes(joinChunks(chunks));
  };
}
