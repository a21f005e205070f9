import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Certificate } from '../certificate.js';
import { serve } from '../child.js';
import { mcpPath } from '../work/mcp.js';
import type { Protocol, Workload } from '../workload.js';
import { answerMcp, createListing } from './mcp.js';
import { createRequestCheck, type RequestCheck } from './request-check.js';
import { Script } from './script.js';

/** What the server has seen since it was last told what to expect. */
export interface Traffic {
  requests: number;
  connections: number;
}

interface Scene {
  readonly script: Script;
  readonly check: RequestCheck;
  readonly listing: () => string;
}

const scenes = new Map<string, Scene>();
let scene: Scene;
let traffic: Traffic = { requests: 0, connections: 0 };

// Sockets must stay open while the other contenders take their turns.
const settings = { keepAliveTimeout: 600_000 };
const servers: Server[] = [];

function handle(request: IncomingMessage, response: ServerResponse): void {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.on('end', () => {
    traffic.requests += 1;
    try {
      const body = Buffer.concat(chunks);
      if (request.url === mcpPath) answerMcp(request, body, response, () => scene.listing());
      else scene.script.respond(response, scene.check(request, body));
    } catch (error) {
      console.error(`The server refused a request: ${String(error)}`);
      response.writeHead(400).end();
    }
  });
}

const api = {
  /** Returns the origin. */
  async listen(tls?: Certificate): Promise<string> {
    const server = tls
      ? createTlsServer({ ...settings, key: readFileSync(tls.keyFile), cert: readFileSync(tls.certFile) })
      : createServer(settings);
    servers.push(server.on('request', handle).on('connection', () => (traffic.connections += 1)));
    await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 8192 }), 'listening');
    return `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  },
  expect(protocol: Protocol, workload: Workload): void {
    const key = JSON.stringify([protocol, workload]);
    scene = scenes.get(key) ?? {
      script: new Script(protocol, workload),
      check: createRequestCheck(protocol, workload),
      listing: createListing(workload),
    };
    scenes.set(key, scene);
    traffic = { requests: 0, connections: 0 };
  },
  traffic: (): Traffic => traffic,
  release: (): void => scene.script.release(),
  closeConnections: (): void => servers.forEach((server) => server.closeAllConnections()),
};

export type ServerApi = typeof api;
serve(api);
