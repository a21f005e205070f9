import type { Socket } from 'node:net';
import type { Dispatcher } from 'undici';
// undici's main entry takes several times as long to load, and installs a global dispatcher under the
// host's own `fetch`.
import buildConnector from 'undici/lib/core/connect.js';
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
  /**
   * Shared, so that a new connection can resume the TLS session of another. A connection carries one exchange at a
   * time, so HTTP/2 would only add its cost.
   */
  readonly #connector = buildConnector({ allowH2: false });
  /** Each client's latest socket, because destroying a client leaves one that is still connecting. */
  readonly #open = new Map<Dispatcher, Socket | undefined>();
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
    const client: Dispatcher = new Client(this.#origin, {
      connect: (options, connected) => void this.#open.set(client, this.#connector(options, connected)),
    });
    this.#open.set(client, undefined);
    return client;
  }

  #destroy(client: Dispatcher): void {
    const socket = this.#open.get(client);
    if (!this.#open.delete(client)) return;
    const forget = (): boolean => this.#closing.delete(closing);
    const closing: Promise<unknown> = client.destroy().then(forget, forget);
    this.#closing.add(closing);
    // Only an error makes undici stop waiting for the connection.
    socket?.destroy(new Error('Aborted'));
  }
}
