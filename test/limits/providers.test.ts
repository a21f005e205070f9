import { withRetry } from 'sluice-ai';
import { createScriptedProvider } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { gate } from '../agent/harness.js';
import { scripted } from '../structured/rig.js';
import { failureOf, OPENAI_CHAT, PROTOCOLS, setUp, textOf, until } from '../support/protocols.js';
import { justUnder, MIB, MINUTE_MS, times, twice } from './sizes.js';

test('64 calls run and 1,024 wait; the rest are refused unsent, and none that waited is lost', async () => {
  const vendor = gate();
  const { provider, server } = await setUp(OPENAI_CHAT, () => vendor.wait());
  const admitted = times(64 + 1024, () => provider.chat('Hello'));
  const refused = await Promise.all(times(2000, () => failureOf(provider.chat('Hello'))));
  await server.request(63);

  expect(new Set(refused.map(({ code, effect }) => `${code} ${effect}`))).toEqual(
    new Set(['queue_full none']),
  );
  expect(provider.status()).toMatchObject({ active: 64, queued: 1024 });
  vendor.open('Hi');
  expect(new Set(await Promise.all(admitted))).toEqual(new Set(['Hi']));
  expect(server.requests).toHaveLength(64 + 1024);
});

describe('time', () => {
  test('a call has 10 minutes', async () => {
    const { provider, server, clock } = await setUp(OPENAI_CHAT, () => ({
      text: 'Hi',
      stall: 'before-headers',
    }));
    const inTime = provider.chat('Hello');
    const first = await server.request(0);
    const late = failureOf(provider.chat('Hello'));
    await server.request(1);

    clock.increment(10 * MINUTE_MS - 1);
    first.resume();
    expect(await inTime).toBe('Hi');
    clock.increment(1);
    expect(await late).toMatchObject({ code: 'timeout', effect: 'unknown' });
  });

  test('a stream may be silent for 5 minutes', async () => {
    const { provider, server, clock } = await setUp(OPENAI_CHAT, () => ({
      text: ['a', 'b'],
      stall: { afterDeltas: 1 },
    }));
    const [inTime, late] = [provider.stream('Hello'), provider.stream('Hello')];
    await inTime.next();
    await late.next();

    clock.increment(5 * MINUTE_MS - 1);
    server.requests[0]!.resume();
    expect(await textOf(inTime)).toBe('b');
    clock.increment(1);
    expect(await failureOf(late)).toMatchObject({ code: 'idle_timeout' });
  });
});

describe('a request', () => {
  const user = (content) => [{ role: 'user', content }];
  const image = (bytes) => user([{ type: 'image', mimeType: 'image/png', data: new Uint8Array(bytes) }]);
  const history = (length) => times(length, (at) => ({ role: at % 2 ? 'user' : 'assistant', content: 'a' }));
  const parts = (length) => user(times(length, () => ({ type: 'text', text: 'a' })));

  test.each([
    ['32 MiB', () => justUnder(32 * MIB), () => twice(32 * MIB), 'maxRequestBytes'],
    // Both fit a request, even as base64.
    ['a media part of 20 MiB', () => image(20 * MIB), () => image(23 * MIB), 'maxMediaBytes'],
    ['10,000 messages', () => history(10_000), () => history(100_000), 'maxMessages'],
    ['10,000 parts', () => parts(10_000), () => parts(100_000), 'maxParts'],
  ])('may have %s, and a larger one is not sent', async (_, under, over, option) => {
    const { provider, server } = await setUp(OPENAI_CHAT, ['Hi']);

    expect(await failureOf(provider.chat(over()))).toMatchObject({
      code: 'request_too_large',
      effect: 'none',
      message: expect.stringContaining(option),
    });
    expect(await provider.chat(under())).toBe('Hi');
    expect(server.requests).toHaveLength(1);
  });

  test('asks for 8,192 tokens where the vendor demands a cap, or a budget must reserve one', async () => {
    const { provider: anthropic, server } = await setUp(PROTOCOLS[2]!, ['Hi']);
    await anthropic.chat('Hello');
    expect(server.requests[0]!.body.max_tokens).toBe(8192);

    const provider = createScriptedProvider(['Hi']);
    const estimator = { id: 'free', estimate: () => 0 };
    const within = (maxTotalTokens) => provider.chat('Hello', { budget: { maxTotalTokens, estimator } });
    expect(await failureOf(within(8191))).toMatchObject({ code: 'budget_exceeded', effect: 'none' });
    expect(await within(8192)).toBe('Hi');
    expect(provider.requests).toMatchObject([{ maxTokens: 8192 }]);
  });
});

describe('a reply', () => {
  const buffered = (provider) => provider.chat('Hello');
  const streamed = (provider) => textOf(provider.stream('Hello'));
  const frames = (count) => Array(count).fill(justUnder(MIB));

  test.each([
    ['16 MiB when buffered', buffered, () => [justUnder(16 * MIB)], () => twice(16 * MIB)],
    ['64 MiB when streamed', streamed, () => frames(64), () => frames(80)],
    ['4 MiB in one frame', streamed, () => [justUnder(4 * MIB)], () => twice(4 * MIB)],
  ])('may have %s, and a larger one frees its slot', async (_, read, under, over) => {
    const { provider } = await setUp(OPENAI_CHAT, [{ text: under() }, { text: over() }]);

    expect((await read(provider)).length).toBe(under().join('').length);
    expect(await failureOf(read(provider))).toMatchObject({ code: 'reply_too_large' });
    await until(() => provider.status().active === 0);
  });
});

describe('withRetry', () => {
  const BUSY = { error: { retryAfterMs: 0 } };

  test.each([
    ['makes a third attempt', [BUSY, BUSY, 'Hi'], 'Hi', 3],
    ['makes no fourth', [BUSY, BUSY, BUSY, 'Hi'], 'rate_limited', 3],
    [
      'waits 30 s in all',
      [{ error: { retryAfterMs: 15_000 } }, { error: { retryAfterMs: 15_000 } }, 'Hi'],
      'Hi',
      3,
    ],
    [
      'waits no longer',
      [{ error: { retryAfterMs: 15_000 } }, { error: { retryAfterMs: 16_000 } }, 'Hi'],
      'rate_limited',
      2,
    ],
  ])('%s', async (_, script, outcome, requests) => {
    const { provider, clock } = scripted(script);
    let ended;
    void withRetry(provider)
      .chat('Hello')
      .catch(({ code }) => code)
      .then((each) => (ended = each));

    await until(() => (clock.increment(15_000), ended !== undefined));
    expect([ended, provider.requests.length]).toEqual([outcome, requests]);
  });
});
