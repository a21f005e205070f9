import { describe, expect, test } from 'vitest';
import { failureOf } from '../support/protocols.js';
import { STORES } from '../support/stores.js';
import { approve, calls, gate, principal, resultsIn, tool } from './harness.js';
import { cluster, LEASE_MS } from './stored.js';

const look = tool('look', { handler: () => 'é'.repeat(500) });

/** A model that calls `look` this many times, and then replies as `last` does. */
const looking =
  (times, last = () => 'Done.') =>
  ({ messages }) =>
    resultsIn(messages).length < times ? calls('look') : last(messages);

describe.each(STORES)('checkpoints on $name', ({ create }) => {
  const changesIn = (db) => db.query('SELECT revision FROM sluice_run_changes ORDER BY revision');

  /** Replica `a` has taken five steps, and waits for the model. */
  async function midway(options = {}) {
    const rig = await cluster(create, { tools: [look], script: looking(5), ...options });
    const held = gate();
    const a = await rig.replica({ script: looking(5, held.wait) });
    const outcome = a.run().catch((error) => error);
    await held.reached;
    const [{ runId }] = await a.agent.runs();
    return { ...rig, a, b: rig.a, held, outcome, runId };
  }

  test('a late checkpoint writes no more than an early one', async () => {
    const { a } = await cluster(create, { tools: [look], script: looking(20) });
    const sizes = [];
    a.hooks.renew = (proceed, _lease, _leaseMs, text) => (sizes.push(text.length), proceed());
    await a.run();
    expect(sizes).toHaveLength(40);
    expect(Math.max(...sizes)).toBeLessThan(1.1 * Math.max(...sizes.slice(0, 4)));
  });

  test('a run whose replicas die in turn keeps its whole history, receipts and ledger', async () => {
    const { db, replica, runId } = await midway();
    await db.age(LEASE_MS);
    const held = gate();
    const second = await replica({ script: looking(8, held.wait) });
    second.resume(runId).catch(() => {});
    await held.reached;
    await db.age(LEASE_MS);
    const third = await replica({ script: looking(8) });
    const { receipts, ledger } = await third.resume(runId);

    expect(third.provider.requests.map(({ messages }) => messages)).toEqual([
      second.provider.requests.at(-1).messages,
    ]);
    expect(new Set(receipts.map(({ executionId }) => executionId)).size).toBe(8);
    expect(ledger.entries.map(({ state }) => state[0]).join('')).toBe('rrrrrurrrur');
  });

  test('a receipt that a resume has changed is read back as changed', async () => {
    const { db, a, replica } = await cluster(create);
    const unlucky = await replica({ pay: { handler: () => Promise.reject(new Error('reset')) } });
    const { runId, receipts } = await unlucky.run();
    await a.journal.reconcile(receipts[0].executionId, { committed: false });
    const held = gate();
    (await replica({ script: held.wait })).resume(runId).catch(() => {});
    await held.reached;
    await db.age(LEASE_MS);

    expect((await a.resume(runId)).receipts).toMatchObject([{ state: 'failed' }, { state: 'succeeded' }]);
  });

  test.each([
    ['completed', ({ held }) => held.open('Done.')],
    ['failed', ({ held }) => held.open({ error: { status: 400 } })],
    [
      'cancelled',
      async ({ b, runId, held }) => (await b.agent.cancel(runId, { principal }), held.open('Late.')),
    ],
  ])('a run that has %s leaves none of its conversation', async (status, end) => {
    const rig = await midway();
    expect(await changesIn(rig.db)).toHaveLength(10);
    await end(rig);
    await rig.outcome;
    await rig.a.registry.close();
    expect(await rig.db.query('SELECT status, state FROM sluice_runs')).toEqual([{ status, state: null }]);
    expect(await changesIn(rig.db)).toEqual([]);
  });

  test('a pause is stored whole, and resumes from there', async () => {
    const { db, b, held, outcome, runId } = await midway({ pay: { execution: 'requires-approval' } });
    held.open(calls('pay'));
    const pause = await outcome;
    expect(await changesIn(db)).toEqual([]);
    expect(resultsIn((await b.resume(runId, approve(pause))).messages)).toHaveLength(6);
  });

  test('a run that has lost a checkpoint is damaged, and is left as it is', async () => {
    const { db, b, runId } = await midway();
    await db.age(LEASE_MS);
    await db.query('DELETE FROM sluice_run_changes WHERE revision = 5');
    expect((await failureOf(b.resume(runId))).message).toContain('damaged');
    expect(await b.statuses()).toEqual(['abandoned']);
  });

  test('maxStateBytes bounds the whole state, though no one checkpoint comes near it', async () => {
    const { a } = await cluster(create, { tools: [look], script: looking(20), maxStateBytes: 10_000 });
    const { code, receipts } = await failureOf(a.run());
    expect([code, receipts.length]).toEqual(['request_too_large', 7]);
  });
});
