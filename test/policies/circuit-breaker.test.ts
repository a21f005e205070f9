import { withCircuitBreaker, withFallback, withRetry } from 'sluice-ai';
import { expect, test } from 'vitest';
import { submit, useRig } from '../model/rig.js';
import { failureOf } from '../support/protocols.js';

const touchy = (provider) => withCircuitBreaker(provider, { failureThreshold: 1, cooldownMs: 1000 });

async function tripped() {
  const rig = useRig();
  const provider = touchy(rig.provider());
  submit(provider);
  rig.exchanges[0].refuse(503);
  await rig.rest();
  return { rig, provider };
}

test('an open breaker sends nothing, and says how long it stays open', async () => {
  const { rig, provider } = await tripped();
  await rig.pass(400);

  await expect(provider.chat('Hi')).rejects.toMatchObject({
    code: 'circuit_open',
    effect: 'none',
    retryAfterMs: 600,
  });
  expect(rig.exchanges).toHaveLength(1);
});

test('a fallback takes over at once from an open breaker', async () => {
  const { rig, provider } = await tripped();
  submit(withFallback([provider, rig.provider({ model: 'second' })]));
  await rig.rest();

  expect(rig.exchanges.map(({ model }) => model)).toEqual(['first', 'second']);
});

test("a probe's first output lets other calls through", async () => {
  const { rig, provider } = await tripped();
  await rig.pass(1000);
  submit(provider, { stream: true });
  rig.exchanges[1].output();
  await rig.rest();
  submit(provider);

  expect(rig.exchanges).toHaveLength(3);
});

test.each([
  ['queue_full', (_exchange, provider) => submit(provider)],
  ['request_rejected', (exchange) => exchange.refuse(400)],
  ['reply_too_large', (exchange) => exchange.flood()],
])('%s does not trip it', async (code, provoke) => {
  const rig = useRig();
  const provider = touchy(rig.provider({ maxConcurrent: 1, maxQueued: 0 }));
  const first = submit(provider);
  const failing = provoke(rig.exchanges[0], provider) ?? first;
  await rig.rest();
  const next = submit(provider);
  await rig.rest();

  expect(failing.outcome).toBe(code);
  expect(next.outcome).not.toBe('circuit_open');
});

/** What becomes of a call made now. */
async function nextOutcome(rig, provider) {
  const next = submit(provider);
  await rig.rest();
  return next.outcome;
}

test.each([
  ["a caller's short deadline", 'pending', touchy, 50],
  ['the same above a retry', 'pending', (inner) => withRetry(touchy(inner)), 50],
  ['the same beneath a retry', 'pending', (inner) => touchy(withRetry(inner)), 50],
  ["a caller's deadline of a minute", 'circuit_open', touchy, 60_000],
  [
    "an attempt's ceiling",
    'circuit_open',
    (inner) => withRetry(touchy(inner), { attemptTimeoutMs: 20, maxAttempts: 1 }),
    50,
  ],
  ["a retry's deadline", 'circuit_open', (inner) => withRetry(touchy(inner), { timeoutMs: 50 }), 50],
])('after %s has passed, the next call is %s', async (_name, outcome, stack, timeoutMs) => {
  const rig = useRig();
  const provider = stack(rig.provider());
  const call = submit(provider, { timeoutMs });
  await rig.pass(timeoutMs);

  expect([call.outcome, await nextOutcome(rig, provider)]).toEqual(['timeout', outcome]);
});

test.each([
  ['a reader that is behind', 'pending', 70_000],
  ['a reader that keeps up', 'circuit_open', 1],
])(
  "after the provider's deadline has passed with %s, the next call is %s",
  async (_name, outcome, length) => {
    const rig = useRig();
    const provider = touchy(rig.provider({ timeoutMs: 500, maxStreamBytes: 1e6 }));
    const stream = provider.stream('Hi');
    void stream.next();
    rig.exchanges[0].output();
    rig.exchanges[0].output('a'.repeat(length));
    await rig.pass(500);

    expect((await failureOf(stream)).code).toBe('timeout');
    expect(await nextOutcome(rig, provider)).toBe(outcome);
  },
);

test('a bad request that is refused inside a 200 does not trip it', async () => {
  const rig = useRig();
  const provider = touchy(rig.provider());
  const call = submit(provider);
  rig.exchanges[0].refuse(200, {}, 'Too long.', 'context_length_exceeded');
  await rig.rest();

  expect([call.outcome, await nextOutcome(rig, provider)]).toEqual(['context_overflow', 'pending']);
});
