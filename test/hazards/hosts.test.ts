import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';
import { Agent, ProxyAgent, fetch as undiciFetch } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { API_KEY, failureOf, PROTOCOLS, setUp, textOf, type Options } from '../support/protocols.js';

/** An agent for a loopback proxy that leads only to `baseUrl`, and the targets that it was asked for. */
async function proxyTo(baseUrl: string) {
  const target = { host: '127.0.0.1', port: Number(new URL(baseUrl).port) };
  const asked: string[] = [];
  const proxy = createServer((request, response) => {
    const { host, pathname, search } = new URL(request.url!);
    asked.push(host);
    const options = {
      ...target,
      path: pathname + search,
      method: 'POST',
      headers: request.headers,
      agent: false,
    };
    request.pipe(
      forward(options, (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.headers))),
    );
  }).on('connect', (request, socket) => {
    asked.push(request.url!);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(target), socket, () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const agent = new ProxyAgent(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  onTestFinished(async () => {
    await agent.destroy();
    proxy.close();
  });
  return { agent, asked };
}

describe.each(PROTOCOLS)('$protocol', (row) => {
  test.each(['dispatcher', 'fetch'])('a host behind a proxy can pass a %s', async (way) => {
    const { server, another } = await setUp(row, () => ({ text: ['One', 'Two'] }));
    const { agent, asked } = await proxyTo(server.baseUrl);
    const proxied = (url: string, init: object) => undiciFetch(url, { ...init, dispatcher: agent });
    const provider = another(way === 'fetch' ? { fetch: proxied } : { dispatcher: agent });

    expect(await provider.chat('Hello')).toBe('OneTwo');
    expect(await textOf(provider.stream('Hello'))).toBe('OneTwo');
    expect(new Set(asked)).toEqual(new Set([new URL(server.baseUrl).host]));
  });

  test.each(['dispatcher', 'fetch'])(
    "a queued call's %s and observer run in its own caller's context",
    async (way) => {
      const tenant = new AsyncLocalStorage<string>();
      const sent: unknown[] = [];
      const observed: unknown[] = [];
      const agent = new Agent({ connections: 1 });
      onTestFinished(() => agent.destroy());
      const transport: Partial<Options> =
        way === 'fetch'
          ? { fetch: (...args) => (sent.push(tenant.getStore()), fetch(...args)) }
          : {
              dispatcher: { dispatch: (...args) => (sent.push(tenant.getStore()), agent.dispatch(...args)) },
            };
      const { provider } = await setUp(row, [{ error: {} }, { error: {} }, { cut: 'before-headers' }], {
        ...transport,
        maxConcurrent: 1,
        onProviderError: () => observed.push(tenant.getStore()),
      });

      await Promise.all([
        failureOf(tenant.run('a', () => provider.chat('Hello'))),
        failureOf(tenant.run('b', () => provider.stream('Hello'))),
        failureOf(tenant.run('c', () => provider.chat('Hello'))),
      ]);
      expect(sent).toEqual(['a', 'b', 'c']);
      expect(observed).toEqual(['a', 'b', 'c']);
    },
  );

  test('a key is trimmed, and travels in its one header', async () => {
    const { provider, server } = await setUp(row, ['Hi'], { apiKey: ` ${API_KEY}\r\n` });
    await provider.chat('Hello');
    const { headers, path, body } = server.requests[0]!;

    expect(Object.entries(headers).filter(([, value]) => value!.includes(API_KEY))).toEqual([row.credential]);
    expect(path + JSON.stringify(body)).not.toContain(API_KEY);
  });

  test.each([undefined, 'undefined', '', '\n'])('the key %j is refused by name', async (apiKey) => {
    const { another } = await setUp(row);
    expect(() => another({ apiKey })).toThrow(/options\.apiKey is not set/);
  });

  test('a base URL with a trailing slash makes the same request', async () => {
    const { provider, another, server } = await setUp(row, ['Hi', 'Hi']);
    await provider.chat('Hello');
    await another({ baseUrl: `${server.baseUrl}/` }).chat('Hello');
    const [plain, slashed] = server.requests.map(({ path, headers, body }) => ({ path, headers, body }));

    expect(slashed).toEqual(plain);
  });
});
