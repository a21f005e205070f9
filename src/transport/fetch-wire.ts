import { Gate } from '../runtime/gate.js';
import { ignore } from '../runtime/isolate.js';
import { causeCode, type HttpRequest, type ReplyListener, type Wire } from './wire.js';

/** The part of `fetch` that Sluice uses. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** `fetch` does not say whether it sent anything, but these failures come before a connection. */
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

/** An exchange through the host's `fetch`, which decompresses for itself. */
export class FetchWire implements Wire {
  sent = false;
  readonly #origin: string;
  readonly #fetch: Fetch;
  readonly #aborter = new AbortController();
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #cancelled: Promise<void> | undefined;
  readonly #gate = new Gate();

  constructor(origin: string, fetch: Fetch) {
    this.#origin = origin;
    this.#fetch = fetch;
  }

  start(request: HttpRequest, listener: ReplyListener): void {
    this.sent = true;
    this.#exchange(request, listener).then(
      () => listener.onEnd(),
      async (cause: unknown) => {
        if (!this.#reader && NEVER_CONNECTED.test(causeCode(cause) ?? '')) this.sent = false;
        await this.#cancelBody();
        listener.onError(cause);
      },
    );
  }

  abort(): void {
    this.#aborter.abort();
    // For a `fetch` that ignores its signal.
    void this.#cancelBody();
    this.resume();
  }

  pause(): void {
    this.#gate.shut();
  }

  resume(): void {
    this.#gate.open();
  }

  async #exchange({ method, path, headers, body }: HttpRequest, listener: ReplyListener): Promise<void> {
    const { signal } = this.#aborter;
    // Called with no receiver, as some implementations require.
    const fetch = this.#fetch;
    const response = await fetch(this.#origin + path, { method, headers, body, signal, redirect: 'manual' });
    const reader = (this.#reader = response.body?.getReader());
    signal.throwIfAborted();
    const redirected = response.redirected || response.type === 'opaqueredirect';
    listener.onHead(redirected ? 302 : response.status, (name) => response.headers.get(name) ?? undefined);
    for (;;) {
      if (this.#gate.reopened) await this.#gate.reopened;
      const chunk = await reader?.read();
      signal.throwIfAborted();
      if (!chunk || chunk.done) return;
      // The listener may keep the bytes, and the host may fill the same buffer again.
      listener.onBytes(Buffer.from(chunk.value));
    }
  }

  #cancelBody(): Promise<void> | undefined {
    return (this.#cancelled ??= this.#reader?.cancel().catch(ignore));
  }
}
