import { withRetry } from 'sluice-ai';
import { createScriptedProvider } from 'sluice-ai/testing';
import { expect, test } from 'vitest';
import { submit, useRig } from '../model/rig.js';
import { failureOf } from '../support/protocols.js';

function retrying(options, callOptions) {
  const rig = useRig();
  const provider = withRetry(rig.provider(), { random: () => 0.5, ...options });
  return { ...rig, provider, call: submit(provider, callOptions) };
}

/** How many attempts are sent until just before this time, and how many at it. */
async function sentAround({ pass, exchanges }, waitMs) {
  const counts = [];
  for (const ms of [waitMs - 1, 1]) {
    const sent = exchanges.length;
    await pass(ms);
    counts.push(exchanges.length - sent);
  }
  return counts;
}

const TRANSIENT = [
  ['rateLimit', 'rate_limited', ({ exchanges }) => exchanges[0].refuse(429)],
  ['server', 'server_error', ({ exchanges }) => exchanges[0].refuse(503)],
  ['timeout', 'timeout', ({ clock }) => clock.increment(1000)],
  ['connection', 'connection_failed', ({ exchanges }) => exchanges[0].cut()],
  ['malformed', 'malformed_reply', ({ exchanges }) => exchanges[0].garble()],
];

test.each(TRANSIENT)('a %s failure is retried', async (_kind, _code, fail) => {
  const rig = retrying({ attemptTimeoutMs: 1000 });
  fail(rig);
  expect(await sentAround(rig, 250)).toEqual([0, 1]);
  rig.exchanges[1].succeed('Hello');
  await rig.rest();
  expect(rig.call).toMatchObject({ outcome: 'ok', text: 'Hello' });
});

test.each(TRANSIENT)('retries of %s failures can be switched off', async (kind, code, fail) => {
  const rig = retrying({ attemptTimeoutMs: 1000, retryOn: { [kind]: false } });
  fail(rig);
  await rig.rest();
  expect(rig.call).toMatchObject({ outcome: code, attempts: 1 });
});

test.each([400, 401, 404])('HTTP %i is not retried', async (status) => {
  const rig = retrying();
  rig.exchanges[0].refuse(status);
  await rig.rest();
  expect(rig.call.error).toMatchObject({ status, attempts: 1, effect: 'known' });
});

test('each wait is a random share of a bound that doubles up to maxDelayMs', async () => {
  const rig = retrying({ maxAttempts: 5, baseDelayMs: 100, maxDelayMs: 300 });
  for (const waitMs of [50, 100, 150, 150]) {
    rig.exchanges.at(-1).refuse(429);
    expect(await sentAround(rig, waitMs)).toEqual([0, 1]);
  }
  rig.exchanges.at(-1).refuse(429);
  await rig.rest();
  expect(rig.call).toMatchObject({ outcome: 'rate_limited', attempts: 5 });
});

test.each([
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': '1.5' }, 1500],
  [{ 'retry-after-ms': '70', 'retry-after': '2' }, 70],
  [{ 'retry-after': 'Wed, 01 Jan 2025 00:00:04 GMT', date: 'Wed, 01 Jan 2025 00:00:01 GMT' }, 3000],
])('the wait that %j asks for is kept, with no jitter', async (headers, waitMs) => {
  const rig = retrying();
  rig.exchanges[0].refuse(429, headers);
  expect(await sentAround(rig, waitMs)).toEqual([0, 1]);
});

test.each([{ maxWaitMs: 4999 }, { timeoutMs: 5000 }])(
  'a wait that does not fit in %j is not begun',
  async (options) => {
    const rig = retrying(options);
    rig.exchanges[0].refuse(429, { 'retry-after': '5' });
    await rig.rest();
    expect(rig.call.error).toMatchObject({ code: 'rate_limited', retryAfterMs: 5000, attempts: 1 });
  },
);

test('one deadline spans the attempts', async () => {
  const rig = retrying({ timeoutMs: 1000, attemptTimeoutMs: 600 });
  await rig.pass(600);
  expect(await sentAround(rig, 250)).toEqual([0, 1]);
  await rig.pass(149);
  expect(rig.call.outcome).toBe('pending');
  await rig.pass(1);
  expect(rig.call).toMatchObject({ outcome: 'timeout', effect: 'unknown', attempts: 2 });
});

test("the attempts of a call share its idempotency key and the caller's request id, and no other call does", async () => {
  const rig = retrying({ idempotencyHeader: 'idempotency-key' }, { requestId: 'trace-1' });
  rig.exchanges[0].refuse(500);
  await rig.pass(250);
  submit(rig.provider);

  const [first, second, other] = rig.exchanges.map(({ headers }) => new Headers(headers));
  expect(first.get('idempotency-key')).toMatch(/^[\da-f-]{36}$/);
  expect(second.get('idempotency-key')).toBe(first.get('idempotency-key'));
  expect(other.get('idempotency-key')).not.toBe(first.get('idempotency-key'));
  expect([first, second].map((each) => each.get('x-client-request-id'))).toEqual(['trace-1', 'trace-1']);
});

test.each([
  ['throws', () => JSON.parse('')],
  ['gives no number', () => NaN],
])('a source of jitter that %s does not lose the call', async (_how, random) => {
  const rig = retrying({ random });
  rig.exchanges[0].refuse(500);
  expect(await sentAround(rig, 500)).toEqual([0, 1]);
});

test.each([
  ['blocked', { finishReason: 'blocked' }, (provider) => provider.chat('Hi')],
  ['truncated', { text: 'Hel', finishReason: 'length' }, (provider) => provider.stream('Hi')],
  [
    'invalid_output',
    '{}',
    (provider) =>
      provider.chatResult('Hi', {
        output: { schema: { type: 'object', properties: { a: { type: 'string' } }, required: ['a'] } },
      }),
  ],
])('%s after an attempt that may have been billed has an unknown effect', async (code, reply, call) => {
  const effectAfter = async (status) => {
    const provider = createScriptedProvider([{ error: { status } }, reply]);
    const error = await failureOf(call(withRetry(provider, { baseDelayMs: 0 })));
    return [error.code, error.attempts, error.effect];
  };

  expect(await effectAfter(500)).toEqual([code, 2, 'unknown']);
  expect(await effectAfter(429)).toEqual([code, 2, 'known']);
});
