import { createRegistry, withConcurrencyLimit } from 'sluice-ai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SimulatedClock } from 'xstate';
import { STORES } from '../support/stores.js';
import { heldProvider, outcomeOf } from './fixtures.js';

class CountingClock extends SimulatedClock {
  timers = new Set();
  setTimeout(callback, delayMs) {
    const timer = super.setTimeout(() => this.timers.delete(timer) && callback(), delayMs);
    this.timers.add(timer);
    return timer;
  }
  clearTimeout(timer) {
    this.timers.delete(timer);
    super.clearTimeout(timer);
  }
}

const until = (condition) => vi.waitUntil(condition, { timeout: 10_000, interval: 2 });

describe.each(STORES)('shared slots on $name', ({ create }) => {
  async function replica(db, options, storeOptions?) {
    const clock = new CountingClock();
    const registry = createRegistry({ clock });
    const { provider, sent } = heldProvider({ registry });
    const shared = (await db.open(storeOptions)).slots('vendor');
    const acquire = vi.spyOn(shared, 'acquire');
    const limited = withConcurrencyLimit(provider, { ...options, shared });
    const close = () => registry.close({ graceMs: 0 });
    onTestFinished(close);
    return {
      clock,
      sent,
      limited,
      acquire,
      close,
      call: (prompt = 'Hi', callOptions?) => outcomeOf(limited.chat(prompt, callOptions)),
      /** Waits until the store has answered all that it was asked. */
      answered: () => until(() => acquire.mock.settledResults.every(({ type }) => type !== 'incomplete')),
    };
  }
  const leases = async (db) => (await db.query('SELECT lease FROM sluice_slots')).length;

  async function withSlotTaken(options = {}) {
    const db = await create();
    const [holder, other] = [
      await replica(db, { maxConcurrent: 1 }),
      await replica(db, { maxConcurrent: 1, ...options }),
    ];
    const held = holder.call();
    await until(() => holder.sent.length);
    return { db, holder, held, other };
  }

  test('waiters get the slot of another replica first in, first out, and share one poll', async () => {
    const { holder, other } = await withSlotTaken();
    const prompts = Array.from({ length: 20 }, (_, n) => `prompt ${n}.`);
    const calls = prompts.map((prompt) => other.call(prompt));
    await other.answered();
    other.clock.increment(100);
    await other.answered();
    expect(other.acquire).toHaveBeenCalledTimes(2);
    expect(other.limited.status()).toEqual({ active: 0, queued: 20 });

    await holder.close();
    other.clock.increment(100);
    for (const [n, prompt] of prompts.entries()) {
      await until(() => other.sent.length === n + 1);
      expect(JSON.stringify(other.sent[n].request)).toContain(prompt);
      other.sent[n].answer('ok');
    }
    expect(await Promise.all(calls)).toEqual(Array(20).fill('ok'));
  });

  test.each([0, 2])('no more than maxQueued (%i) wait for the slots of others', async (maxQueued) => {
    const { holder, other } = await withSlotTaken({ maxQueued });
    const calls = [1, 2, 3, 4].map(() => other.call());
    expect(await Promise.all(calls.slice(maxQueued))).toEqual(Array(4 - maxQueued).fill('queue_full'));
    expect(other.limited.status().queued).toBe(maxQueued);
    expect(holder.limited.status()).toEqual({ active: 1, queued: 0 });
  });

  test('a waiter can be cancelled, and times out at its deadline', async () => {
    const { other } = await withSlotTaken();
    const aborter = new AbortController();
    const [cancelled, late] = [other.call('Hi', { signal: aborter.signal }), other.call()];
    await other.answered();
    aborter.abort();
    expect(await cancelled).toBe('cancelled');
    other.clock.increment(600_000);
    expect(await late).toBe('timeout');
    await other.close();
    expect([other.sent.length, other.clock.timers.size]).toEqual([0, 0]);
  });

  test('a lease is renewed while it is held, and lapses when it is not', async () => {
    const { db, holder, other } = await withSlotTaken();
    await db.age(20_000);
    const expiry = async () => Number((await db.query('SELECT expires_at FROM sluice_slots'))[0].expires_at);
    const before = await expiry();
    holder.clock.increment(10_000);
    await until(async () => (await expiry()) > before);
    await db.age(20_000);
    void other.call();
    await other.answered();
    expect(other.sent).toHaveLength(0);

    await db.age(10_000);
    other.clock.increment(100);
    await until(() => other.sent.length);
    // The first holder, waking, cannot give up what is no longer its own.
    await holder.close();
    expect(await leases(db)).toBe(1);
  });

  test('a cancel while the acquire is in flight gives the slot back, and closing waits for that', async () => {
    const db = await create();
    const { call, close, acquire, sent, clock } = await replica(db, { maxConcurrent: 1 });
    const aborter = new AbortController();
    const cancelled = call('Hi', { signal: aborter.signal });
    aborter.abort();
    expect(await cancelled).toBe('cancelled');
    await close();
    expect(acquire.mock.settledResults[0].value).toHaveLength(1);
    expect([await leases(db), sent.length, clock.timers.size]).toEqual([0, 0, 0]);
  });

  test('closing gives back the slots in use and leaves no timer', async () => {
    const { db, holder, held } = await withSlotTaken();
    await holder.close();
    expect([await held, await leases(db), holder.clock.timers.size]).toEqual(['closed', 0, 0]);
  });

  test('a replica with a long queue stands back, so that another gets a turn', async () => {
    const { holder, other } = await withSlotTaken();
    for (let n = 0; n < 5; n++) void holder.call();
    void other.call();
    await other.answered();
    holder.sent[0].answer('ok');
    await until(() => holder.sent.length === 2);
    holder.clock.increment(1000);
    holder.sent[1].answer('ok');
    await until(() => (other.clock.increment(100), other.sent.length));
    expect(holder.sent).toHaveLength(2);
  });

  test('when the store is slow, waiters fail and nothing is sent', async () => {
    const db = await create();
    const { call, sent } = await replica(db, { maxConcurrent: 2 }, { timeoutMs: 1000 });
    const unlock = await db.lock('sluice_slots');
    expect(await Promise.all([call(), call()])).toEqual(['store_failed', 'store_failed']);
    expect(sent).toEqual([]);
    await unlock();
  });
});
