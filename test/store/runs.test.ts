import { describe, expect, test } from 'vitest';
import { PARTS } from '../../src/store/contract.js';
import { STORES } from '../support/stores.js';

const RUN = { agent: 'support', version: '1', tenant: 'acme', subject: 'ann', state: '"start"' };
const lease = (runId = 'run', token = 'first') => ({ runId, token });
const intent = (executionId, held = lease()) => ({
  executionId,
  key: `${held.runId}/call`,
  tenant: 'acme',
  subject: 'ann',
  tool: 'pay',
  arguments: { cents: 5 },
  timeoutMs: 30_000,
  lease: held,
});

describe.each(STORES)('runs on $name', ({ create }) => {
  async function started() {
    const db = await create();
    const store = await db.open();
    const { runs, journal } = store[PARTS];
    await runs.create(RUN, lease(), 60_000);
    return { db, store, runs, journal, read: (runId = 'run') => runs.read('support', 'acme', runId) };
  }

  test('only its agent and tenant can read or cancel a run', async () => {
    const { runs, read } = await started();
    expect(await runs.read('support', 'other', 'run')).toBeUndefined();
    expect(await runs.read('other', 'acme', 'run')).toBeUndefined();
    expect(await runs.cancel('support', 'other', 'run')).toBe(false);
    expect(await read()).toMatchObject({ status: 'running', subject: 'ann', version: '1', state: '"start"' });
  });

  test('writes that nobody waited for land in order, and a read sees them', async () => {
    const { runs, read } = await started();
    for (let step = 0; step < 20; step++) void runs.renew(lease(), 60_000, `${step}`);
    void runs.renew(lease(), 60_000);
    expect(await read()).toMatchObject({
      state: '"start"',
      changes: Array.from({ length: 20 }, (_, step) => `${step}`),
      revision: 21,
    });
    void runs.release(lease(), { status: 'completed', state: '"ignored"' });
    expect(await runs.list({ agent: 'support', limit: 9 })).toMatchObject([{ status: 'completed' }]);
    expect(await read()).toMatchObject({ state: undefined, changes: [] });
  });

  test('a release without a state keeps the checkpoints, and a claim replaces them', async () => {
    const { runs, read } = await started();
    await runs.renew(lease(), 60_000, '1');
    await runs.release(lease(), { status: 'suspended', state: undefined });
    expect(await read()).toMatchObject({
      status: 'suspended',
      state: '"start"',
      changes: ['1'],
      revision: 3,
    });
    await runs.claim(lease('run', 'second'), 3, '2', 60_000);
    expect(await read()).toMatchObject({ state: '2', changes: [] });
  });

  test("a host that deletes a tenant's runs deletes their checkpoints too", async () => {
    const { db, runs } = await started();
    await runs.create({ ...RUN, tenant: 'other' }, lease('kept'), 60_000);
    for (const runId of ['run', 'kept']) await runs.renew(lease(runId), 60_000, '1');
    await db.query("DELETE FROM sluice_runs WHERE tenant = 'acme'");
    expect(await db.query('SELECT run_id FROM sluice_run_changes')).toEqual([{ run_id: 'kept' }]);
  });

  test('a cancel that races with checkpoints on another replica leaves none of them', async () => {
    const { db, runs } = await started();
    const other = (await db.open())[PARTS].runs;
    for (let round = 0; round < 30; round++) {
      const held = lease(`run-${round}`);
      await runs.create(RUN, held, 60_000);
      await Promise.all([runs.renew(held, 60_000, '1'), other.cancel('support', 'acme', held.runId)]);
    }
    expect(await db.query('SELECT * FROM sluice_run_changes')).toEqual([]);
  });

  test.each(['paused', 'suspended', 'uncertain'])('one of many replicas claims a %s run', async (status) => {
    const { db, runs, read } = await started();
    await runs.release(lease(), { status, state: '1' });
    const { revision } = await read();
    const replicas = await Promise.all([1, 2, 3, 4].map(() => db.open()));
    const claims = await Promise.all(
      replicas.map((store, n) => store[PARTS].runs.claim(lease('run', `t${n}`), revision, `${n}`, 60_000)),
    );
    expect(claims.filter(Boolean)).toHaveLength(1);
    expect(await read()).toMatchObject({ status: 'running', state: `${claims.indexOf(true)}` });
  });

  test('an execution that was wrongly found void takes its key back, and no other begins under it', async () => {
    const { journal } = await started();
    const late = { state: 'succeeded', result: 'late' };
    await journal.begin(intent('first'));
    await journal.finish('first', { state: 'uncertain' });
    await journal.reconcile('first', { state: 'void' });
    await journal.begin(intent('second'));
    await journal.addEvidence('first', late);
    await journal.reconcile('first', late);
    await journal.finish('second', { state: 'void' });
    expect(await journal.begin(intent('third'))).toEqual({ executionId: 'first', ...late });
  });

  test('a run under a live lease, or a pause that has expired, cannot be claimed', async () => {
    const { db, runs, read } = await started();
    expect(await runs.claim(lease('run', 'second'), 1, '1', 60_000)).toBe(false);
    await runs.release(lease(), { status: 'paused', state: '1', ttlMs: 60_000 });
    await db.age(60_001);
    expect(await read()).toMatchObject({ status: 'expired', revision: 2 });
    expect(await runs.claim(lease('run', 'second'), 2, '1', 60_000)).toBe(false);
  });

  test('a lapsed lease commits no checkpoint and no intent, before or after another claims the run', async () => {
    const { db, runs, journal, read } = await started();
    async function expectFenced() {
      expect(await runs.renew(lease(), 60_000, '"late"')).toBe('lost');
      expect(await runs.release(lease(), { status: 'failed', state: undefined })).toBe('lost');
      await expect(journal.begin(intent('late'))).rejects.toMatchObject({ code: 'lease_lost' });
    }
    await db.age(60_001);
    await expectFenced();
    expect(await read()).toMatchObject({ status: 'abandoned', state: '"start"', changes: [] });
    expect(await runs.claim(lease('run', 'second'), 1, '"next"', 60_000)).toBe(true);
    await expectFenced();
    expect(await journal.recover('run/call')).toBeUndefined();
  });

  test('a cancel ends the lease at once', async () => {
    const { runs, journal, read } = await started();
    expect(await runs.cancel('support', 'acme', 'run')).toBe(true);
    expect(await runs.renew(lease(), 60_000, '1')).toBe('cancelled');
    await expect(journal.begin(intent('late'))).rejects.toMatchObject({ code: 'lease_lost' });
    expect(await read()).toMatchObject({ status: 'cancelled', state: undefined });
    expect(await runs.cancel('support', 'acme', 'run')).toBe(false);
  });

  test('runs are listed oldest first, by status and tenant, in pages', async () => {
    const { db, runs } = await started();
    await db.age(60_001);
    await runs.create(RUN, lease('c'), 60_000);
    await runs.create({ ...RUN, tenant: 'other' }, lease('b'), 60_000);
    const ids = async (query) =>
      (await runs.list({ agent: 'support', limit: 9, ...query })).map(({ runId }) => runId);
    expect(await ids({})).toEqual(['run', 'c', 'b']);
    expect(await ids({ status: ['abandoned', 'suspended'] })).toEqual(['run']);
    expect(await ids({ status: ['running'], tenant: 'acme' })).toEqual(['c']);
    expect(await ids({ status: [] })).toEqual([]);
    expect(await ids({ after: 'run', limit: 1 })).toEqual(['c']);
  });

  test('a key has one execution, until that one turns out void', async () => {
    const { journal } = await started();
    const priors = await Promise.all(['a', 'b', 'c'].map((id) => journal.begin(intent(id))));
    const executionId = 'abc'[priors.indexOf(undefined)];
    expect(priors.filter(Boolean)).toEqual(Array(2).fill({ executionId, state: 'uncertain' }));
    void journal.finish(executionId, { state: 'void' });
    expect(await journal.begin(intent('d'))).toBeUndefined();
    void journal.finish('d', { state: 'succeeded', result: null });
    expect(await journal.begin(intent('e'))).toEqual({ executionId: 'd', state: 'succeeded', result: null });
  });

  test('once a run has changed hands, the old replica can only add evidence', async () => {
    const { journal } = await started();
    await journal.begin(intent('a'));
    expect(await journal.recover('run/call')).toEqual({ executionId: 'a', state: 'uncertain' });
    await journal.finish('a', { state: 'succeeded', result: 7 });
    await journal.finish('a', { state: 'uncertain' });
    expect(await journal.uncertain({ tenant: 'acme', limit: 9 })).toMatchObject([
      { executionId: 'a', runId: 'run', evidence: { state: 'succeeded', result: 7 } },
    ]);
    void journal.reconcile('a', { state: 'succeeded', result: 8 }, 'acme');
    expect(await journal.recover('run/call')).toEqual({ executionId: 'a', state: 'succeeded', result: 8 });
  });

  test('pruning keeps the runs that can resume, their executions, and all unreconciled ones', async () => {
    const { db, store, runs, journal } = await started();
    for (const status of [
      'paused',
      'expired',
      'suspended',
      'uncertain',
      'abandoned',
      'completed',
      'failed',
    ]) {
      await runs.create(RUN, lease(status), 60_000);
      await journal.begin(intent(status, lease(status)));
      await journal.finish(status, { state: status === 'failed' ? 'uncertain' : 'succeeded' });
      if (status === 'expired') await runs.release(lease(status), { status: 'paused', state: '1', ttlMs: 1 });
      else if (status !== 'abandoned') await runs.release(lease(status), { status, state: '1', ttlMs: 1e9 });
    }
    expect(await store.prune({ olderThanMs: 60_000 })).toMatchObject({ runs: 0, executions: 0 });
    await db.age(1e6);
    expect(await store.prune({ olderThanMs: 60_000 })).toMatchObject({ runs: 3, executions: 2 });
    const ids = async (table) => (await db.query(`SELECT id FROM ${table} ORDER BY seq`)).map(({ id }) => id);
    expect(await ids('sluice_runs')).toEqual(['run', 'paused', 'suspended', 'uncertain', 'abandoned']);
    expect(await ids('sluice_executions')).toEqual([
      'paused',
      'suspended',
      'uncertain',
      'abandoned',
      'failed',
    ]);
  });
});
