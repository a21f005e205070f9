import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Json } from '../../runtime/json.js';
import type { Outside } from './outside.js';

/** What a call to the fake service may carry. */
export interface ServiceCallOptions {
  /** Without one, the call cannot be broken off, as with most database drivers. */
  readonly signal?: AbortSignal | undefined;
  /** Writes of one name under one key count as one effect. */
  readonly idempotencyKey?: string | undefined;
}

/** Stands in for whatever a tool calls: a database, a payment service, a mailer. */
export interface FakeService {
  /** On loopback. A GET or HEAD is a read and all else a write, named by its path. It heeds `Idempotency-Key`. */
  readonly url: string;
  /** A call that changes nothing. */
  read(name: string, options?: ServiceCallOptions): Promise<Json>;
  /** A call with an effect, which may have happened from the moment that it is made. */
  write(name: string, options?: ServiceCallOptions): Promise<Json>;
}

export async function openService(
  outside: Outside,
  answers: Readonly<Record<string, unknown>>,
): Promise<FakeService & { close(): Promise<void> }> {
  async function serve(
    kind: 'read' | 'write',
    name: string,
    options: ServiceCallOptions = {},
  ): Promise<Json> {
    const { signal, idempotencyKey } = options;
    signal?.throwIfAborted();
    const call = outside.receive(kind, name, idempotencyKey);
    const drop = (): void => call.end('dropped');
    signal?.addEventListener('abort', drop);
    await call.ended();
    signal?.removeEventListener('abort', drop);
    if (call.state === 'dropped') throw signal!.reason;
    if (call.state === 'broken') throw new Error('The connection to the service broke.');
    return Object.hasOwn(answers, name) ? (answers[name] as Json) : {};
  }

  const server = createServer((request, response) => {
    const left = new AbortController();
    response.on('close', () => left.abort());
    request.resume();
    const kind = request.method === 'GET' || request.method === 'HEAD' ? 'read' : 'write';
    const idempotencyKey = request.headers['idempotency-key'] as string | undefined;
    serve(kind, request.url!.split('?')[0]!, { signal: left.signal, idempotencyKey }).then(
      (answer) => response.setHeader('content-type', 'application/json').end(JSON.stringify(answer)),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    read: (name, options) => serve('read', name, options),
    write: (name, options) => serve('write', name, options),
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
