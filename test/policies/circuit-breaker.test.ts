import { withCircuitBreaker, withFallback } from 'sluice-ai';
import { expect, test } from 'vitest';
import { submit, useRig } from '../model/rig.js';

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
