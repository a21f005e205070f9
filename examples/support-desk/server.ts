// A multi-tenant support desk: `npm run demo`. README.md, beside this file, says what to try.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { AiError, type AiErrorCode } from 'sluice-ai';
import type { Principal } from 'sluice-ai/tools';
import type { About } from './api.js';
import { db } from './database.js';
import { inspector, modelName, registry } from './desk.js';
import { routes } from './routes.js';
import { TENANTS } from './shop.js';

/** A stand-in for sign-in, which believes a header and makes everyone an operator. Check a real session here. */
function signIn({ headers }: IncomingMessage): Principal {
  const tenant = String(headers['x-demo-tenant']);
  if (!TENANTS.has(tenant)) throw new AiError('unauthenticated', 'Choose a tenant.');
  return { tenant, subject: 'demo-user' };
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const inspectorUrl = await inspector.listen();
const bundle = await build({
  entryPoints: [here('page/main.tsx')],
  bundle: true,
  minify: true,
  write: false,
});
const about: About = { modelName, tenants: [...TENANTS].map(([id, { name }]) => ({ id, name })) };
const files = new Map([
  ['/', { type: 'text/html', body: await readFile(here('page/index.html'), 'utf8') }],
  ['/style.css', { type: 'text/css', body: await readFile(here('page/style.css'), 'utf8') }],
  ['/main.js', { type: 'text/javascript', body: bundle.outputFiles[0]!.text }],
  ['/about.json', { type: 'application/json', body: JSON.stringify(about) }],
]);

const STATUSES: Partial<Record<AiErrorCode, number>> = {
  invalid_request: 400,
  unsupported: 400,
  unauthenticated: 401,
  not_found: 404,
  conflict: 409,
  request_too_large: 413,
};

async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const send = (status: number, type: string, body: string): unknown =>
    response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
  try {
    // With no real sign-in, a page of another site must not reach this one through a name of its own.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? ''))
      return send(403, 'text/plain', 'The desk answers on loopback only.');
    const { pathname, searchParams } = new URL(request.url!, 'http://localhost');
    if (pathname === '/inspector') return response.writeHead(302, { location: inspectorUrl }).end();
    const file = files.get(pathname);
    if (file) return send(200, file.type, file.body);
    const route = routes.get(`${request.method} ${pathname}`);
    if (!route) throw new AiError('not_found', 'There is no such page.');
    const value = await route({ user: signIn(request), id: searchParams.get('id') ?? '', request, response });
    return value && send(200, 'application/json', JSON.stringify(value));
  } catch (error) {
    const status = error instanceof AiError && STATUSES[error.code];
    if (status) return send(status, 'text/plain', error.message);
    console.error(error);
    return send(500, 'text/plain', 'Something went wrong.');
  }
}

const serving = new Set<Promise<unknown>>();
const server = createServer((request, response) => {
  const served = serve(request, response).finally(() => serving.delete(served));
  serving.add(served);
});
await once(server.listen(Number(process.env.PORT || 3000), '127.0.0.1'), 'listening');
const stopped = new Promise((stop) => process.on('SIGTERM', stop).on('SIGINT', stop));

console.log(`Model:     ${modelName}. AI_BASE_URL, AI_API_KEY and AI_MODEL choose one.
Database:  ${db.name}
Sign-in:   a stand-in. Anyone on this machine can be any tenant.
Inspector: ${inspectorUrl}
Desk:      http://127.0.0.1:${(server.address() as AddressInfo).port}/`);

await stopped;
server.close();
const drained = registry.close({ graceMs: 10_000 });
console.log('Draining: answers in progress end, or are suspended for the next start.');
await drained;
// Each request stores its chat before the database goes. A client that has stalled is cut off.
setTimeout(() => server.closeAllConnections(), 2000).unref();
await Promise.all(serving);
server.closeAllConnections();
await inspector.close();
await db.close();
console.log('Drained.');
