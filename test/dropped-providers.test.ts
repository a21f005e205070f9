import { once } from 'node:events';
import { createServer } from 'node:http';
import { createOpenAICompatibleProvider, createRegistry } from 'sluice-ai';
import { expect, onTestFinished, test } from 'vitest';
import { coreOf } from '../src/calls/provider.js';
import { survivorsOf } from './support/garbage.js';
import { until } from './support/protocols.js';

/** Makes a provider for each of ten calls under one registry, and drops it unclosed. */
async function dropProviders(options = {}) {
  const sockets = new Set();
  const server = createServer({ keepAliveTimeout: 600_000 }, (_request, response) => {
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ message: { content: 'Hello' }, finish_reason: 'stop' }] }));
  });
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const registry = createRegistry();
  onTestFinished(() => registry.close().then(() => server.close().closeAllConnections()));

  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  async function useOne() {
    const onProviderError = () => provider.status();
    const provider = createOpenAICompatibleProvider({
      baseUrl,
      model: 'm',
      registry,
      onProviderError,
      ...options,
    });
    await provider.chat('Hi');
    return new WeakRef(coreOf(provider, 'test').owner);
  }
  const owners = await Promise.all(Array.from({ length: 10 }, useOne));
  return { registry, sockets, owners };
}

// XState's own caches may still refer to the latest.
test('providers that are dropped do not pile up in their registry, nor do their sockets', async () => {
  const { sockets, owners } = await dropProviders();

  expect(await survivorsOf(owners, 1)).toBeLessThanOrEqual(1);
  await until(() => sockets.size <= 1);
});

test('nor do those that borrow a fetch', async () => {
  const { owners } = await dropProviders({ fetch });

  expect(await survivorsOf(owners, 1)).toBeLessThanOrEqual(1);
});

test('closing the registry closes the sockets of dropped providers', async () => {
  const { registry, sockets } = await dropProviders();
  expect(sockets.size).toBeGreaterThan(0);
  await registry.close();

  await until(() => sockets.size === 0);
});
