import type { ServerResponse } from 'node:http';
import { setImmediate, setTimeout } from 'node:timers/promises';
import type { ClosedBy, RawChunk, RawResponse, ReplyFaults } from '../script.js';
import type { Rendered } from './render.js';
import { COMMENT_PING } from './wire.js';

type Output = Rendered<Iterable<RawChunk> | AsyncIterable<RawChunk>>;

/** The point before the headers, counted in deltas so that all points compare as numbers. */
export const BEFORE_HEADERS = -1;

/** Writes one response to its socket. Every fault in delivery is carried out here, the same for all protocols. */
export class Delivery {
  readonly closed: Promise<ClosedBy>;
  readonly #response: ServerResponse;
  readonly #gone = new AbortController();
  #closedBy: ClosedBy = 'client';
  #resumed = false;
  #earlyPings = 0;
  #stall: { release: () => void; ping: string } | undefined;

  constructor(response: ServerResponse) {
    this.#response = response;
    this.closed = new Promise((resolve) => {
      // Node also emits 'finish' for a last write that a dead socket threw away.
      const { socket } = response.req;
      response.once('finish', () => {
        if (!socket.destroyed) this.#closedBy = 'end';
      });
      response.once('close', () => {
        this.#gone.abort();
        resolve(this.#closedBy);
      });
    });
  }

  /** Whether it is too late to send another response in this one's place. */
  get started(): boolean {
    return this.#response.headersSent || this.#response.destroyed;
  }

  /** Rejects if the client leaves first, or if a raw body throws. */
  async send(output: Output, faults: ReplyFaults = {}): Promise<void> {
    const [stall, cut, end] = [point(faults.stall), point(faults.cut), point(faults.end)];
    const stopsAt = async (reached: number): Promise<boolean> => {
      if (stall <= reached) await this.#hold(reached === BEFORE_HEADERS ? '' : output.ping);
      if (cut <= reached) this.destroy();
      else if (end <= reached) this.#response.end();
      return cut <= reached || end <= reached;
    };

    if (await stopsAt(BEFORE_HEADERS)) return;
    for (const [name, value] of Object.entries(output.headers)) this.#response.setHeader(name, value);
    this.#response.writeHead(output.status).flushHeaders();
    await this.#write(output.opening);
    if (await stopsAt(0)) return;

    let sent = 0;
    for await (const delta of output.deltas) {
      if (sent > 0 && faults.delayMs)
        await setTimeout(faults.delayMs, undefined, { signal: this.#gone.signal });
      await this.#write(delta);
      if (await stopsAt(++sent)) return;
    }
    if (!(await stopsAt(Infinity))) this.#response.end(output.closing);
  }

  resume(): void {
    this.#resumed = true;
    this.#stall?.release();
  }

  ping(): void {
    if (this.#resumed || this.#response.destroyed) return;
    if (!this.#stall) this.#earlyPings++;
    else if (this.#stall.ping) this.#response.write(this.#stall.ping);
  }

  destroy(): void {
    if (this.#closedBy === 'client') this.#closedBy = 'server';
    this.#response.destroy();
  }

  async #hold(ping: string): Promise<void> {
    if (this.#resumed) return;
    await this.#until((release) => {
      this.#stall = { release, ping };
      for (; this.#earlyPings > 0; this.#earlyPings--) this.ping();
    });
  }

  /** Waiting for each write gives backpressure, and keeps a cut from discarding what came before it. */
  async #write(chunk: RawChunk): Promise<void> {
    if (chunk.length > 0) await this.#until((written) => this.#response.write(chunk, written));
    // A write that the kernel takes at once never yields, which would starve a client in this process.
    await setImmediate();
    this.#gone.signal.throwIfAborted();
  }

  /** Waits for a callback, unless the response closes first. */
  async #until(start: (done: () => void) => void): Promise<void> {
    const { signal } = this.#gone;
    signal.throwIfAborted();
    await new Promise<void>((resolve) => {
      const done = (): void => {
        signal.removeEventListener('abort', done);
        resolve();
      };
      signal.addEventListener('abort', done);
      start(done);
    });
    signal.throwIfAborted();
  }
}

/** A raw response in the shape of a rendered one, so that faults apply to both. */
export function rawOutput({ status = 200, headers, body = [] }: RawResponse): Output {
  const deltas = typeof body === 'string' || body instanceof Uint8Array ? [body] : body;
  return { status, headers: { ...headers }, opening: '', deltas, closing: '', ping: COMMENT_PING };
}

/** A fault that is absent is at NaN, which no point reaches. */
export function point(fault: ReplyFaults['cut']): number {
  if (fault === undefined) return NaN;
  if (fault === 'before-headers') return BEFORE_HEADERS;
  if (fault.afterDeltas >= 0) return fault.afterDeltas;
  throw new TypeError(
    `A fault is at 'before-headers' or { afterDeltas: 0 or more }, not ${JSON.stringify(fault)}.`,
  );
}
