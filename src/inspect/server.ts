import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { AiError, withThrown } from '../runtime/errors.js';
import { FILTERS } from './compose-frame.js';
import { buildDocument } from './document.js';
import { feed } from './feed.js';
import type { Filter } from './frame.js';
import type { Recorder } from './recorder.js';

/** A server that is listening. */
export interface PageServer {
  readonly url: string;
  close(): Promise<void>;
}

/** Any port passes, for the sake of a forwarded one. It is the name that DNS rebinding cannot fake. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

const isLocal = ({ headers: { host = '', origin } }: IncomingMessage): boolean =>
  LOOPBACK_HOST.test(host) && (origin === undefined || origin === `http://${host}`);

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(reason);
}

/** Serves the page and its frames on loopback, to those who have the token. */
export async function servePage(recorder: Recorder, port: number): Promise<PageServer> {
  const token = randomBytes(24).toString('base64url');
  const { html, policy } = buildDocument();
  const headers = new Map([
    ['content-security-policy', policy],
    ['cache-control', 'no-store'],
    ['referrer-policy', 'no-referrer'],
    ['x-content-type-options', 'nosniff'],
    ['cross-origin-resource-policy', 'same-origin'],
  ]);

  const server = createServer((request, response) => {
    const [path, search] = request.url!.split('?');
    const params = new URLSearchParams(search);
    response.setHeaders(headers);
    if (!isLocal(request))
      return refuse(response, 403, 'The inspector answers only its own page, on loopback.');
    if (!timingSafeEqual(digest(params.get('token') ?? ''), digest(token)))
      return refuse(response, 401, 'Open the whole URL that listen() gave, with its token.');
    if (request.method !== 'GET') return refuse(response, 405, 'The inspector is read-only.');
    if (path === '/') return void response.setHeader('content-type', 'text/html; charset=utf-8').end(html);
    if (path !== '/frames') return refuse(response, 404, 'There is no such page.');

    const filter = params.get('filter') ?? 'all';
    if (!Object.hasOwn(FILTERS, filter)) return refuse(response, 400, 'There is no such filter.');
    const selected = Number(params.get('selected')) || undefined;
    feed(recorder, { filter: filter as Filter, selected }, response);
  });

  server.on('connection', (socket) => socket.unref());
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((thrown: NodeJS.ErrnoException) => {
    const message = `The inspector cannot listen on port ${port} (${thrown.code}). Choose another, or leave it out.`;
    throw withThrown(new AiError('invalid_options', message), thrown);
  });
  server.unref();

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.ref().close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
