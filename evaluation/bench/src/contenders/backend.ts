import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Child } from '../child.js';
import type { ChatApi } from '../visitors/chat.js';
import type { Served, Setup } from './contender.js';

type Route = (request: IncomingMessage, response: ServerResponse) => Promise<unknown>;

/** Serves a chat route from this process, to a client in another. */
export async function serveChat({ workload, own }: Setup, route: Route): Promise<Served> {
  // Sockets must stay open while the other contenders take their turns.
  const server = createServer(
    { keepAliveTimeout: 600_000 },
    (request, response) => void route(request, response),
  );
  await once(own(server).listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/chat`;
  const client = new Child<ChatApi>(new URL('../visitors/chat.js', import.meta.url));
  own({ close: () => client.stop() });
  return { round: (timesPerLane) => client.ask('round', url, workload, timesPerLane) };
}

/** Serves a web route, by the least adapter that a framework on Node could have. */
export function serveWebChat(setup: Setup, route: (request: Request) => Promise<Response>): Promise<Served> {
  return serveChat(setup, async (request, response) => {
    const init = {
      method: 'POST',
      headers: request.headers as Record<string, string>,
      body: await buffer(request),
    };
    const { status, headers, body } = await route(new Request(`http://127.0.0.1${request.url}`, init));
    response.writeHead(status, Object.fromEntries(headers));
    for await (const chunk of body!) response.write(chunk);
    response.end();
  });
}
