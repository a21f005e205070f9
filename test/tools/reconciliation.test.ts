import { expect, test } from 'vitest';
import { STORES } from '../support/stores.js';
import { ALICE, open } from './harness.js';

const openStore = async () => (await STORES[0].create()).open();

test('an uncertain execution is listed for its tenant until the host decides it', async () => {
  const { session, executor } = await open({ handler: () => JSON.parse('{') }, { store: await openStore() });
  const { executionId } = await session.execute('act', { amount: 5 });

  expect(await executor.uncertain({ tenant: 'acme' })).toMatchObject([
    { ...ALICE, executionId, tool: 'act', arguments: { amount: 5 } },
  ]);
  expect(await executor.uncertain({ tenant: 'beta' })).toEqual([]);
  await expect(executor.reconcile(executionId, { committed: true, tenant: 'beta' })).rejects.toMatchObject({
    code: 'not_found',
  });
  await executor.reconcile(executionId, { committed: true, result: 1 });
  expect(await executor.uncertain({ tenant: 'acme' })).toEqual([]);
});

test.each([0, 1, 2, 3])(
  'a result is never lost to a cancel that comes %i microtasks after it',
  async (ticks) => {
    const aborter = new AbortController();
    const abortAfter = (left) => (left === 0 ? aborter.abort() : queueMicrotask(() => abortAfter(left - 1)));
    const { session, executor } = await open(
      { handler: () => (abortAfter(ticks), 'receipt') },
      { store: await openStore() },
    );

    const outcome = await session.execute('act', {}, { signal: aborter.signal });
    await session.close();
    const [uncertain] = await executor.uncertain({ tenant: 'acme' });
    expect(outcome.result ?? uncertain.evidence?.result).toBe('receipt');
    await executor.close();
  },
);

test('without a store there is nothing to reconcile, and the error says so', async () => {
  const { executor } = await open();
  await expect(executor.uncertain({ tenant: 'acme' })).rejects.toMatchObject({ code: 'unsupported' });
});
