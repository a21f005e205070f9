import { Agent, type Dispatcher } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { failureOf, PROTOCOLS, ROUTES, setUp, textOf, until } from '../support/protocols.js';

const midAnswer = { text: ['One', 'Two'], stall: { afterDeltas: 1 } };

describe.each(ROUTES)('$protocol over $via', (row) => {
  test('silence after a few events is an idle timeout, and closes the socket', async () => {
    const { provider, server, clock } = await setUp(row, [midAnswer], { idleTimeoutMs: 1000 });
    const stream = provider.stream('Hello');
    await stream.next();
    clock.increment(999);
    expect(provider.status().active).toBe(1);
    clock.increment(1);

    expect(await failureOf(stream)).toMatchObject({ code: 'idle_timeout', effect: 'unknown' });
    expect(await server.requests[0]!.closed).toBe('client');
  });

  test('pings alone keep a stream alive, up to its deadline', async () => {
    const { provider, server, clock } = await setUp(row, [midAnswer], {
      idleTimeoutMs: 1000,
      timeoutMs: 5000,
    });
    const stream = provider.stream('Hello');
    await stream.next();
    // A ping yields nothing, so the only sign of its arrival is that the time is noted.
    const now = vi.spyOn(clock, 'now');
    for (let ping = 0; ping < 5; ping++) {
      clock.increment(900);
      now.mockClear();
      server.requests[0]!.ping();
      await until(() => now.mock.calls.length > 0);
    }
    expect(provider.status().active).toBe(1);
    clock.increment(500);

    expect(await failureOf(stream)).toMatchObject({ code: 'timeout' });
  });

  test('a model may send no headers for over 300 s', async () => {
    const { provider, server, clock } = await setUp(row, () => ({ text: 'Hi', stall: 'before-headers' }));
    const calls = Promise.all([provider.chat('Hello'), textOf(provider.stream('Hello'))]);
    await server.request(1);
    clock.increment(599_999);
    for (const request of server.requests) request.resume();

    expect(await calls).toEqual(['Hi', 'Hi']);
  });

  test('our deadline ends the wait for headers', async () => {
    const { provider, server, clock } = await setUp(row, [{ stall: 'before-headers' }]);
    const failure = failureOf(provider.chat('Hello'));
    const request = await server.request(0);
    clock.increment(600_000);

    expect(await failure).toMatchObject({ code: 'timeout', effect: 'unknown', retryable: true });
    expect(await request.closed).toBe('client');
  });
});

test.each(PROTOCOLS)("$protocol switches off undici's own timeouts", async (row) => {
  const agent = new Agent();
  onTestFinished(() => agent.destroy());
  const dispatch = vi.fn<Dispatcher['dispatch']>((options, handler) => agent.dispatch(options, handler));
  const { provider } = await setUp(row, ['Hi'], { dispatcher: { dispatch } });
  await provider.chat('Hello');

  expect(dispatch.mock.calls[0]![0]).toMatchObject({ headersTimeout: 0, bodyTimeout: 0 });
});
