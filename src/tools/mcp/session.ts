import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_DELAY_MS } from '../../runtime/clock.js';
import { ignore } from '../../runtime/isolate.js';
import type { JsonObject } from '../../runtime/json.js';
import type { HttpRequest } from '../../transport/wire.js';
import { exchange, type ExchangeEnd } from './exchange.js';
import { STATELESS } from './options.js';
import { Reply } from './reply.js';
import type { HeaderMap, Server } from './server.js';
import { scoped } from './stop.js';
import { failureOf, resultOf } from './verdict.js';

/** The version is that of this client's behaviour, not of the package. */
export const CLIENT_INFO = { name: 'sluice-ai', version: '1' };

const META = {
  'io.modelcontextprotocol/protocolVersion': STATELESS,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
};

/** How long a cancellation or a DELETE may take. Neither changes an outcome. */
const FAREWELL_MS = 2000;
const DEFAULT_RETRY_MS = 1000;
/** Resumptions in a row that bring no frame. */
const MAX_FRUITLESS_RESUMES = 3;

const fitsHeader = (id: string | undefined): id is string => id !== undefined && /^[ -~]{1,4096}$/.test(id);

/** A conversation with one server under one set of credentials. No method sends a message twice. */
export class McpSession {
  /** Unset while `initialize` is under way. */
  version: string | undefined;
  readonly #server: Server;
  readonly #credentials: HeaderMap;
  #id: string | undefined;
  #lastRequestId = 0;

  constructor(server: Server, credentials: HeaderMap) {
    this.#server = server;
    this.#credentials = credentials;
  }

  /** `routing` holds the headers that only the stateless revision has. */
  async request(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
    routing?: HeaderMap,
  ): Promise<{ result: JsonObject; bytes: number }> {
    const id = ++this.#lastRequestId;
    const stateless = this.version === STATELESS;
    const opening = this.version === undefined;
    const message = { id, method, params: stateless ? { ...params, _meta: META } : params };
    const headers = stateless ? { 'mcp-method': method, ...routing } : {};
    const adoptId = (): void => {
      if (opening && fitsHeader(reply.sessionId)) this.#id = reply.sessionId;
    };

    // One at a time, so that a server cannot make us open a socket for each frame.
    let answers: Promise<unknown> = Promise.resolve();
    let whileOpen: AbortSignal;
    const reply = new Reply(this.#server.limits, id, (request) => {
      adoptId();
      if (!stateless) answers = answers.then(() => this.#post(answerTo(request), whileOpen));
    });
    const ending = await scoped([signal], undefined, async (inner) => {
      whileOpen = inner;
      const first = await this.#post(message, inner, reply, headers);
      adoptId();
      return stateless || !reply.ok ? first : this.#resume(reply, first, inner);
    });
    await answers;

    if (reply.ok && reply.response) return { result: resultOf(reply), bytes: reply.bytes };
    const failure = failureOf(reply, ending, signal);
    // Before the stateless revision, a closed stream is no cancellation.
    if (!stateless && !opening && failure.effect === 'unknown' && (signal.aborted || ending.fault)) {
      const cancel = { method: 'notifications/cancelled', params: { requestId: id } };
      await scoped([], FAREWELL_MS, (farewell) => this.#post(cancel, farewell));
    }
    throw failure;
  }

  async notify(method: string, signal: AbortSignal): Promise<void> {
    const reply = new Reply(this.#server.limits);
    const ending = await this.#post({ method }, signal, reply);
    if (!reply.ok) throw failureOf(reply, ending, signal);
  }

  /** Tells the server to forget the session, if it issued one. It never rejects. */
  async end(): Promise<void> {
    if (this.#id === undefined) return;
    await scoped([], FAREWELL_MS, (signal) => this.#send('DELETE', {}, null, signal));
  }

  /** Picks up a broken stream by GET, which replays frames and runs nothing. */
  async #resume(reply: Reply, first: ExchangeEnd, signal: AbortSignal): Promise<ExchangeEnd> {
    const { status } = reply;
    let ending = first;
    for (let fruitless = 0; fruitless < MAX_FRUITLESS_RESUMES;) {
      const { lastEventId, retryMs = DEFAULT_RETRY_MS, frames } = reply;
      if (reply.response || ending.fault || signal.aborted || !fitsHeader(lastEventId)) break;
      await sleep(Math.min(retryMs, MAX_DELAY_MS), undefined, { signal }).catch(ignore);
      const headers = { accept: 'text/event-stream', 'last-event-id': lastEventId };
      ending = await this.#send('GET', headers, null, signal, reply);
      if (!reply.ok) {
        // That the GET was turned away says nothing of the POST.
        Object.assign(reply, { status, response: undefined });
        return first;
      }
      fruitless = reply.frames > frames ? 0 : fruitless + 1;
    }
    return { ...ending, sent: true };
  }

  #post(message: JsonObject, signal: AbortSignal, reply?: Reply, extra?: HeaderMap): Promise<ExchangeEnd> {
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...extra,
    };
    return this.#send('POST', headers, JSON.stringify({ jsonrpc: '2.0', ...message }), signal, reply);
  }

  #send(
    method: HttpRequest['method'],
    extra: HeaderMap,
    body: string | null,
    signal: AbortSignal,
    reply = new Reply(this.#server.limits),
  ): Promise<ExchangeEnd> {
    const { transport, path } = this.#server;
    const headers = {
      ...this.#credentials,
      ...(this.version && { 'mcp-protocol-version': this.version }),
      ...(this.#id && { 'mcp-session-id': this.#id }),
      ...extra,
    };
    return exchange(transport, { method, path, headers, body }, reply, signal);
  }
}

/** We declare no capability, so a server may ask for nothing but a sign of life. */
const answerTo = ({ id, method }: JsonObject): JsonObject =>
  method === 'ping'
    ? { id: id!, result: {} }
    : { id: id!, error: { code: -32601, message: 'Method not found' } };
