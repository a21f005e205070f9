import { inspect } from 'node:util';
import { withCircuitBreaker, withFallback, withRetry } from 'sluice-ai';
import { renderReply } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { API_KEY, failureOf, PROTOCOLS, ROUTES, setUp, textOf, until } from '../support/protocols.js';

const AT_ONCE = { baseDelayMs: 0 };

describe.each(PROTOCOLS)('$protocol', (row) => {
  test.each([
    [{ status: 500 }, 'server_error'],
    [{ status: 429 }, 'rate_limited'],
    [{ noCredit: true }, 'quota_exceeded'],
  ])('the error %j inside a 200 is classified', async (error, code) => {
    const inside = (afterDeltas: number) => ({ text: ['One', 'Two'], error: { ...error, afterDeltas } });
    const { provider } = await setUp(row, [inside(0), inside(0), inside(1)]);

    expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code, status: 200 });
    expect(await failureOf(provider.stream('Hello'))).toMatchObject({ code });
    const stream = provider.stream('Hello');
    expect((await stream.next()).value).toBe('One');
    expect(await failureOf(stream)).toMatchObject({ code });
  });

  test('an error inside a 200 is retried or falls back before output, and never after', async () => {
    const failing = (afterDeltas: number) => ({ text: ['One', 'Two'], error: { afterDeltas } });
    const { provider, another, server, clock } = await setUp(row);
    for (const policy of [withRetry(provider, AT_ONCE), withFallback([provider, another()])]) {
      const before = server.requests.length;
      server.enqueue(failing(0), 'Second', failing(1));
      const text = textOf(policy.stream('Hello'));
      await until(() => (clock.increment(1), server.requests.length === before + 2));

      expect(await text).toBe('Second');
      expect(await failureOf(policy.stream('Hello'))).toMatchObject({ code: 'server_error', attempts: 1 });
    }
  });

  test.each([{ status: 400 }, { status: 500, afterDeltas: 0 }])(
    'an error %j that quotes the key and the prompt shows only its code',
    async (kind) => {
      const prompt = 'my private question';
      const message = `Key ${API_KEY} may not ask "${prompt}". ${'More. '.repeat(1000)}`;
      const { provider, reports } = await setUp(row, () => ({
        error: { ...kind, code: 'odd_code', message },
      }));

      for (const error of [
        await failureOf(provider.chat(prompt)),
        await failureOf(provider.stream(prompt)),
      ]) {
        const shown = error.message + inspect(error, { showHidden: true, depth: 9 }) + JSON.stringify(error);
        expect(shown).not.toContain(API_KEY);
        expect(shown).not.toContain(prompt);
        expect(error).toMatchObject({
          providerCode: 'odd_code',
          message: expect.stringContaining('odd_code'),
        });
      }
      const told = message.replace(API_KEY, '[removed]').slice(0, 2000);
      expect(reports.map((report) => report.message)).toEqual([told, told]);
    },
  );

  test.each([
    [{ noCredit: true }, { code: 'quota_exceeded', retryable: false }],
    [{ retryAfterMs: 31_000 }, { code: 'rate_limited', retryAfterMs: 31_000 }],
  ])('a 429 with %j fails or falls back at once', async (error, expected) => {
    const { provider, another } = await setUp(row, [{ error }, { error }, 'Spare']);

    expect(await failureOf(withRetry(provider).chat('Hello'))).toMatchObject({ ...expected, attempts: 1 });
    expect(await withFallback([withRetry(provider), another()]).chat('Hello')).toBe('Spare');
  });

  test('a breaker opens while the primary is down, and one probe tests it', async () => {
    const { provider, server, clock } = await setUp(row, [
      { error: { status: 503 } },
      { cut: 'before-headers' },
    ]);
    const spare = await setUp(row, () => 'Spare', { registry: undefined });
    const breaker = withCircuitBreaker(provider, { failureThreshold: 2, cooldownMs: 60_000 });
    const both = withFallback([breaker, spare.provider]);

    for (let call = 0; call < 4; call++) expect(await both.chat('Hello')).toBe('Spare');
    expect(server.requests).toHaveLength(2);

    clock.increment(60_000);
    server.enqueue({ text: 'Probe', stall: 'before-headers' }, 'Primary');
    const probe = both.chat('Hello');
    expect(await both.chat('Hello')).toBe('Spare');
    (await server.request(2)).resume();
    expect(await probe).toBe('Probe');
    expect(await both.chat('Hello')).toBe('Primary');
    await both.close();
  });
});

test('an error that Gemini sends as bare JSON at the end of a stream is classified', async () => {
  const row = PROTOCOLS.find((each) => each.protocol === 'gemini')!;
  const { provider, server, another } = await setUp(row);
  const reply = renderReply('gemini', 'Hi');
  const bare = JSON.stringify({ error: { code: 503, message: 'Busy', status: 'UNAVAILABLE' } }, null, 2);
  for (const end of ['', '\n', '\n\n']) {
    const body = reply.body + bare + end;
    server.enqueue({ raw: { ...reply, body } });
    expect(await failureOf(provider.stream('Hello'))).toMatchObject({ code: 'server_error' });
    const bytes = Buffer.from(body)
      .values()
      .map((byte) => Uint8Array.of(byte));
    const dripping = another({ fetch: async () => new Response(ReadableStream.from(bytes), reply) });
    expect(await failureOf(dripping.stream('Hello'))).toMatchObject({ code: 'server_error' });
  }
});

describe.each(ROUTES)('$protocol over $via', (row) => {
  test('a redirect is an error, and the key goes nowhere else', async () => {
    const { provider, server } = await setUp(row);
    const elsewhere = (await setUp(row)).server;
    const headers = { location: `${elsewhere.baseUrl}/chat/completions` };
    for (const status of [301, 302, 303, 307, 308]) {
      server.enqueue({ raw: { status, headers } });
      expect(await failureOf(provider.chat('Hello'))).toMatchObject({
        code: 'redirect_refused',
        status,
        retryable: false,
      });
    }
    expect(elsewhere.connections).toBe(0);
    expect(elsewhere.requests).toEqual([]);
  });

  test('a kept-alive socket that closes as it is reused is a retryable error, and is not sent again unasked', async () => {
    const { provider, server } = await setUp(row, ['First', { cut: 'before-headers' }, 'Third']);
    await provider.chat('Hello');

    expect(await failureOf(provider.chat('Hello'))).toMatchObject({
      code: 'connection_failed',
      retryable: true,
      effect: 'unknown',
    });
    expect(server.requests).toHaveLength(2);
    expect(await provider.chat('Hello')).toBe('Third');
  });
});
