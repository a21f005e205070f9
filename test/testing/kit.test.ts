import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import {
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  defineProvider,
  withCircuitBreaker,
  withConcurrencyLimit,
  withFallback,
  withRetry,
} from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { checkBackend, checkProvider, checkTool } from 'sluice-ai/testing';
import { createToolExecutor, defineTool, ToolRefusal } from 'sluice-ai/tools';
import { describe, expect, test } from 'vitest';

/** A fault that shows as something not happening is reported when patience runs out. */
const BRIEFLY = { patienceMs: 300 };
const ALICE = { tenant: 'shop', subject: 'alice' };

const sending = (send) => (world) =>
  defineProvider({
    name: 'own',
    registry: world.registry,
    send: (_request, { signal }) => send(world, signal),
  });

async function post({ vendor }, signal) {
  const response = await fetch(`${vendor.baseUrl}/chat/completions`, { method: 'POST', body: '{}', signal });
  return (await response.json()).choices[0].message.content;
}
const relay = ({ vendor }, signal) => vendor.stream({ signal });
const builtIn = ({ registry, vendor }, create = createOpenAICompatibleProvider) =>
  create({ registry, baseUrl: vendor.baseUrl, model: 'small', apiKey: 'test' });

describe('checkProvider', () => {
  test.each([
    ['a send over fetch', sending(post), 12],
    ['a send that streams', sending(relay), 17],
    [
      'a provider under policies',
      (world) =>
        withRetry(withCircuitBreaker(withConcurrencyLimit(sending(relay)(world), { maxConcurrent: 2 }))),
      17,
    ],
    ['a fallback', (world) => withFallback([sending(relay)(world), builtIn(world)]), 17],
    ['Responses', (world) => builtIn(world, createOpenAIResponsesProvider), 17],
    [
      'Anthropic',
      (world) =>
        builtIn(world, (options) => createAnthropicProvider({ ...options, apiVersion: '2023-06-01' })),
      17,
    ],
    ['Gemini', (world) => builtIn(world, createGeminiProvider), 17],
  ])('passes %s', async (_name, factory, count) => {
    expect((await checkProvider(factory)).paths).toHaveLength(count);
  });

  test('tells the path on which a provider ignores its signal', async () => {
    await expect(
      checkProvider(
        sending((world) => post(world)),
        BRIEFLY,
      ),
    ).rejects.toThrow(
      'It starts queued, then it waits for model request 1 (active), then the caller aborts (uncertain). ' +
        'Expected model request 1 to be broken off, but it is still open at the vendor.',
    );
  });

  test.each([
    [
      'retries after an abort',
      (world, signal) => post(world, signal).catch(() => post(world)),
      /the caller aborts.*the vendor got 2 for 1/,
    ],
    [
      'retries by itself',
      (world, signal) => post(world, signal).catch(() => post(world, signal)),
      /the connection breaks.*the vendor got 2 for 1/,
    ],
    [
      'hides a failure',
      (world, signal) => post(world, signal).catch(() => ''),
      /the connection breaks.*reported as a complete reply/,
    ],
    [
      'never ends after an abort',
      (world, signal) => new Promise((resolve) => void post(world, signal).then(resolve, () => {})),
      /the caller aborts.*free its slot, but it is still cancelling/,
    ],
  ])('catches a send that %s', async (_name, send, words) => {
    await expect(checkProvider(sending(send), BRIEFLY)).rejects.toThrow(words);
  });
});

const refund = (handler, rest) => (world) =>
  defineTool({
    name: 'refund',
    description: 'Refunds an order.',
    schema: { type: 'object' },
    sideEffect: true,
    authorize: ({ signal }) => world.service.read('role', { signal }).then(() => true),
    handler: (context) => handler(world.service, context),
    ...rest,
  });

async function careful(service, { signal }) {
  await service.read('order');
  signal.throwIfAborted();
  return service.write('refund');
}
const pay = (service, { signal }) => service.write('refund', { signal });
async function overHttp({ url }, { signal, idempotencyKey }) {
  const order = await (await fetch(`${url}/order?id=1`, { signal })).json();
  if (!order.paid) throw new ToolRefusal('It was never paid.');
  const send = () =>
    fetch(`${url}/refund`, { method: 'POST', headers: { 'idempotency-key': idempotencyKey }, signal });
  return (await send().catch(send)).json();
}

describe('checkTool', () => {
  test.each([
    ['checks its signal between calls that take none', careful, 16],
    ['passes its signal on', pay, 11],
    ['retries over HTTP under one idempotency key', overHttp, 16],
    [
      'makes two calls at once',
      (service, context) => Promise.all([service.read('a', context), pay(service, context)]),
      16,
    ],
  ])('passes a handler that %s', async (_name, handler, count) => {
    const { paths } = await checkTool(refund(handler), { answers: { '/order': { paid: true } } });

    expect(paths).toHaveLength(count);
    expect(paths).toContain(
      'It starts queued, then it waits for the read "role" (authorizing), then the deadline passes (cancelling), then the service answers late (settled)',
    );
  });

  test.each([
    [
      'goes on to its effect after an abort',
      (service) => service.read('order').then(() => service.write('refund')),
      /the read "order" \(active\), then the caller aborts.*no effect to begin after the abort, but the write "refund" was made/,
    ],
    [
      'swallows an abort',
      (service, context) =>
        pay(service, context).catch((error) => (context.signal.aborted ? 'done' : Promise.reject(error))),
      /the caller aborts.*Expected the handler to throw.*returned a result/,
    ],
    [
      'swallows an abort over HTTP',
      ({ url }, { signal }) =>
        fetch(url, { method: 'POST', signal }).then(
          () => 1,
          (error) => (signal.aborted ? 0 : Promise.reject(error)),
        ),
      /the caller aborts.*returned a result/,
    ],
    [
      'denies an effect that it may have had',
      (service) => service.write('refund').catch(() => Promise.reject(new ToolRefusal('No.'))),
      /the connection breaks.*said that it had no effect/,
    ],
    [
      'retries with no key',
      (service, context) => pay(service, context).catch(() => pay(service, context)),
      /the connection breaks.*it was made again/,
    ],
  ])('catches a handler that %s', async (_name, handler, words) => {
    await expect(checkTool(refund(handler))).rejects.toThrow(words);
  });

  test('catches a tool that writes and declares no side effect', async () => {
    await expect(checkTool(refund(careful, { sideEffect: false }))).rejects.toThrow('declare sideEffect');
  });
});

const asking = (use) => (world) => {
  const provider = builtIn(world);
  return (signal) => use(provider, signal);
};

const refunding = (again) => async (world) => {
  const executor = createToolExecutor({
    registry: world.registry,
    authenticate: () => ALICE,
    tools: [refund(pay)(world)],
  });
  const session = await executor.session();
  return async (signal) => {
    const { state } = await session.execute('refund', {}, { signal });
    if (state === again) await session.execute('refund', {}, { signal });
    await world.service.write('log');
  };
};

describe('checkBackend', () => {
  test.each([
    [
      'asks twice',
      asking(async (provider, signal) => provider.chat(await provider.chat('Hi', { signal }), { signal })),
      11,
    ],
    [
      'relays a stream',
      asking(async function* (provider, signal) {
        yield* provider.stream('Hi', { signal });
      }),
      11,
    ],
    [
      'answers with a Response',
      asking(
        (provider, signal) =>
          new Response(
            ReadableStream.from(provider.stream('Hi', { signal })).pipeThrough(new TextEncoderStream()),
          ),
      ),
      11,
    ],
    [
      'closes a stream after its first piece',
      asking(async (provider, signal) => {
        for await (const text of provider.stream('Hi', { signal })) return text;
      }),
      6,
    ],
    ['repeats only what was never started', refunding('overloaded'), 11],
  ])('passes a backend that %s', async (_name, factory, count) => {
    expect((await checkBackend(factory)).paths).toHaveLength(count);
  });

  test('follows an agent through its requests and its tool', async () => {
    const script = [{ toolCalls: [{ name: 'refund', arguments: {} }] }, 'Refunded.'];
    const { paths } = await checkBackend(
      (world) => {
        const agent = createAgent({
          registry: world.registry,
          provider: withRetry(builtIn(world)),
          tools: [refund(careful)(world)],
        });
        return (signal) => agent.stream('Refund it.', { principal: ALICE, signal });
      },
      { script },
    );

    expect([...new Set(paths.flatMap((path) => /waits for (.*?) \(/.exec(path)?.[1] ?? []))]).toEqual([
      'model request 1',
      'the read "role"',
      'the read "order"',
      'the write "refund"',
      'model request 2',
    ]);
  });

  test.each([
    [
      "drops its caller's signal on its second request",
      asking(async (provider, signal) => provider.chat(await provider.chat('Hi', { signal }))),
      /model request 2 \(active\), then the caller aborts.*to be cancelled, but it is still active/,
    ],
    [
      'misses an abort that came before it',
      asking((provider, signal) => {
        const own = new AbortController();
        signal.addEventListener('abort', () => own.abort());
        return provider.chat('Hi', { signal: own.signal });
      }),
      /called with an aborted signal.*Expected nothing to start/,
    ],
    [
      'leaves a stream open',
      asking((provider, signal) => provider.stream('Hi', { signal }).next()),
      /no more is read.*still streaming. Close a stream/,
    ],
    [
      'leaves a stream open when its reader goes',
      asking(async function* (provider, signal) {
        const stream = provider.stream('Hi', { signal });
        for (let next = await stream.next(); !next.done; next = await stream.next()) yield next.value;
      }),
      /the caller stops reading.*still streaming/,
    ],
    [
      'leaves its caller waiting',
      asking(
        (provider, signal) =>
          new Promise((resolve) => void provider.chat('Hi', { signal }).then(resolve, () => {})),
      ),
      /an aborted signal.*it is still waiting/,
    ],
    [
      'repeats an uncertain effect',
      refunding('uncertain'),
      /the write "refund" \(active\), then the connection breaks.*it was made again/,
    ],
  ])('catches a backend that %s', async (_name, factory, words) => {
    await expect(checkBackend(factory, BRIEFLY)).rejects.toThrow(words);
  });
});

test.each([
  ['calls nothing', () => checkBackend(() => () => 'Hello'), 'There was nothing to interrupt.'],
  [
    'has a registry of its own',
    () => checkProvider(({ vendor }) => builtIn({ vendor })),
    'with the given registry',
  ],
  ['cannot succeed', () => checkTool(refund(pay, { authorize: () => false })), 'The outcome was "denied".'],
  ['is no provider', () => checkProvider(() => ({})), 'checkProvider: provider must be a provider'],
  ['is no function', () => checkBackend(() => 1), 'what the factory returns must be a function'],
  [
    'has an unknown option',
    () => checkTool(refund(pay), { arguments: {} }),
    'options.arguments is not known',
  ],
])('a subject that %s does not pass', async (_name, check, words) => {
  await expect(check()).rejects.toThrow(words);
});

test("the kit runs under Node's own test runner, and leaves nothing that keeps it alive", async () => {
  const args = ['--import', 'tsx', '--test', '--test-reporter=tap', 'test/testing/kit-under-node.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, args);

  expect(stdout).toContain('# pass 2');
});

test.each([
  [{ schema: { type: 'object', required: ['id'] } }, 'options.args'],
  [{ authorize: () => false }, 'options.principal'],
])('a tool that cannot be called at all is told which option to set', async (spec, option) => {
  const base = { name: 'a', description: 'A.', schema: { type: 'object' }, sideEffect: false };
  const make = () => defineTool({ ...base, authorize: () => true, handler: () => 1, ...spec });
  await expect(checkTool(make)).rejects.toThrow(option);
});
