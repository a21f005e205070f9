import { createRegistry, defineProvider, withFallback } from 'sluice-ai';
import { createScriptedProvider } from 'sluice-ai/testing';
import { expect, test } from 'vitest';
import { submit, useRig, watch } from '../model/rig.js';

const echo = (options) => defineProvider({ name: 'echo', send: () => 'Hello', ...options });

test('the next provider takes over from one whose queue is full', async () => {
  const rig = useRig();
  const provider = withFallback([rig.provider({ maxConcurrent: 1, maxQueued: 0 }), echo()]);
  submit(provider);

  await expect(provider.chat('Hi')).resolves.toBe('Hello');
});

test('a stream falls back before its first output, and never after', async () => {
  const rig = useRig();
  const call = submit(withFallback([rig.provider(), rig.provider({ model: 'second' }), echo()]), {
    stream: true,
  });
  rig.exchanges[0].refuse(401);
  await rig.rest();
  rig.exchanges[1].output('Hi');
  await rig.rest();
  rig.exchanges[1].cut();
  await rig.rest();

  expect(call).toMatchObject({ text: 'Hi', outcome: 'incomplete_stream', attempts: 2 });
});

test('an abort stays an abort', async () => {
  const rig = useRig();
  const call = submit(withFallback([rig.provider(), echo()]));
  call.abort();
  await rig.rest();

  expect(call).toMatchObject({ outcome: 'cancelled', attempts: 1 });
});

test("each member has its own deadline, within the caller's", async () => {
  const rig = useRig();
  const provider = withFallback([rig.provider({ timeoutMs: 100 }), echo()]);
  const calls = [submit(provider), submit(provider, { timeoutMs: 100 })];
  await rig.pass(100);

  expect(calls.map(({ outcome }) => outcome)).toEqual(['ok', 'timeout']);
});

test('it can do only what all its members can', () => {
  const first = echo({ capabilities: { usage: true, tools: true, inputs: ['text', 'image'] } });
  const second = echo({ capabilities: { usage: true, inputs: ['text', 'pdf'] } });

  expect(withFallback([first, second]).capabilities).toEqual({ usage: true, inputs: ['text'] });
});

test('it refuses no members, and members of two registries', () => {
  expect(() => withFallback([])).toThrow(/at least 1/);
  expect(() =>
    withFallback([echo({ registry: createRegistry() }), echo({ registry: createRegistry() })]),
  ).toThrow(/different registries/);
});

test('a close that timed out resolves when it is tried again after the work has ended', async () => {
  const rig = useRig();
  const provider = withFallback([rig.provider()]);
  submit(provider);
  const first = watch(provider.close({ timeoutMs: 100 }));
  await rig.pass(100);
  await rig.pass(100);
  rig.exchanges[0].succeed();
  await rig.rest();

  expect(first.outcome).toBe('close_timeout');
  await expect(provider.close()).resolves.toBeUndefined();
});

test('a last member that is passed over does not hide the failure before it', async () => {
  const limited = createScriptedProvider([{ error: { status: 429 } }]);
  const closed = echo();
  await closed.close();

  await expect(withFallback([limited, closed]).chat('Hi')).rejects.toMatchObject({
    code: 'closed',
    attempts: 1,
    message: expect.stringContaining('was sent, and failed with rate_limited'),
    cause: { code: 'rate_limited', status: 429 },
  });
});
