import { ignore } from '../../runtime/isolate.js';
import type { Principal } from '../../runtime/principal.js';
import { handshake } from './handshake.js';
import type { HeaderMap, Server } from './server.js';
import { McpSession } from './session.js';
import { throwIfStopped, until } from './stop.js';

interface Entry {
  readonly key: string;
  readonly session: McpSession;
  readonly ready: Promise<void>;
  /** The handshake's own, so that it outlives any one caller. */
  readonly aborter: AbortController;
  open: boolean;
  users: number;
  usedAt: number;
}

/** One call's hold on a session. */
export interface SessionLease {
  readonly session: McpSession;
  /** A session that is not `reusable` is ended once its other calls are over. */
  release(reusable: boolean): void;
}

/** Sessions by principal and credentials, least recently used first. It runs no timer. */
export class SessionCache {
  readonly #server: Server;
  readonly #maxSessions: number;
  readonly #idleMs: number;
  readonly #entries = new Map<string, Entry>();
  readonly #ending = new Set<Promise<unknown>>();

  constructor(server: Server, maxSessions: number, idleMs: number) {
    this.#server = server;
    this.#maxSessions = maxSessions;
    this.#idleMs = idleMs;
  }

  async lease(
    { tenant, subject }: Principal,
    credentials: HeaderMap,
    signal: AbortSignal,
  ): Promise<SessionLease> {
    throwIfStopped(signal);
    const entry = this.#take(JSON.stringify([tenant, subject, credentials]), credentials);
    const release = (reusable: boolean): void => {
      entry.usedAt = performance.now();
      if (!reusable) this.#forget(entry);
      if (--entry.users === 0 && !(entry.open && this.#holds(entry))) this.#retire(entry);
    };
    try {
      await until(entry.ready, signal);
    } catch (failure) {
      release(signal.aborted);
      throw failure;
    }
    return { session: entry.session, release };
  }

  /** Ends every session. All leases must have been released. */
  async close(): Promise<void> {
    for (const entry of this.#entries.values()) this.#retire(entry);
    await Promise.all(this.#ending);
  }

  #take(key: string, credentials: HeaderMap): Entry {
    const known = this.#entries.get(key);
    // A call that meets an expired session cannot be sent again, so one that may have expired is not used.
    if (known?.users === 0 && performance.now() - known.usedAt >= this.#idleMs) this.#retire(known);
    const entry = this.#entries.get(key) ?? this.#open(key, credentials);
    entry.users++;
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    if (this.#entries.size > this.#maxSessions) this.#retire(this.#entries.values().next().value!);
    return entry;
  }

  #open(key: string, credentials: HeaderMap): Entry {
    const session = new McpSession(this.#server, credentials);
    const aborter = new AbortController();
    const ready = handshake(session, this.#server, aborter.signal).then(() => void (entry.open = true));
    const entry: Entry = { key, session, ready, aborter, open: false, users: 0, usedAt: 0 };
    return entry;
  }

  #holds(entry: Entry): boolean {
    return this.#entries.get(entry.key) === entry;
  }

  #forget(entry: Entry): void {
    if (this.#holds(entry)) this.#entries.delete(entry.key);
  }

  /** Ends a session now, or leaves that to its last user. */
  #retire(entry: Entry): void {
    this.#forget(entry);
    if (entry.users > 0) return;
    entry.aborter.abort();
    const ending: Promise<unknown> = entry.ready
      .catch(ignore)
      .then(() => entry.session.end())
      .then(() => this.#ending.delete(ending));
    this.#ending.add(ending);
  }
}
