import type { Dispatcher } from 'undici';
import { callback, Invalid, withMethods } from '../runtime/check.js';
import { borrowed, OwnConnections } from './connections.js';
import { DispatcherWire } from './dispatcher-wire.js';
import { FetchWire, type Fetch } from './fetch-wire.js';
import type { Wire } from './wire.js';

/** How requests leave the process. What is passed here is borrowed, and never closed. */
export interface TransportOptions {
  /** An undici dispatcher of version 7 or later, such as a `ProxyAgent`. */
  readonly dispatcher?: Pick<Dispatcher, 'dispatch'> | undefined;
  /** A whole `fetch`, in place of undici. It must honour `redirect: 'manual'`. */
  readonly fetch?: Fetch | undefined;
}

export const TRANSPORT_OPTIONS = {
  dispatcher: withMethods<Dispatcher>('an undici dispatcher', 'dispatch'),
  fetch: callback<Fetch>(),
};

/** The way to one origin. It opens nothing until a wire is started. */
export interface Transport {
  wire(): Wire;
  close(): Promise<unknown>;
}

export function createTransport(origin: string, { dispatcher, fetch }: TransportOptions): Transport {
  if (fetch && dispatcher) throw new Invalid('must have a dispatcher or a fetch, not both');
  if (fetch) return { wire: () => new FetchWire(origin, fetch), close: () => Promise.resolve() };
  const connections = dispatcher ? borrowed(dispatcher as Dispatcher) : new OwnConnections(origin);
  return { wire: () => new DispatcherWire(origin, connections), close: () => connections.close() };
}
