import type { Dispatcher } from 'undici';
// undici's main entry takes several times as long to load, and installs a global dispatcher under the
// host's own `fetch`.
import Client from 'undici/lib/dispatcher/client.js';

/** Lends out a dispatcher for one exchange at a time. */
export interface Connections {
  take(): Dispatcher;
  /** `reusable` is false if the exchange was cut short. */
  give(dispatcher: Dispatcher, reusable: boolean): void;
  close(): Promise<unknown>;
}

/** The host's dispatcher, which is never closed. */
export const borrowed = (dispatcher: Dispatcher): Connections => ({
  take: () => dispatcher,
  give() {},
  close: () => Promise.resolve(),
});

/**
 * Kept-alive connections to one origin. undici's own pool searches its clients for each request, which
 * costs more the more are in flight; a stack does not, and reuses the socket least likely to have closed.
 */
export class OwnConnections implements Connections {
  readonly #origin: string;
  readonly #idle: Dispatcher[] = [];
  /** Destroying a client leaves a socket that is still connecting, so each has a signal too. */
  readonly #open = new Map<Dispatcher, AbortController>();
  readonly #closing = new Set<Promise<unknown>>();

  constructor(origin: string) {
    this.#origin = origin;
  }

  take(): Dispatcher {
    return this.#idle.pop() ?? this.#connect();
  }

  give(client: Dispatcher, reusable: boolean): void {
    if (reusable) this.#idle.push(client);
    else this.#destroy(client);
  }

  close(): Promise<unknown> {
    for (const client of this.#open.keys()) this.#destroy(client);
    return Promise.all(this.#closing);
  }

  #connect(): Dispatcher {
    const connecting = new AbortController();
    const client = new Client(this.#origin, { connect: { signal: connecting.signal } });
    this.#open.set(client, connecting);
    return client;
  }

  #destroy(client: Dispatcher): void {
    const connecting = this.#open.get(client);
    if (!connecting) return;
    this.#open.delete(client);
    const forget = (): boolean => this.#closing.delete(closing);
    const closing: Promise<unknown> = client.destroy().then(forget, forget);
    this.#closing.add(closing);
    connecting.abort();
  }
}
