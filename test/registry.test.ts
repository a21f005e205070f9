import {
  createOpenAICompatibleProvider,
  createRegistry,
  defineProvider,
  withFallback,
  withRetry,
} from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { submit, useRig, watch, withLedger } from './model/rig.js';

const echo = (options) => defineProvider({ name: 'echo', send: () => 'Hello', ...options });
const failsWith = (code) => expect.objectContaining({ code });

describe('names', () => {
  test('a lease removes its own entry, and never a later one', () => {
    const registry = createRegistry();
    const provider = echo();
    const lease = registry.register('main', provider);
    lease.dispose();
    expect(() => registry.get('main')).toThrow(failsWith('unknown_provider'));

    registry.register('main', provider);
    lease[Symbol.dispose]();
    expect(registry.get('main')).toBe(provider);
  });

  test('a name is given once', () => {
    const registry = createRegistry();
    registry.register('main', echo());
    expect(() => registry.register('main', echo())).toThrow(failsWith('duplicate_name'));
  });

  test.each([
    [undefined, 16],
    [128, 128],
  ])('with maxProviders %s, it holds %i', (maxProviders, capacity) => {
    const registry = createRegistry({ maxProviders });
    for (let index = 0; index < capacity; index++) registry.register(`p${index}`, echo());
    expect(() => registry.register('more', echo())).toThrow(failsWith('registry_full'));
  });

  test('it cannot be made to hold more than 128', () => {
    expect(() => createRegistry({ maxProviders: 129 })).toThrow(failsWith('invalid_options'));
  });

  test('get fails closed on a capability that is denied, undeclared or misspelt', () => {
    const registry = createRegistry();
    const provider = echo({ capabilities: { usage: true, tools: false } });
    registry.register('main', provider);

    expect(registry.get('main', ['usage', 'text'])).toBe(provider);
    for (const wanted of ['tools', 'jsonOutput', 'image', 'usgae'])
      expect(() => registry.get('main', [wanted])).toThrow(failsWith('unsupported'));
  });

  test('closing forgets a borrowed provider, which stays usable', async () => {
    const registry = createRegistry();
    const provider = echo();
    registry.register('main', provider);
    await registry[Symbol.asyncDispose]();

    expect(() => registry.get('main')).toThrow(failsWith('closed'));
    await expect(provider.chat('Hi')).resolves.toBe('Hello');
  });
});

describe('closing', () => {
  test('a registry gives running work 20 s, and then aborts it', async () => {
    const rig = useRig();
    const call = submit(rig.provider());
    void rig.registry.close();
    await rig.pass(19_999);
    expect(call.outcome).toBe('pending');
    await rig.pass(1);
    expect(call).toMatchObject({ outcome: 'closed', effect: 'unknown' });
  });

  test('a close that times out names the work that has not ended', async () => {
    const rig = useRig();
    const provider = withRetry(rig.provider());
    submit(provider);
    const close = watch(provider.close());
    await rig.pass(9999);
    expect(close.outcome).toBe('pending');
    await rig.pass(1);

    const { id } = rig.actors.find((actor) => actor.id === 'request').getSnapshot().context;
    expect(close.error).toMatchObject({ code: 'close_timeout', unsettled: [id] });
    expect(rig.clock.timers).toBe(0);
  });

  test('a provider closes its own work, and leaves the rest of its registry alone', async () => {
    const rig = useRig();
    const [closing, other] = [rig.provider(), rig.provider()];
    const calls = [submit(closing), submit(other)];
    const close = watch(closing[Symbol.asyncDispose]());
    calls.push(submit(closing), submit(other));
    rig.exchanges[0].cut();
    await rig.rest();

    expect(close.outcome).toBe('ok');
    expect(calls.map(({ outcome }) => outcome)).toEqual(['closed', 'pending', 'closed', 'pending']);
    expect(rig.registry.status()).toMatchObject({ state: 'open', active: 2 });
  });

  test('while it drains, a running call still gets its retry and its fallback, and a new call is refused', async () => {
    const rig = useRig();
    const provider = withFallback([withRetry(rig.provider(), { maxAttempts: 2 }), rig.provider()]);
    const calls = [submit(provider)];
    const close = watch(rig.registry.close());
    calls.push(submit(provider));
    for (const index of [0, 1]) {
      rig.exchanges[index].refuse(503);
      await rig.pass(500);
    }
    expect(close.outcome).toBe('pending');
    rig.exchanges[2].succeed();
    await rig.rest();

    expect([...calls, close].map(({ outcome }) => outcome)).toEqual(['ok', 'closed', 'ok']);
    expect(rig.clock.timers).toBe(0);
  });

  test("a close waits for a ledger's write", async () => {
    const rig = useRig();
    let written;
    const reserve = () => ({ settle: () => new Promise((resolve) => (written = resolve)) });
    await withLedger(echo({ registry: rig.registry }), { reserve }).chat('Hi');
    const close = watch(rig.registry.close());
    await rig.rest();
    expect(close.outcome).toBe('pending');
    written();
    await rig.rest();
    expect(close.outcome).toBe('ok');
  });

  test('a ledger that throws as it settles does not cost the caller its answer', async () => {
    const reserve = () => ({ settle: () => JSON.parse('') });
    await expect(withLedger(echo(), { reserve }).chat('Hi')).resolves.toBe('Hello');
  });

  test('a registry that closes along with one of its providers ends last, and leaves no socket', async () => {
    const server = await createScriptedServer(['Hello']);
    onTestFinished(() => server.close());
    const ends = [];
    const registry = createRegistry({
      inspect: ({ type, actorRef, snapshot }) =>
        type === '@xstate.snapshot' && snapshot.value === 'closed' && ends.push(actorRef.id),
    });
    const provider = createOpenAICompatibleProvider({ baseUrl: server.baseUrl, model: 'm', registry });
    await provider.chat('Hi');
    await Promise.all([provider.close(), registry.close()]);

    expect(ends).toEqual(['owner', 'registry']);
    await vi.waitFor(() => expect(server.connections).toBe(0), { interval: 1, timeout: 10_000 });
  });

  test('a bad option is refused, and closes nothing', async () => {
    const provider = echo();
    await expect(provider.close({ graceMs: -1 })).rejects.toMatchObject({ code: 'invalid_options' });
    await expect(provider.chat('Hi')).resolves.toBe('Hello');
  });
});

test('nothing starts on construction, and an idle registry holds no timer', async () => {
  const rig = useRig();
  const provider = withRetry(echo({ registry: rig.registry }));
  expect(rig.actors).toEqual([]);
  await provider.chat('Hi');
  expect(rig.clock.timers).toBe(0);
});

test('an inspector that throws changes nothing', async () => {
  const registry = createRegistry({ inspect: () => JSON.parse('') });
  await expect(echo({ registry }).chat('Hi')).resolves.toBe('Hello');
});
