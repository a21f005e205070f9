import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, Socket, type AddressInfo } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { promisify } from 'node:util';
import { renderReply } from 'sluice-ai/testing';
import { Agent } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { failureOf, OPENAI_CHAT, PROTOCOLS, ROUTES, setUp, textOf, until } from '../support/protocols.js';

const CHAT_ROUTES = ROUTES.filter((row) => row.protocol === 'openai-chat');

test.each(PROTOCOLS)('$protocol opens no socket until called, reuses it, and closes it', async (row) => {
  const replies = [{ text: 'Hi' }, { error: { status: 429 } }, { text: 'Hi' }];
  const { provider, server } = await setUp(row, replies);
  expect(server.connections).toBe(0);

  await provider.chat('Hello');
  await failureOf(provider.chat('Hello'));
  await provider.chat('Hello');
  expect(server.connections).toBe(1);

  await provider.close();
  await until(() => server.connections === 0);
  expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code: 'closed' });
});

test('calls in turn connect once', async () => {
  const { provider, server } = await setUp(OPENAI_CHAT, () => 'Hi');
  const connect = vi.spyOn(Socket.prototype, 'connect');
  onTestFinished(() => connect.mockRestore());
  for (let turn = 0; turn < 3; turn++) await provider.chat('Hello');
  await textOf(provider.stream('Hello'));

  expect(server.requests).toHaveLength(4);
  expect(connect).toHaveBeenCalledOnce();
});

test('closing ends a socket that is still in its TLS handshake', async () => {
  const mute = createServer();
  await once(mute.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void mute.close());
  const baseUrl = `https://127.0.0.1:${(mute.address() as AddressInfo).port}/v1`;
  const { provider } = await setUp(OPENAI_CHAT, [], { baseUrl });
  const failure = failureOf(provider.chat('Hello'));
  const [socket] = (await once(mute, 'connection')) as [Socket];
  let open = true;
  socket
    .on('error', () => {})
    .on('close', () => (open = false))
    .resume();

  await provider.close();
  expect(await failure).toMatchObject({ code: 'closed', effect: 'none' });
  // Sooner than undici's own limit on connecting, which would end it too.
  await vi.waitUntil(() => !open, { interval: 2, timeout: 8000 });
});

test('our own sockets offer only HTTP/1.1 over TLS', async () => {
  const ALPNCallback = vi.fn(() => undefined);
  const secure = createTlsServer({ ALPNCallback });
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void secure.close());
  const baseUrl = `https://127.0.0.1:${(secure.address() as AddressInfo).port}/v1`;
  const { provider } = await setUp(OPENAI_CHAT, [], { baseUrl });

  expect(await failureOf(provider.chat('Hello'))).toMatchObject({ effect: 'none' });
  expect(ALPNCallback).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ protocols: ['http/1.1'] }));
});

test('a borrowed dispatcher stays open, even after an abort', async () => {
  const agent = new Agent();
  onTestFinished(() => agent.destroy());
  const script = [{ text: ['One', 'Two'], stall: { afterDeltas: 1 } }, 'Hi'];
  const { provider, another } = await setUp(OPENAI_CHAT, script, { dispatcher: agent });
  await provider.stream('Hello').next();
  await provider.close();

  expect([agent.closed, agent.destroyed]).toEqual([false, false]);
  expect(await another().chat('Hello')).toBe('Hi');
});

describe.each(CHAT_ROUTES)('over $via', (row) => {
  test('a server that is not there is a failure with no effect', async () => {
    const { provider, server } = await setUp(row);
    await server.close();

    expect(await failureOf(provider.chat('Hello'))).toMatchObject({
      code: 'connection_failed',
      effect: 'none',
      retryable: true,
      message: expect.stringContaining('ECONNREFUSED'),
    });
  });

  test.each(['stall', 'cut'])('a whole stream stands if its body then meets a %s', async (fault) => {
    const raw = renderReply(row.protocol, 'Hi');
    const { provider, server } = await setUp(row, [{ raw, [fault]: { afterDeltas: 1 } }]);

    expect(await textOf(provider.stream('Hello'))).toBe('Hi');
    expect(await server.requests[0]!.closed).not.toBe('end');
  });

  test("an error's status stands if its body is cut, or never ends", async () => {
    const error = { status: 503 };
    const { provider, server } = await setUp(row, [
      { error, cut: { afterDeltas: 1 } },
      { error, stall: { afterDeltas: 1 } },
    ]);
    expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code: 'server_error', status: 503 });

    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());
    const failure = failureOf(provider.chat('Hello'));
    const giveUp = await vi.waitUntil(() => timers.mock.calls.find(([, ms]) => ms === 5000)?.[0], {
      timeout: 20_000,
      interval: 2,
    });
    giveUp();
    expect(await failure).toMatchObject({ code: 'server_error', status: 503 });
    expect(await server.requests[1]!.closed).toBe('client');
  });
});

test('a fetch that ignores its signal keeps the slot until it answers, and its body is then dropped', async () => {
  let answer!: (response: Response) => void;
  const cancel = vi.fn();
  const { provider } = await setUp(OPENAI_CHAT, [], {
    fetch: () => new Promise((resolve) => (answer = resolve)),
  });
  const aborter = new AbortController();
  const call = provider.chat('Hello', { signal: aborter.signal });
  aborter.abort();

  expect(await failureOf(call)).toMatchObject({ code: 'cancelled', effect: 'unknown' });
  expect(provider.status().active).toBe(1);
  answer(new Response(new ReadableStream({ cancel })));
  await until(() => provider.status().active === 0);
  expect(cancel).toHaveBeenCalledOnce();
});

test('the deadline frees the slot of a fetch whose body ignores its signal', async () => {
  const pull = vi.fn();
  const body = new ReadableStream({ pull }, { highWaterMark: 0 });
  const { provider, clock } = await setUp(OPENAI_CHAT, [], {
    fetch: async () => new Response(body, { headers: { 'content-type': 'application/json' } }),
  });
  const failure = failureOf(provider.chat('Hello'));
  await until(() => pull.mock.calls.length > 0);
  clock.increment(600_000);

  expect(await failure).toMatchObject({ code: 'timeout' });
  await until(() => provider.status().active === 0);
});

test('a transport that throws is a connection error that does not quote it', async () => {
  const broken = () => {
    throw new Error('private');
  };
  const { another } = await setUp(OPENAI_CHAT);
  for (const provider of [another({ fetch: broken }), another({ dispatcher: { dispatch: broken } })]) {
    const error = await failureOf(provider.chat('Hello'));
    expect(error.code).toBe('connection_failed');
    expect(error.stack).not.toContain('private');
    expect(provider.status().active).toBe(0);
  }
});

test('importing and constructing start nothing, and an idle provider lets the process exit', async () => {
  const { server } = await setUp(OPENAI_CHAT, () => ({
    text: 'Hi',
    headers: { 'keep-alive': 'timeout=600' },
  }));
  const program = `
    import { createHook } from 'node:async_hooks';
    const started = [];
    const hook = createHook({
      init: (_, type) => /^(Timeout|TCP|TLS|GETADDR|UDP)/.test(type) && started.push(type),
    }).enable();
    const sluice = await import(${JSON.stringify(new URL('../../src/index.ts', import.meta.url))});
    const provider = sluice.withRetry(sluice.createOpenAICompatibleProvider({ baseUrl: process.argv[1], model: 'm' }));
    hook.disable();
    const globalDispatcher = Symbol.for('undici.globalDispatcher.1') in globalThis;
    let text = await provider.chat('Hello');
    for await (const piece of provider.stream('Hello')) text += piece;
    console.log(JSON.stringify({ started, globalDispatcher, text }));`;
  const flags = ['--import', 'tsx', '--input-type=module', '--eval', program, server.baseUrl];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 25_000 });

  expect(JSON.parse(stdout)).toEqual({ started: [], globalDispatcher: false, text: 'HiHi' });
});
