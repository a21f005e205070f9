import { describe, expect, test } from 'vitest';
import { approve, principal } from '../agent/harness.js';
import { cluster, LEASE_MS } from '../agent/stored.js';
import { STORES } from '../support/stores.js';

describe.each(STORES)('$name', ({ create }) => {
  const approvals = () => cluster(create, { pay: { execution: 'requires-approval' } });

  test('a pause that no caller heard of can be decided from the store alone', async () => {
    const { a, replica, payments } = await approvals();
    const unheard = await a.run();
    const b = await replica();

    const [{ runId }] = await b.agent.runs({ status: 'paused' });
    const pending = await b.agent.pending(runId, { principal });
    expect(pending).toEqual(unheard.pending);
    expect(await b.resume(runId, approve({ pending }))).toMatchObject({ status: 'completed' });
    expect(payments).toHaveLength(1);
    expect(await b.agent.pending(runId, { principal })).toEqual([]);
  });

  test('pending calls are shown to nobody who could not resume the run', async () => {
    const { a } = await approvals();
    const { runId } = await a.run();
    for (const other of [{ subject: 'bob' }, { tenant: 'other' }]) {
      const asking = a.agent.pending(runId, { principal: { ...principal, ...other } });
      await expect(asking).rejects.toMatchObject({ code: 'not_found' });
    }
  });

  test('a run whose intent is refused, just before a slow renewal commits, is left for a resume', async () => {
    const { a, db, replica, payments } = await cluster(create);
    a.hooks.begin = async (proceed) => {
      await db.age(LEASE_MS);
      return proceed().finally(() => db.age(-LEASE_MS));
    };
    await expect(a.run()).rejects.toMatchObject({ code: 'lease_lost' });

    await expect.poll(a.statuses).toEqual(['suspended']);
    const [{ runId }] = await a.agent.runs();
    expect(await (await replica()).resume(runId)).toMatchObject({ status: 'completed' });
    expect(payments).toHaveLength(1);
  });
});
