import { defineOutput } from 'sluice-ai/agent';
import { ToolRefusal } from 'sluice-ai/tools';
import { describe, expect, test, vi } from 'vitest';
import { failureOf, until } from '../support/protocols.js';
import { STORES } from '../support/stores.js';
import { approve, calls, expectValidHistory, gate, principal, rest, resultsIn, rolesOf } from './harness.js';
import { callsThenDone, cluster, LEASE_MS, storeDown } from './stored.js';

const codeOf = async (work) => (await failureOf(work)).code;
const UNCERTAIN = [expect.stringMatching(/^Uncertain/)];
const onlyRun = async ({ agent }) => (await agent.runs())[0].runId;

describe.each(STORES)('$name', ({ create }) => {
  /** Replica `a` waits at a gate in the given place, and `b` is sound. */
  async function heldAt(place) {
    const { db, payments, replica, a: b } = await cluster(create);
    const held = gate();
    const places = { validator: { validators: [held.wait] }, request: { script: held.wait } };
    const a = await replica(places[place] ?? { pay: { [place]: held.wait } });
    const outcome = a.run().catch((error) => error);
    await held.reached;
    return { db, payments, replica, a, b, held, outcome, runId: await onlyRun(b) };
  }

  test('a run is found by its id, within the rest of the query and by its own agent alone', async () => {
    const { a, replica } = await cluster(create);
    await a.run();
    const { runId } = await a.run();

    expect(await a.agent.runs({ runId, tenant: 'acme', limit: 1 })).toMatchObject([{ runId }]);
    expect(await a.agent.runs({ runId, tenant: 'rival' })).toEqual([]);
    expect(await a.agent.runs({ runId, status: 'paused' })).toEqual([]);
    expect(await a.agent.runs({ runId: 'unknown' })).toEqual([]);
    expect(await (await replica({ name: 'other' })).agent.runs({ runId })).toEqual([]);
    await expect(a.agent.runs({ runId: 7 })).rejects.toThrow('query.runId');
  });

  test("a run's id is a UUID of version 7, which starts with the time", async () => {
    const { a } = await cluster(create);
    const before = Date.now();
    const { runId } = await a.run();
    expect(runId).toMatch(/^\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}$/);
    const time = parseInt(runId.replace('-', '').slice(0, 12), 16);
    expect([time >= before, time <= Date.now()]).toEqual([true, true]);
  });

  describe('a payment whose reply is lost', () => {
    async function lost() {
      const { a, replica, payments } = await cluster(create);
      const unlucky = await replica({ pay: { handler: () => Promise.reject(new Error('reset')) } });
      const { status, runId, receipts } = await unlucky.run();
      expect(status).toBe('uncertain');
      return { a, payments, runId, executionId: receipts[0].executionId };
    }

    test('is not repeated, and the model gets no turn, until it is reconciled', async () => {
      const { a, payments, runId, executionId } = await lost();

      expect(await a.resume(runId)).toMatchObject({ status: 'uncertain', receipts: [{ executionId }] });
      expect(await a.journal.uncertain({ tenant: 'acme' })).toMatchObject([
        { executionId, runId, arguments: { amount: 5 }, idempotencyKey: payments[0].key },
      ]);
      expect([payments.length, a.provider.requests.length]).toEqual([1, 0]);
    });

    test('has the result that the host found, if it was committed', async () => {
      const { a, payments, runId, executionId } = await lost();
      await a.journal.reconcile(executionId, { committed: true, result: 'found' });
      const { output, messages, receipts } = await a.resume(runId);

      expect([output, resultsIn(messages), payments.length]).toEqual(['Done.', ['found'], 1]);
      expect(receipts).toMatchObject([{ executionId, state: 'succeeded' }]);
    });

    test('runs again under the same key, if it was not', async () => {
      const { a, payments, runId, executionId } = await lost();
      await a.journal.reconcile(executionId, { committed: false });

      expect((await a.resume(runId)).receipts).toMatchObject([
        { executionId, state: 'failed' },
        { state: 'succeeded' },
      ]);
      expect(payments).toEqual([payments[0], payments[0]]);
    });
  });

  describe('a finding that a late handler contradicts', () => {
    /** The host finds `committed`, and then the handler does the opposite. */
    async function contradicted(committed) {
      const { db, replica, a, b, held, outcome, runId, payments } = await heldAt('handler');
      const closing = a.registry.close({ graceMs: 0 });
      const [{ executionId }] = (await outcome).receipts;
      await b.journal.reconcile(executionId, { committed });
      if (committed) held.fail(new ToolRefusal('Declined.'));
      else held.open('late');
      await closing;
      const listed = () => b.journal.contradicted({ tenant: 'acme' });
      expect(await listed()).toMatchObject([{ executionId }]);
      async function settle() {
        await b.journal.reconcile(executionId, { committed: !committed, result: 'late' });
        expect(await listed()).toEqual([]);
      }
      return { db, replica, b, runId, payments, settle };
    }

    test.each([
      [false, 'late', 1],
      [true, 'paid', 2],
    ])('is put right for a run that has not resumed (committed: %s)', async (committed, result, attempts) => {
      const { b, runId, payments, settle } = await contradicted(committed);
      await settle();
      const { messages } = await b.resume(runId);
      expect([resultsIn(messages), payments.length]).toEqual([[result], attempts]);
    });

    test('is settled after the run has paid again under the same key', async () => {
      const { db, b, runId, payments, settle } = await contradicted(false);
      await b.resume(runId);
      await settle();
      expect(
        await db.query('SELECT idempotency_key AS key, state, result FROM sluice_executions ORDER BY seq'),
      ).toMatchObject([
        { state: 'succeeded', result: '"late"' },
        { state: 'succeeded', result: '"paid"', key: payments[0].key },
      ]);
    });

    test('stands for the call, if a second attempt that was in doubt turns out to have had no effect', async () => {
      const { replica, b, runId, payments, settle } = await contradicted(false);
      const unlucky = await replica({ pay: { handler: () => Promise.reject(new Error('reset')) } });
      const [first, second] = (await unlucky.resume(runId)).receipts;
      await settle();
      expect((await b.resume(runId)).status).toBe('uncertain');
      await b.journal.reconcile(second.executionId, { committed: false });

      const { messages, receipts } = await b.resume(runId);
      expect([resultsIn(messages), payments.length]).toEqual([['late'], 2]);
      expect(receipts).toEqual([
        { ...first, state: 'succeeded' },
        { ...second, state: 'failed' },
      ]);
    });
  });

  describe('a drain', () => {
    test('lets the tool in flight finish, and one replica of two goes on from there', async () => {
      const { a, b, held, outcome, runId, payments } = await heldAt('handler');
      const closing = a.registry.close();
      held.open('paid');
      expect((await outcome).status).toBe('suspended');
      await closing;

      expect(await b.agent.runs({ status: ['suspended', 'abandoned'] })).toMatchObject([
        { runId, ...principal },
      ]);
      const [first, second] = await Promise.allSettled([b.resume(runId), b.resume(runId)]);
      expect((first.value ?? second.value).output).toBe('Done.');
      expect((first.reason ?? second.reason).code).toBe('conflict');
      expect([payments.length, a.provider.requests.length, b.provider.requests.length]).toEqual([1, 1, 1]);
    });

    test.each([
      ['request', 'completed', ['paid']],
      ['authorize', 'completed', ['paid']],
      ['validator', 'completed', ['paid']],
      ['handler', 'uncertain', UNCERTAIN],
    ])(
      'whose grace ends in the %s leaves a run that resumes as %s, with one payment',
      async (place, status, results) => {
        const { a, b, outcome, runId, payments } = await heldAt(place);
        void a.registry.close({ graceMs: 0 });
        const stopped = await outcome;
        expect(stopped.status).toBe(status === 'uncertain' ? status : 'suspended');
        await expectValidHistory(stopped.messages);
        const resumed = await b.resume(runId);

        expect([resumed.status, resultsIn(resumed.messages), payments.length]).toEqual([status, results, 1]);
      },
    );
  });

  describe('a replica that froze past its lease', () => {
    async function frozenAt(place) {
      const rig = await heldAt(place);
      expect(await codeOf(rig.b.resume(rig.runId))).toBe('conflict');
      await rig.db.age(LEASE_MS);
      expect(await rig.b.statuses()).toEqual(['abandoned']);
      return rig;
    }

    test('in a request commits no checkpoint, and its request is counted as unknown', async () => {
      const { a, b, held, outcome, runId, payments } = await frozenAt('request');
      held.open(calls(['pay', { amount: 999 }]));
      expect((await outcome).code).toBe('lease_lost');
      await a.registry.close();
      const { ledger } = await b.resume(runId);

      expect(payments.map(({ args }) => args.amount)).toEqual([5]);
      expect(ledger.entries.map(({ state }) => state)).toEqual(['unknown', 'reported', 'reported']);
    });

    test('in a request, and the next one too, leaves both requests counted', async () => {
      const { db, replica, b, runId } = await frozenAt('request');
      const held = gate();
      void (await replica({ script: held.wait })).resume(runId).catch(() => {});
      await held.reached;
      await db.age(LEASE_MS);
      const { ledger } = await b.resume(runId);

      expect(ledger.entries.map(({ state }) => state)).toEqual([
        'unknown',
        'unknown',
        'reported',
        'reported',
      ]);
    });

    test('in a request has it counted, though the next replica is drained before it asks', async () => {
      const { replica, b, runId } = await frozenAt('request');
      const next = await replica();
      next.hooks.claim = (proceed) => (void next.agent.close({ graceMs: 1000 }), proceed());
      expect((await next.resume(runId)).status).toBe('suspended');
      const { ledger } = await b.resume(runId);

      expect(ledger.entries.map(({ state }) => state)).toEqual(['unknown', 'reported', 'reported']);
    });

    test('in the request after its payment has that counted, and does not pay again', async () => {
      const { db, replica, a: b, payments } = await cluster(create);
      const held = gate();
      const a = await replica({
        script: ({ messages }) => (messages.length > 1 ? held.wait() : calls('pay')),
      });
      void a.run().catch(() => {});
      await held.reached;
      await db.age(LEASE_MS);
      const { ledger, messages } = await b.resume(await onlyRun(b));

      expect(ledger.entries.map(({ state }) => state)).toEqual(['reported', 'unknown', 'reported']);
      expect([rolesOf(messages), payments.length]).toEqual([['user', 'assistant', 'tool', 'assistant'], 1]);
    });

    test('before a payment commits no intent', async () => {
      const { a, b, held, outcome, runId, payments } = await frozenAt('authorize');
      held.open(true);
      expect((await outcome).code).toBe('lease_lost');
      await a.registry.close();
      expect(payments).toEqual([]);

      expect((await b.resume(runId)).status).toBe('completed');
      expect(payments).toHaveLength(1);
    });

    test('in a payment leaves it uncertain, and its late result is evidence', async () => {
      const { a, b, held, outcome, runId, payments } = await frozenAt('handler');
      expect((await b.resume(runId)).status).toBe('uncertain');
      held.open('paid');
      expect((await outcome).code).toBe('lease_lost');
      await a.registry.close();

      expect(await b.journal.uncertain({ tenant: 'acme' })).toMatchObject([{ evidence: { result: 'paid' } }]);
      expect([await b.statuses(), payments.length]).toEqual([['uncertain'], 1]);
    });

    test('after a payment that the journal has does not lose its result', async () => {
      const { b, held, outcome, runId, payments } = await frozenAt('handler');
      held.open('paid');
      await outcome;

      expect(resultsIn((await b.resume(runId)).messages)).toEqual(['paid']);
      expect(payments).toHaveLength(1);
    });

    test('leaves its payment in doubt for a resume that cannot read the journal', async () => {
      const { b, runId } = await frozenAt('handler');
      b.hooks.recover = storeDown;
      const error = await failureOf(b.resume(runId));

      expect(error).toMatchObject({ code: 'store_failed', effect: 'unknown' });
      expect(resultsIn(error.messages)).toEqual(UNCERTAIN);
    });
  });

  test('a reply whose check a lost lease cut short is asked for again, should the lease hold after all', async () => {
    const { a, b, outcome, runId } = await heldAt('validator');
    a.hooks.renew = () => 'lost';
    a.clock.increment(LEASE_MS / 3);
    expect((await outcome).code).toBe('lease_lost');
    await until(async () => (await b.statuses())[0] === 'suspended');

    expect(rolesOf((await b.resume(runId)).messages)).toEqual(['user', 'assistant', 'tool', 'assistant']);
  });

  test('a live replica renews its lease', async () => {
    const { a, db } = await heldAt('validator');
    a.hooks.renew = vi.fn((proceed) => proceed());
    await db.age(LEASE_MS / 2);
    a.clock.increment(LEASE_MS / 3);
    await a.hooks.renew.mock.results[0].value;
    await db.age(LEASE_MS / 2);
    expect(await a.statuses()).toEqual(['running']);
  });

  describe('a cancel by id from another replica', () => {
    test.each([
      ['request', calls('pay')],
      ['authorize', true],
    ])('in the %s stops the run before its payment', async (place, answer) => {
      const { b, held, outcome, runId, payments } = await heldAt(place);
      expect(await b.agent.cancel(runId, { principal })).toBe(true);
      held.open(answer);

      expect([(await outcome).code, payments, await b.statuses()]).toEqual(['cancelled', [], ['cancelled']]);
    });

    test('aborts the work in flight at the next renewal', async () => {
      const { a, b, outcome, runId } = await heldAt('validator');
      await b.agent.cancel(runId, { principal });
      a.clock.increment(LEASE_MS / 3);
      expect((await outcome).code).toBe('cancelled');
    });
  });

  describe('a store that fails', () => {
    test('because its database is gone gives a typed error, and nothing is sent', async () => {
      const { a } = await cluster(create);
      await a.connection.query('ALTER TABLE sluice_runs RENAME TO gone');

      expect(await failureOf(a.run())).toMatchObject({ code: 'store_failed', effect: 'none' });
      expect(a.provider.requests).toEqual([]);
    });

    test("because it is locked gives a typed error at the run's deadline, and no payment", async () => {
      const { db, a, held, outcome, payments } = await heldAt('request');
      const unlock = await db.lock('sluice_runs');
      held.open(calls('pay'));
      await rest();
      a.clock.increment(30 * 60_000);

      expect([(await outcome).code, payments]).toEqual(['timeout', []]);
      await unlock();
    });

    const failures = ['renew', 'begin', 'finish', 'release'].flatMap((write) => [
      [write, 'before', storeDown],
      [write, 'after', (proceed) => proceed().then(storeDown)],
    ]);
    test.each(failures)(
      'at one %s, %s it commits, loses no run and pays once',
      async (write, _when, fail) => {
        const { a, replica, payments } = await cluster(create);
        a.hooks[write] = (proceed) => (delete a.hooks[write], fail(proceed));
        const { code, runId } = await a.run().catch((error) => error);
        await a.registry.close();
        const b = await replica();
        for (const run of await b.agent.runs({ status: 'suspended' })) await b.resume(run.runId);

        expect(code).toBe(write === 'finish' ? undefined : 'store_failed');
        expect(await b.agent.runs()).toMatchObject([{ runId, status: 'completed' }]);
        expect([payments.length, a.provider.requests.length + b.provider.requests.length]).toEqual([1, 2]);
      },
    );

    test.each([
      ['kept', 7, []],
      ['asked for again if it is not JSON', new Date(7), [['user', 'assistant', 'user']]],
    ])('at the last write leaves the answer %s', async (_name, value, requests) => {
      const output = defineOutput({ schema: { type: 'object' }, finish: () => value });
      const { a, replica } = await cluster(create, { output, outputMode: 'native', script: () => '{}' });
      a.hooks.release = () => (delete a.hooks.release, storeDown());
      const { runId } = await failureOf(a.run());
      await a.registry.close();
      const b = await replica();

      expect((await b.resume(runId)).output).toEqual(value);
      expect(b.provider.requests.map(({ messages }) => rolesOf(messages))).toEqual(requests);
    });

    test.each([
      ['before', storeDown, 'paused'],
      ['after', (proceed) => proceed().then(storeDown), 'suspended'],
    ])('%s a claim commits does not lose the approval', async (_when, fail, status) => {
      const { a, replica, payments } = await cluster(create, { pay: { execution: 'requires-approval' } });
      const pause = await a.run();
      a.hooks.claim = fail;
      expect(await codeOf(a.resume(pause.runId, approve(pause)))).toBe('store_failed');
      await a.registry.close();
      const b = await replica();

      expect(await b.statuses()).toEqual([status]);
      await b.resume(pause.runId, status === 'paused' ? approve(pause) : []);
      expect(payments).toHaveLength(1);
    });
  });

  test.each([
    ['store_failed', () => storeDown()],
    ['closed', ({ agent }) => void agent.close()],
  ])(
    'a run that ends in %s as it is created is not left for another replica to start',
    async (code, spoil) => {
      const { a } = await cluster(create);
      a.hooks.create = (proceed) => proceed().then(() => spoil(a));

      expect(await failureOf(a.run())).toMatchObject({ code, effect: 'none' });
      await a.registry.close();
      expect(await a.statuses()).toEqual(['failed']);
    },
  );

  test.each([
    ['completed', 'a close', {}],
    ['completed', 'a cancel', {}],
    ['paused', 'a cancel', { execution: 'requires-approval' }],
  ])('a run that is being stored as %s says so, though %s comes meanwhile', async (status, what, pay) => {
    const { a } = await cluster(create, { pay, script: callsThenDone('pay') });
    const aborter = new AbortController();
    a.hooks.release = (proceed) => (what === 'a close' ? void a.agent.close() : aborter.abort(), proceed());

    expect((await a.run({ signal: aborter.signal })).status).toBe(status);
    expect(await a.statuses()).toEqual([status]);
  });
});
