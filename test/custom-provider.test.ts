import { inspect } from 'node:util';
import { AiProviderError, defineProvider, withRetry } from 'sluice-ai';
import { expect, test, vi } from 'vitest';
import { submit, useRig } from './model/rig.js';

const sending = (send, options) => defineProvider({ name: 'own', send, ...options });

async function* pieces(...all) {
  yield* all;
}

test.each([
  ['a string', () => 'Hello'],
  ['a promise of an object', async () => ({ text: 'Hello' })],
  ['pieces', () => pieces('Hel', {}, { text: 'lo' })],
])('a send that returns %s serves calls and streams alike', async (_what, send) => {
  const rig = useRig();
  const calls = [false, true].map((stream) => submit(sending(send), { stream }));
  await rig.rest();

  expect(calls).toMatchObject(Array(2).fill({ outcome: 'ok', text: 'Hello' }));
});

test('thinking, tool calls, usage and the request id reach the result', async () => {
  const toolCalls = [{ id: 'c1', name: 'look', arguments: { at: 1 } }];
  const send = () => ({
    thinking: 'Hm',
    toolCalls,
    usage: { inputTokens: 2, outputTokens: 3 },
    providerRequestId: 'r1',
  });

  expect(await sending(send).chatResult('Hi')).toMatchObject({
    thinking: 'Hm',
    toolCalls,
    finishReason: 'tool',
    usage: { totalTokens: 5 },
    providerRequestId: 'r1',
  });
});

test.each([
  ['nothing', () => undefined],
  ['a misspelt field', () => ({ txet: 'Hello' })],
  ['a bad piece', () => pieces('Hel', 7)],
  [
    'a generator that is not async',
    function* () {
      yield 'Hello';
    },
  ],
])('a send that returns %s fails, and is not retried', async (_what, send) => {
  await expect(withRetry(sending(send)).chat('Hi')).rejects.toMatchObject({
    code: 'malformed_reply',
    attempts: 1,
  });
});

test("what send throws goes to the observer, and stays out of the caller's error", async () => {
  const cause = new Error('SECRET');
  const onProviderError = vi.fn();
  const error = await sending(
    () => {
      throw cause;
    },
    { onProviderError },
  )
    .chat('Hi')
    .catch((thrown) => thrown);

  expect(error).toMatchObject({ code: 'provider_failed', effect: 'unknown' });
  expect(inspect(error, { showHidden: true })).not.toContain('SECRET');
  expect(onProviderError).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ cause }));
});

test('policies understand an AiProviderError, which is left as it was thrown', async () => {
  const busy = new AiProviderError('rate_limited', 'Busy.', { status: 429, retryAfterMs: 0 });
  const provider = withRetry(sending(() => Promise.reject(busy)));

  await expect(provider.chat('Hi')).rejects.toMatchObject({
    code: 'rate_limited',
    effect: 'known',
    attempts: 3,
  });
  expect(busy.attempts).toBe(0);
});

test('a reader that leaves aborts the signal and ends the generator', async () => {
  const rig = useRig();
  let abortedAtEnd;
  const provider = sending(async function* (_request, { signal }) {
    try {
      for (;;) yield 'more';
    } finally {
      abortedAtEnd = signal.aborted;
    }
  });
  const stream = provider.stream('Hi');
  await stream.next();
  await stream.return();
  await rig.rest();

  expect(abortedAtEnd).toBe(true);
  expect(provider.status().active).toBe(0);
});

test('a slow reader holds the generator up, and that is not counted as silence', async () => {
  const rig = useRig();
  let made = 0;
  async function* send() {
    while (made++ < 1000) yield 'x'.repeat(1000);
  }
  const stream = sending(send, { registry: rig.registry, idleTimeoutMs: 100 }).stream('Hi');
  let { value: text } = await stream.next();
  await rig.pass(1000);
  expect(made).toBeLessThan(100);

  for await (const piece of stream) text += piece;
  expect(text).toHaveLength(1_000_000);
});

test('a stream that falls silent fails, and an empty piece keeps it alive', async () => {
  const rig = useRig();
  const call = submit(rig.hostProvider({ idleTimeoutMs: 100 }), { stream: true });
  for (const piece of ['Hel', {}]) {
    rig.exchanges[0].output(piece);
    await rig.pass(99);
  }
  expect(call.outcome).toBe('pending');
  await rig.pass(1);

  expect(call).toMatchObject({ outcome: 'idle_timeout', text: 'Hel' });
});

test('a call can narrow the bound on its reply, and cannot widen it', async () => {
  const tooLarge = { code: 'reply_too_large' };
  await expect(sending(() => 'Hello').chat('Hi', { maxResponseBytes: 4 })).rejects.toMatchObject(tooLarge);
  await expect(
    sending(() => 'Hello', { maxResponseBytes: 4 }).chat('Hi', { maxResponseBytes: 9 }),
  ).rejects.toMatchObject(tooLarge);
});

test('a definition with no send is refused, naming it', () => {
  expect(() => defineProvider({ name: 'own' })).toThrow('defineProvider: options.send is required.');
});

test('a tool call with no name is malformed, since no history could hold it', async () => {
  await expect(sending(() => ({ toolCalls: [{ name: '' }] })).chatResult('Hi')).rejects.toMatchObject({
    code: 'malformed_reply',
  });
});

const cycle = {};
cycle.self = cycle;

test.each([
  ['a BigInt', { amount: 5n }],
  ['a cycle', cycle],
  ['a function', () => {}],
])('tool arguments with %s are a malformed reply, which names them', async (_what, given) => {
  const provider = sending(() => ({ toolCalls: [{ name: 'pay', arguments: given }] }));
  await expect(provider.chatResult('Hi')).rejects.toMatchObject({
    code: 'malformed_reply',
    message: expect.stringContaining('reply.toolCalls[0].arguments must be a JSON value'),
  });
});
