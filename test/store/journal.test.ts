import { ToolRefusal } from 'sluice-ai/tools';
import { describe, expect, test, vi } from 'vitest';
import { STORES } from '../support/stores.js';
import { outcomeOf, payments } from './fixtures.js';

function loseReply() {
  throw new Error('The reply was lost.');
}

describe.each(STORES)('the journal on $name', ({ create }) => {
  const states = async (db) =>
    (await db.query('SELECT state FROM sluice_executions')).map(({ state }) => state);

  test('the intent is committed before the handler starts, and the outcome before the caller hears', async () => {
    const db = await create();
    const { session } = await payments(await db.open(), () => states(db));
    expect(await session.execute('pay', {})).toMatchObject({ state: 'succeeded', result: ['running'] });
    expect(await states(db)).toEqual(['succeeded']);
  });

  test('an uncertain execution is listed at once, for its tenant alone, with its arguments intact', async () => {
    const { executor, session } = await payments(await (await create()).open(), loseReply);
    const args = { memo: "nul \0, half \ud83d, '); DROP TABLE x; -- ? $1" };
    const { executionId, state } = await session.execute('pay', args);
    expect(state).toBe('uncertain');
    const [listed, ...rest] = await executor.uncertain({ tenant: 'acme' });
    expect(rest).toEqual([]);
    expect(listed).toMatchObject({ executionId, idempotencyKey: executionId, tool: 'pay', arguments: args });
    expect(Math.abs(listed.startedAt - Date.now())).toBeLessThan(60_000);
    expect(await executor.uncertain({ tenant: 'other' })).toEqual([]);
  });

  test('uncertain executions come oldest first, in pages, and a refusal is not among them', async () => {
    const { executor, session } = await payments(await (await create()).open(), (_, { refuse }) => {
      throw refuse ? new ToolRefusal('No.') : new Error();
    });
    const ids = [];
    for (const refuse of [false, true, false, false]) {
      ids.push((await session.execute('pay', { refuse })).executionId);
    }
    const page = async (query) =>
      (await executor.uncertain({ tenant: 'acme', ...query })).map((e) => e.executionId);
    expect(await page({ limit: 2 })).toEqual([ids[0], ids[2]]);
    expect(await page({ after: ids[2] })).toEqual([ids[3]]);
  });

  test('an uncertain execution is found by its id, by its tenant alone', async () => {
    const { executor, session } = await payments(await (await create()).open(), loseReply);
    await session.execute('pay', {});
    const { executionId } = await session.execute('pay', {});
    const find = (query) => executor.uncertain({ tenant: 'acme', executionId, limit: 1, ...query });
    expect(await find()).toMatchObject([{ executionId }]);
    expect(await find({ tenant: 'other' })).toEqual([]);
    await expect(find({ executionId: 7 })).rejects.toThrow('query.executionId');
    await executor.reconcile(executionId, { committed: true });
    expect(await find()).toEqual([]);
  });

  test('an execution is reconciled once, and not by another tenant', async () => {
    const db = await create();
    const { executor, session } = await payments(await db.open(), loseReply);
    const { executionId } = await session.execute('pay', {});
    const foreign = executor.reconcile(executionId, { committed: true, tenant: 'other' });
    await expect(foreign).rejects.toMatchObject({ code: 'not_found' });
    const other = await payments(await db.open(), loseReply);
    const results = await Promise.allSettled([
      executor.reconcile(executionId, { committed: true, result: 1 }),
      other.executor.reconcile(executionId, { committed: false }),
    ]);
    expect(results.map(({ reason }) => reason?.code).filter(Boolean)).toEqual(['conflict']);
    expect(await executor.uncertain({ tenant: 'acme' })).toEqual([]);
  });

  test('an intent with no outcome becomes uncertain after its timeout and the margin', async () => {
    const db = await create();
    let finish;
    const { executor, session } = await payments(await db.open(), () => new Promise((end) => (finish = end)));
    const executing = session.execute('pay', {});
    await vi.waitUntil(() => finish);
    await db.age(30_000);
    expect(await executor.uncertain({ tenant: 'acme' })).toEqual([]);
    await db.age(10_000);
    const [{ executionId }] = await executor.uncertain({ tenant: 'acme' });
    await executor.reconcile(executionId, { committed: false });
    finish();
    await executing;
    expect(await states(db)).toEqual(['void']);
  });

  test('a late result is kept as evidence', async () => {
    let finish;
    const store = await (await create()).open();
    const { executor, session } = await payments(store, () => new Promise((end) => (finish = end)));
    const aborter = new AbortController();
    const executing = session.execute('pay', {}, { signal: aborter.signal });
    await vi.waitUntil(() => finish);
    aborter.abort();
    expect((await executing).state).toBe('uncertain');
    finish({ receipt: 7 });
    await executor.close();
    expect(await executor.uncertain({ tenant: 'acme' })).toMatchObject([
      { evidence: { state: 'succeeded', result: { receipt: 7 } } },
    ]);
    expect(await executor.contradicted({ tenant: 'acme' })).toEqual([]);
  });

  test.each([
    { committed: false, late: 'succeeded', isListed: true },
    { committed: true, late: 'void', isListed: true },
    { committed: true, late: 'succeeded', isListed: false },
    { committed: false, late: 'void', isListed: false },
  ])(
    'after a finding of committed: $committed, a handler that ends $late contradicts it: $isListed',
    async ({ committed, late, isListed }) => {
      let handler;
      const db = await create();
      const store = await db.open();
      const { executor, session } = await payments(
        store,
        () => new Promise((succeed, fail) => (handler = { succeed, fail })),
      );
      const aborter = new AbortController();
      const executing = session.execute('pay', {}, { signal: aborter.signal });
      await vi.waitUntil(() => handler);
      aborter.abort();
      const { executionId } = await executing;
      await executor.reconcile(executionId, { committed });
      expect(await executor.contradicted({ tenant: 'acme' })).toEqual([]);

      await db.age(120_000);
      if (late === 'succeeded') handler.succeed('receipt');
      else handler.fail(new ToolRefusal('Declined.'));
      await executor.close();
      await store.prune({ olderThanMs: 60_000 });

      const evidence = late === 'void' ? { state: late } : { state: late, result: 'receipt' };
      const listed = await executor.contradicted({ tenant: 'acme' });
      expect(listed).toMatchObject(isListed ? [{ executionId, tool: 'pay', evidence }] : []);
      expect(await executor.contradicted({ tenant: 'acme', after: executionId })).toEqual([]);
      expect(await executor.contradicted({ tenant: 'other' })).toEqual([]);
      expect(await executor.uncertain({ tenant: 'acme' })).toEqual([]);

      const settle = (finding) => outcomeOf(executor.reconcile(executionId, finding));
      expect(await settle({ committed })).toBe('conflict');
      expect(await settle({ committed: !committed, tenant: 'other' })).toBe('not_found');
      expect(await executor.contradicted({ tenant: 'acme', executionId })).toEqual(listed);
      expect(await settle({ committed: !committed })).toBe(isListed ? 'ok' : 'conflict');
      expect(await executor.contradicted({ tenant: 'acme' })).toEqual([]);
      expect(await settle({ committed })).toBe('conflict');
      expect(await settle({ committed: !committed })).toBe('conflict');
    },
  );

  test('the handler does not run if the intent cannot be written in time', async () => {
    const db = await create();
    const handler = vi.fn();
    const { session } = await payments(await db.open({ timeoutMs: 1000 }), handler);
    const unlock = await db.lock('sluice_executions');
    expect(await session.execute('pay', {})).toMatchObject({ code: 'store_failed' });
    expect(handler).not.toHaveBeenCalled();
    await unlock();
    expect((await session.execute('pay', {})).state).toBe('succeeded');
  });
});
