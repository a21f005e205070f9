import { withRetry } from 'sluice-ai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createRig, submit, watch } from './model/rig.js';

/** A clock that throws is the one way in which a host can make a chart's action throw. */
function crashingRig() {
  // XState's development build warns when a child ends after its parent.
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const rig = createRig();
  onTestFinished(() => rig.finish().finally(() => warn.mockRestore()));
  const failNextClear = () =>
    vi.spyOn(rig.clock, 'clearTimeout').mockImplementationOnce((timer) => {
      rig.clock.clearTimeout(timer);
      throw new Error('The clock is broken.');
    });
  return { rig, failNextClear };
}

test.each([
  ['alone', (provider) => provider],
  ['beneath a retry', withRetry],
])('a request that crashes %s holds its slot, and a close, until its transport ends', async (_name, wrap) => {
  const { rig, failNextClear } = crashingRig();
  const provider = wrap(rig.provider());
  const call = submit(provider);
  failNextClear();
  call.abort();
  const closing = watch(provider.close());
  await rig.rest();
  expect([call.outcome, provider.status().active, closing.outcome]).toEqual(['cancelled', 1, 'pending']);

  rig.exchanges[0].succeed();
  await rig.rest();
  expect([provider.status().active, closing.outcome]).toEqual([0, 'ok']);
});

test('a call that crashes holds a close until its overdue attempt ends', async () => {
  const { rig } = crashingRig();
  const provider = withRetry(rig.provider(), { attemptTimeoutMs: 100 });
  const call = submit(provider);
  rig.clock.faulty = true;
  await rig.pass(100);
  const closing = watch(provider.close());
  const top = () => rig.actors.find(({ id }) => id === 'call').getSnapshot().status;
  await rig.rest();
  expect([call.outcome, call.effect, top(), closing.outcome]).toEqual([
    'internal',
    'unknown',
    'error',
    'pending',
  ]);

  rig.exchanges[0].succeed();
  await rig.rest();
  expect(closing.outcome).toBe('ok');
});
