import type { IncomingHttpHeaders } from 'node:http';
import type { Transform } from 'node:stream';
import type { Dispatcher } from 'undici';
import type { Connections } from './connections.js';
import { Gatherer } from './gatherer.js';
import type { Headers } from './headers.js';
import { inflaterFor } from './inflater.js';
import type { HttpRequest, ReplyListener, Wire } from './wire.js';

const firstOf = (value: string | string[] | undefined): string | undefined =>
  Array.isArray(value) ? value[0] : value;

/** An exchange through undici's lowest interface, which hands over bytes with no stream in between. */
export class DispatcherWire implements Wire, Dispatcher.DispatchHandler {
  sent = false;
  readonly #origin: string;
  readonly #connections: Connections;
  readonly #gatherer = new Gatherer((bytes) => this.#pass(bytes));
  /** Unset once it has heard the end. */
  #listener: ReplyListener | undefined;
  /** Unset once it has been given back. */
  #dispatcher: Dispatcher | undefined;
  #controller: Dispatcher.DispatchController | undefined;
  #inflater: Transform | undefined;
  /** What broke the body off. It is told once the bytes that came before it have been inflated. */
  #cut: Error | undefined;

  constructor(origin: string, connections: Connections) {
    this.#origin = origin;
    this.#connections = connections;
  }

  start({ method, path, headers, body }: HttpRequest, listener: ReplyListener): void {
    this.#listener = listener;
    try {
      this.#dispatcher = this.#connections.take();
      // Our own deadline and idle timeout apply, in place of undici's five minutes.
      const options = {
        origin: this.#origin,
        method,
        path,
        headers,
        body,
        headersTimeout: 0,
        bodyTimeout: 0,
        idempotent: false,
      };
      this.#dispatcher.dispatch(options, this);
    } catch (thrown) {
      this.#fail(thrown);
    }
  }

  abort(): void {
    if (this.#listener) this.#fail(new Error('Aborted'));
  }

  pause(): void {
    (this.#inflater ?? this.#controller)?.pause();
  }

  resume(): void {
    if (this.#inflater) this.#inflater.resume();
    else this.#resumeSocket();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    if (!this.#listener) return controller.abort(new Error('Aborted'));
    this.#controller = controller;
    this.sent = true;
  }

  onResponseStart(
    controller: Dispatcher.DispatchController,
    status: number,
    fields: IncomingHttpHeaders,
  ): void {
    if (status < 200) return;
    const headers: Headers = (name) => firstOf(fields[name]);
    this.#controller = controller;
    this.sent = true;
    this.#inflater = inflaterFor(headers('content-encoding'))
      ?.on('data', (bytes: Buffer) => this.#listener?.onBytes(bytes))
      .on('drain', () => this.#resumeSocket())
      .on('error', (error) => this.#fail(error))
      .on('end', () => this.#end());
    this.#listener?.onHead(status, headers);
  }

  onResponseData(_controller: unknown, bytes: Buffer): void {
    this.#gatherer.push(bytes);
  }

  onResponseEnd(): void {
    this.#giveBack(true);
    this.#drain();
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.#cut = error;
    this.#giveBack(false);
    this.#drain();
  }

  #pass(bytes: Uint8Array): void {
    if (!this.#inflater) this.#listener?.onBytes(bytes);
    else if (!this.#inflater.write(bytes)) this.#controller?.pause();
  }

  #drain(): void {
    this.#gatherer.flush();
    if (this.#inflater) this.#inflater.end();
    else this.#end();
  }

  #resumeSocket(): void {
    if (this.#dispatcher) this.#controller?.resume();
  }

  #end(): void {
    // An inflater ends with its own data, which may be before the body does.
    if (this.#dispatcher) return void this.#inflater?.once('finish', () => this.#end());
    const listener = this.#listener;
    this.#listener = this.#controller = undefined;
    if (this.#cut) listener?.onError(this.#cut);
    else listener?.onEnd();
  }

  #fail(cause: unknown): void {
    const listener = this.#listener;
    this.#listener = undefined;
    this.#inflater?.destroy();
    if (this.#dispatcher) this.#controller?.abort(cause as Error);
    this.#giveBack(false);
    listener?.onError(cause);
  }

  #giveBack(reusable: boolean): void {
    const dispatcher = this.#dispatcher;
    this.#dispatcher = undefined;
    if (dispatcher) this.#connections.give(dispatcher, reusable);
  }
}
