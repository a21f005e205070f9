import { getEventListeners } from 'node:events';
import { inspect } from 'node:util';
import { withRetry } from 'sluice-ai';
import { describe, expect, onTestFinished, test } from 'vitest';
import { failureOf, PROTOCOLS, ROUTES, setUp, textOf, until } from '../support/protocols.js';

// Vitest fails the run on any unhandled rejection, so each test here checks for that too.

const midAnswer = { text: ['One', 'Two'], stall: { afterDeltas: 1 } };

describe.each(ROUTES)('$protocol over $via', (row) => {
  test('nothing is sent if the signal was aborted first', async () => {
    const { provider, server } = await setUp(row, ['Hi']);
    const signal = AbortSignal.abort();
    const cancelled = { code: 'cancelled', effect: 'none', attempts: 0 };

    expect(await failureOf(provider.chat('Hello', { signal }))).toMatchObject(cancelled);
    expect(await failureOf(provider.stream('Hello', { signal }))).toMatchObject(cancelled);
    await provider.chat('Hello');
    expect(server.requests).toHaveLength(1);
  });

  test('an abort in the queue sends nothing, and leaves the call ahead alone', async () => {
    const { provider, server } = await setUp(row, [{ text: 'Hi', stall: 'before-headers' }], {
      maxConcurrent: 1,
    });
    const aborter = new AbortController();
    const ahead = provider.chat('First');
    const queued = provider.chat('Second', { signal: aborter.signal });
    aborter.abort();

    expect(await failureOf(queued)).toMatchObject({ code: 'cancelled', effect: 'none' });
    (await server.request(0)).resume();
    expect(await ahead).toBe('Hi');
    expect(server.requests).toHaveLength(1);
  });

  test('an abort while connecting frees the slot for the next call', async () => {
    const { provider } = await setUp(row, () => 'Hi', { maxConcurrent: 1 });
    const aborter = new AbortController();
    const call = provider.chat('Hello', { signal: aborter.signal });
    aborter.abort();

    expect(await failureOf(call)).toMatchObject({ code: 'cancelled' });
    expect(await provider.chat('Hello')).toBe('Hi');
  });

  test.each(['before-headers', { afterDeltas: 0 }, { afterDeltas: 1 }, { afterDeltas: 9 }] as const)(
    'an abort at %j is one cancelled error, and closes the socket',
    async (stall) => {
      const { provider, server, reports } = await setUp(row, () => ({ text: ['One', 'Two'], stall }));
      for (const [index, method] of (['chat', 'stream'] as const).entries()) {
        const aborter = new AbortController();
        const call = provider[method]('Hello', { signal: aborter.signal });
        if ('next' in call && stall !== 'before-headers' && stall.afterDeltas > 0) await call.next();
        const failure = failureOf(call);
        const request = await server.request(index);
        aborter.abort();

        expect(await failure).toMatchObject({ code: 'cancelled', effect: 'unknown', attempts: 1 });
        expect(await request.closed).toBe('client');
      }
      await until(() => provider.status().active === 0);
      expect(reports).toEqual([]);
    },
  );

  test('any reason gives the same error, which does not quote it', async () => {
    const { provider } = await setUp(row, () => midAnswer);
    for (const reason of [
      'private',
      new Error('private'),
      new DOMException('private', 'TimeoutError'),
      null,
      0,
    ]) {
      const aborter = new AbortController();
      const stream = provider.stream('Hello', { signal: aborter.signal });
      await stream.next();
      aborter.abort(reason);

      const error = await failureOf(stream);
      expect(error.code).toBe('cancelled');
      expect(inspect(error)).not.toContain('private');
      expect(await stream.next()).toMatchObject({ done: true });
    }
  });

  test('an abort cuts in ahead of text that has arrived but was not read', async () => {
    const { provider } = await setUp(row, [{ text: ['One', 'Two', 'Three'] }]);
    const aborter = new AbortController();
    const stream = provider.stream('Hello', { signal: aborter.signal });
    await stream.next();
    await until(() => provider.status().active === 0);
    aborter.abort();

    await expect(stream.next()).rejects.toMatchObject({ code: 'cancelled' });
  });

  test('a reader that leaves the loop closes the socket and frees the slot', async () => {
    const { provider, server } = await setUp(row, [midAnswer, 'Next'], { maxConcurrent: 1 });
    for await (const _ of provider.stream('Hello')) break;

    expect(await server.requests[0]!.closed).toBe('client');
    expect(await provider.chat('Hello')).toBe('Next');
  });

  test('a reader that leaves while it waits for text is released', async () => {
    const { provider, server } = await setUp(row, [{ stall: 'before-headers' }]);
    const stream = provider.stream('Hello');
    const waiting = stream.next();
    const request = await server.request(0);
    await stream.return!();

    expect(await waiting).toMatchObject({ done: true });
    expect(await request.closed).toBe('client');
  });
});

describe.each(PROTOCOLS)('$protocol', (row) => {
  test('a stream that nobody iterates holds nothing', async () => {
    const { provider, server } = await setUp(row, ['Hi'], { maxConcurrent: 1 });
    const { signal } = new AbortController();
    provider.stream('Hello', { signal });
    provider.streamEvents('Hello', { signal });

    expect(provider.status()).toEqual({ active: 0, queued: 0 });
    expect(getEventListeners(signal, 'abort')).toEqual([]);
    expect(await provider.chat('Hello')).toBe('Hi');
    expect(server.requests).toHaveLength(1);
  });

  test('thousands of calls that share a signal leave no listener and raise no warning', async () => {
    const warnings: Error[] = [];
    const onWarning = (warning: Error) => warnings.push(warning);
    process.on('warning', onWarning);
    onTestFinished(() => void process.off('warning', onWarning));
    // Each reply closes its socket, so that a listener left by each new connection would show too.
    const script = () => ({ text: 'Hi', headers: { connection: 'close' } });
    const { provider, server } = await setUp(row, script, { maxConcurrent: 16, maxQueued: 2000 });
    const aborter = new AbortController();
    const { signal } = aborter;

    for (let turn = 0; turn < 12; turn++) {
      await provider.chat('Hello', { signal });
      await textOf(provider.stream('Hello', { signal }));
    }
    expect(getEventListeners(signal, 'abort')).toEqual([]);

    const calls = Promise.allSettled(Array.from({ length: 2000 }, () => provider.chat('Hello', { signal })));
    await server.request(60);
    aborter.abort();
    const outcomes = (await calls).map((call) =>
      call.status === 'fulfilled' ? call.value : call.reason.code,
    );
    expect(new Set(outcomes)).toEqual(new Set(['Hi', 'cancelled']));
    expect(getEventListeners(signal, 'abort')).toEqual([]);
    expect(warnings).toEqual([]);
  });

  test('the wait before a retry can be aborted', async () => {
    const { provider, server, reports } = await setUp(row, [{ error: { retryAfterMs: 5000 } }]);
    const aborter = new AbortController();
    const failure = failureOf(withRetry(provider).chat('Hello', { signal: aborter.signal }));
    await until(() => reports.length === 1);
    aborter.abort();

    expect(await failure).toMatchObject({ code: 'cancelled', attempts: 1 });
    expect(server.requests).toHaveLength(1);
  });
});
