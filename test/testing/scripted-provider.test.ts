import { createRegistry, withRetry } from 'sluice-ai';
import { createScriptedProvider, type ScriptedProviderReply } from 'sluice-ai/testing';
import { expect, test } from 'vitest';
import { SimulatedClock } from 'xstate';
import { collect, failureOf, OPENAI_CHAT, setUp, textOf, until } from '../support/protocols.js';

test.each<ScriptedProviderReply>([
  { text: ['Hel', 'lo'] },
  { thinking: ['Hm', 'm'], text: 'Yes', usage: { inputTokens: 7, outputTokens: 4, thinkingTokens: 2 } },
  {
    toolCalls: [
      { name: 'weather', arguments: { city: 'Oslo' } },
      { name: 'cut', arguments: '{"a' },
    ],
  },
  { text: 'Cut sh', finishReason: 'length', usage: null, requestId: 'mine' },
])('the reply %j reads as it does from the scripted server', async (reply) => {
  const { provider } = await setUp(OPENAI_CHAT, [reply]);
  const { message: _message, rawFinishReason: _raw, ...served } = await provider.chatResult('Hi');
  const result = await createScriptedProvider([reply]).chatResult('Hi');

  expect(result).toMatchObject(served);
  expect(result.usage).toEqual(served.usage);
});

test.each<ScriptedProviderReply>([
  { error: {} },
  { error: { status: 401 } },
  { error: { retryAfterMs: 1500 } },
  { error: { noCredit: true } },
  { error: { status: 400, code: 'context_length_exceeded' } },
  { text: ['a', 'b'], error: { afterDeltas: 1 } },
  { cut: 'before-headers' },
  { text: ['a', 'b'], end: { afterDeltas: 1 } },
])('the fault %j fails as it does from the scripted server', async (reply) => {
  const { provider } = await setUp(OPENAI_CHAT, [reply]);
  const { code, effect, retryable, retryAfterMs } = await failureOf(provider.stream('Hi'));

  const error = await failureOf(createScriptedProvider([reply]).stream('Hi'));
  expect(error).toMatchObject({ code, effect, retryable, retryAfterMs });
});

test('it records each request, and uses queued replies before its function', async () => {
  const provider = createScriptedProvider(({ maxTokens }) => `cap ${maxTokens}`);
  provider.enqueue({ text: ['one', 'two'], delayMs: 1 });

  expect(await collect(provider.stream('First'))).toEqual(['one', 'two']);
  expect(await provider.chat('Second', { maxTokens: 9 })).toBe('cap 9');
  expect(provider.requests).toMatchObject([
    { stream: true, messages: [{ role: 'user', content: 'First' }] },
    { stream: false, messages: [{ role: 'user', content: 'Second' }] },
  ]);
});

test('a script that has run out says so, and is not retried', async () => {
  const error = await failureOf(withRetry(createScriptedProvider([])).chat('Hi'));
  expect(error).toMatchObject({ message: 'The script has no reply for request 0.', attempts: 1 });
});

test('a stall holds its slot until it is resumed', async () => {
  const provider = createScriptedProvider([{ text: ['a', 'b'], stall: { afterDeltas: 1 } }, 'next'], {
    maxConcurrent: 1,
  });
  const stream = provider.stream('First');
  expect((await stream.next()).value).toBe('a');
  const second = provider.chat('Second');
  await new Promise(setImmediate);
  expect(provider.status()).toEqual({ active: 1, queued: 1 });

  (await provider.request(0)).resume();
  expect(await textOf(stream)).toBe('b');
  expect(await second).toBe('next');
});

test('a deadline ends a stall and frees its slot', async () => {
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock });
  const provider = createScriptedProvider([{ stall: 'before-headers' }], { registry, timeoutMs: 500 });
  const call = failureOf(provider.chat('Hi'));
  const { signal } = await provider.request(0);

  clock.increment(500);
  expect(await call).toMatchObject({ code: 'timeout', effect: 'unknown' });
  expect(signal.aborted).toBe(true);
  await until(() => provider.status().active === 0);
});

test('closing ends a delay, and fails the wait for a request that never came', async () => {
  const provider = createScriptedProvider([{ text: ['a', 'b'], delayMs: 3_600_000 }]);
  const stream = provider.stream('Hi');
  await stream.next();
  const never = provider.request(1).catch((error: Error) => error.message);

  await provider.close();
  expect(await failureOf(stream)).toMatchObject({ code: 'closed' });
  expect(await never).toMatch(/closed before request 1/);
});

test('it can do everything, less what its options deny', () => {
  expect(createScriptedProvider([], { capabilities: { tools: false } }).capabilities).toEqual({
    usage: true,
    tools: false,
    jsonOutput: true,
    singleAttempt: true,
    inputs: ['text', 'file', 'json', 'image', 'pdf', 'audio', 'video'],
  });
});

test.each([
  ['hello', 'must be an array of replies'],
  [[{ city: 'Oslo' }], 'reply.city is not known here'],
  [[{ toolCalls: [{ name: 'look', args: {} }] }], 'reply.toolCalls[0].args is not known here'],
])('a script that would play as something else is refused (%#)', (script, problem) => {
  expect(() => createScriptedProvider(script)).toThrow(problem);
});

test("a script function's misspelt reply fails its request", async () => {
  const provider = createScriptedProvider(() => ({ txet: 'Hello' }));
  await expect(provider.chat('Hi')).rejects.toThrow('reply.txet is not known here');
});
