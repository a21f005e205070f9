import { setImmediate as turn } from 'node:timers/promises';
import { createOpenAICompatibleProvider, createRegistry, defineProvider } from 'sluice-ai';
import { expect, onTestFinished, vi } from 'vitest';
import { SimulatedClock } from 'xstate';
import { coreOf, createProvider } from '../../src/calls/provider.js';
import { Invariants } from '../../src/testing/paths/index.js';
import { Exchange, HostExchange } from './exchanges.js';

/** A simulated clock that counts its timers, and can be made to refuse the next. */
export class TestClock extends SimulatedClock {
  faulty = false;

  get timers() {
    return this.timeouts.size;
  }

  setTimeout(callback, delayMs) {
    if (!this.faulty) return super.setTimeout(callback, delayMs);
    this.faulty = false;
    throw new Error('The clock is out of timers.');
  }
}

/** A registry on a simulated clock. Its providers use a scripted server, or else a `fetch` that ignores its signal. */
export function createRig({ inspect = () => {}, server } = {}) {
  const clock = new TestClock();
  const invariants = new Invariants();
  const actors = [];
  const exchanges = [];
  const registry = createRegistry({
    clock,
    inspect(event) {
      if (event.type === '@xstate.actor') actors.push(event.actorRef);
      invariants.observe(event);
      inspect(event);
      rig.onInspect?.(event);
    },
  });

  function receive(body, headers) {
    exchanges.push(new Exchange(body, headers));
    return exchanges.at(-1);
  }

  async function deafFetch(_url, init) {
    const { head, body, ended } = receive(JSON.parse(Buffer.from(init.body).toString()), init.headers);
    const chunks = body[Symbol.asyncIterator]();
    const stream = new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => ended.promise,
    });
    return new Response(stream, await head.promise);
  }

  const rig = {
    clock,
    registry,
    actors,
    exchanges,
    onInspect: undefined,
    provider: (options) =>
      createOpenAICompatibleProvider({
        model: 'first',
        registry,
        maxResponseBytes: 4096,
        maxStreamBytes: 4096,
        ...(server ? { baseUrl: server.baseUrl } : { baseUrl: 'http://127.0.0.1:9/v1', fetch: deafFetch }),
        ...options,
      }),
    hostProvider: ({ name = 'host', ...options } = {}) =>
      defineProvider({
        name,
        registry,
        maxResponseBytes: 4096,
        send(request) {
          exchanges.push(new HostExchange(name, request));
          return exchanges.at(-1).read();
        },
        ...options,
      }),
    /** The script of a scripted server. */
    async answer(request) {
      const { head, body } = receive(request.body, request.headers);
      return { raw: { ...(await head.promise), body } };
    },
    /** Lets all that is under way in memory come to rest. */
    async rest() {
      await turn();
      await turn();
    },
    async pass(ms) {
      await rig.rest();
      clock.increment(ms);
      await rig.rest();
    },
    /** Checks at rest. Sockets cannot show that they are, so with them it is tried until it passes. */
    async sees(check) {
      await rig.rest();
      if (server) await vi.waitFor(check, { interval: 1, timeout: 10_000 });
      else check();
    },
    /** Ends all work, and checks that nothing is left. */
    async finish() {
      await rig.rest();
      const closed = registry.close({ graceMs: 0 });
      for (const exchange of exchanges) exchange.cut();
      await rig.sees(() =>
        expect(registry.status()).toEqual({ state: 'closed', active: 0, queued: 0, pools: [] }),
      );
      await closed;
      expect(clock.timers).toBe(0);
      expect(invariants.violations).toEqual([]);
    },
  };
  return rig;
}

/** A rig for one test, which also fails on a warning from XState's development build. */
export function useRig(options) {
  const warn = vi.spyOn(console, 'warn');
  const rig = createRig(options);
  onTestFinished(async () => {
    await rig.finish();
    const warnings = [...warn.mock.calls];
    warn.mockRestore();
    expect(warnings).toEqual([]);
  });
  return rig;
}

/** What has become of a promise so far: `pending`, `ok`, or its error's code. */
export function watch(promise, seen = {}) {
  seen.outcome = 'pending';
  promise.then(
    (value) => Object.assign(seen, { outcome: 'ok', value }),
    (error) =>
      Object.assign(seen, { outcome: error.code, effect: error.effect, attempts: error.attempts, error }),
  );
  return seen;
}

/** Makes a call, and keeps what its caller has seen. */
export function submit(provider, { prompt = 'Hi', stream = false, ...options } = {}) {
  const aborter = new AbortController();
  const seen = { text: '', signal: aborter.signal, abort: () => aborter.abort() };
  const all = { signal: aborter.signal, ...options };
  async function read() {
    if (stream) for await (const text of provider.stream(prompt, all)) seen.text += text;
    else seen.text = await provider.chat(prompt, all);
  }
  return watch(read(), seen);
}

/** Puts every call to a provider under a ledger. */
export function withLedger(provider, ledger) {
  const core = coreOf(provider, 'withLedger');
  return createProvider({
    ...core,
    dispatch: (request, scope, sink) => core.dispatch(request, { ...scope, ledger }, sink),
  });
}
