import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { inspect } from 'node:util';
import pg from 'pg';
import { postgresStore, sqliteStore } from 'sluice-ai/store';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PARTS } from '../../src/store/contract.js';
import { connect as connectTo } from '../support/store-connection.js';
import { STORES } from '../support/stores.js';
import { budgetOn, heldProvider, outcomeOf, payments } from './fixtures.js';

const CHARGE = { tokens: 1, costMicros: undefined, currency: undefined, timeoutMs: 60_000 };
const accountOf = (store) => store.account('acme', { period: 'total' });

test('a handle of the wrong kind is refused', async () => {
  await expect(sqliteStore('store.db')).rejects.toThrow('sqliteStore: db must be an open database');
  await expect(postgresStore(new pg.Client({ host: '127.0.0.1' }))).rejects.toThrow('must be a Pool of pg');
});

test('no rows are asked of a statement that has none, which better-sqlite3 refuses', async () => {
  const { handle } = (await STORES[0].create()).connection();
  function prepare(text) {
    const statement = handle.prepare(text);
    return {
      run: (...values) => statement.run(...values),
      all: (...values) => {
        if (!statement.reader) throw new TypeError('This statement returns no rows.');
        return statement.all(...values);
      },
    };
  }
  const store = await sqliteStore({ exec: (text) => handle.exec(text), prepare });
  const { session } = await payments(store, () => 'paid');
  expect((await session.execute('pay', {})).state).toBe('succeeded');
  await (await accountOf(store).reserve(CHARGE)).settle('released');
  const slots = store.slots('vendor');
  const leases = await slots.acquire(1, 1);
  await slots.renew(leases);
  await slots.release(leases[0]);
  expect((await store.prune({ olderThanMs: 0 })).executions).toBe(1);
});

describe.each(STORES)('a store on $name', ({ create }) => {
  test('a store that is newer than the code is refused', async () => {
    const db = await create();
    await db.open();
    await db.query('UPDATE sluice_schema SET version = 99');
    await expect(db.open()).rejects.toMatchObject({ code: 'version_mismatch' });
  });

  test('bad options are refused by name', async () => {
    const store = await (await create()).open();
    expect(() => store.account('acme', { period: 'week' })).toThrow('options.period must be one of');
    expect(() => store.account('', { period: 'day' })).toThrow('account: key must be');
    expect(() => store.slots('vendor', { leaseMs: 1 })).toThrow('options.leaseMs must be');
    await expect(store.prune({})).rejects.toThrow('options.olderThanMs is required');
  });

  test("no call is sent while the database is down, and the driver's words stay out of logs", async () => {
    const db = await create();
    const account = accountOf(await db.open());
    await db.query('DROP TABLE sluice_holds');
    const { provider, sent } = heldProvider();
    const error = await provider.chat('Hi', budgetOn(account)).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'store_failed', effect: 'none' });
    expect(error.thrown.message).toContain('sluice_holds');
    expect(inspect(error)).not.toContain('sluice_holds');
    expect([sent, await db.query('SELECT * FROM sluice_accounts')]).toEqual([[], []]);
  });

  test('a write waits for a lock without blocking the event loop', async () => {
    const db = await create();
    const account = accountOf(await db.open({ timeoutMs: 4000 }));
    const unlock = await db.lock('sluice_accounts');
    // The handle's own busy timeout is longer than the store's, so a write that blocked would fail.
    const reserving = account.reserve(CHARGE);
    for (let turn = 0; turn < 10; turn++) await nextTurn();
    await unlock();
    await reserving;
    expect((await account.status()).reserved.tokens).toBe(1);
  });

  test('under a lock that stays, every operation fails at its deadline, and the store recovers', async () => {
    const db = await create();
    const account = accountOf(await db.open({ timeoutMs: 1000 }));
    const unlock = await db.lock('sluice_accounts');
    const outcomes = await Promise.all(Array.from({ length: 20 }, () => outcomeOf(account.reserve(CHARGE))));
    expect(outcomes).toEqual(Array(20).fill('store_failed'));
    await unlock();
    expect(await outcomeOf(account.reserve(CHARGE))).toBe('ok');
  });

  test('pruning goes on until nothing old is left', async () => {
    const db = await create();
    const store = await db.open();
    await db.query(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1201)
      INSERT INTO sluice_slots SELECT 'vendor', i, 'dead', 0 FROM n`);
    await store.slots('other').acquire(1, 1);
    expect((await store.prune({ olderThanMs: 0 })).slots).toBe(1201);
  });
});

describe.each(STORES.filter(({ name }) => name !== 'PostgreSQL'))(
  "the host's handle of $name",
  ({ create }) => {
    test('commits are durable, and the busy timeout stays as the host set it', async () => {
      const { open, handle } = (await create()).connection();
      handle.exec('PRAGMA synchronous = OFF');
      await open();
      const pragma = (name) => Object.values(handle.prepare(`PRAGMA ${name}`).all()[0])[0];
      expect(['synchronous', 'journal_mode', 'busy_timeout'].map(pragma)).toEqual([2, 'wal', 5000]);
    });

    test('a busy timeout that the host sets later is kept too', async () => {
      const { open, handle } = (await create()).connection();
      const account = accountOf(await open());
      for (const timeout of [0, 70, 9000]) {
        handle.exec(`PRAGMA busy_timeout = ${timeout}`);
        await account.reserve(CHARGE);
        expect(handle.prepare('PRAGMA busy_timeout').all()).toEqual([{ timeout }]);
      }
    });

    test("a write waits for the host's transaction, and outlives its rollback", async () => {
      const { open, handle } = (await create()).connection();
      const account = accountOf(await open());
      handle.exec('BEGIN');
      const reserving = account.reserve(CHARGE);
      for (let turn = 0; turn < 10; turn++) await nextTurn();
      handle.exec('ROLLBACK');
      await reserving;
      expect((await account.status()).reserved.tokens).toBe(1);
    });
  },
);

describe.each(STORES.filter(({ name }) => name === 'PostgreSQL'))(
  "the host's pool of $name",
  ({ create }) => {
    /** A store behind a relay, so that its network can fail while other tests use the server. */
    async function relayed() {
      const db = await create();
      const url = new URL(db.address.url);
      const { hostname, port } = url;
      const sockets = [];
      const relay = createServer((near) => {
        const far = connect(Number(port), hostname);
        for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
        near.pipe(far).pipe(near);
      }).listen(0, '127.0.0.1');
      await once(relay, 'listening');
      url.port = relay.address().port;
      const { handle, open, close } = connectTo({ ...db.address, url: url.href });
      const cut = () => sockets.splice(0).forEach((socket) => socket.destroy());
      onTestFinished(() => close().then(() => (cut(), relay.close())));
      const silence = () => sockets.forEach((socket) => socket.unpipe());
      return { db, pool: handle, account: accountOf(await open({ timeoutMs: 2000 })), cut, silence };
    }

    test('connections that break, idle or in use, neither crash the process nor leak', async () => {
      const { db, pool, account, cut } = await relayed();
      await Promise.all([account.status(), account.status(), account.status()]);
      const unlock = await db.lock('sluice_accounts');
      const reserving = outcomeOf(account.reserve(CHARGE));
      await vi.waitUntil(() => pool.idleCount === 2);
      cut();
      expect(await reserving).toBe('store_failed');
      await vi.waitUntil(() => pool.totalCount === 0);
      await unlock();
      expect(await outcomeOf(account.reserve(CHARGE))).toBe('ok');
    });

    test.each([true, false])('with prepare: %s, statements are prepared or not', async (prepare) => {
      const { open, handle } = (await create()).connection();
      await accountOf(await open({ prepare })).reserve(CHARGE);
      const { rowCount } = await handle.query('SELECT 1 FROM pg_prepared_statements');
      expect(rowCount > 0).toBe(prepare);
    });

    test('a key is found without reading the journal through, even before the table has statistics', async () => {
      const db = await create();
      const { open, handle } = db.connection();
      const { journal } = (await open())[PARTS];
      await db.query(`ALTER TABLE sluice_executions SET (autovacuum_enabled = false);
        INSERT INTO sluice_executions
          (id, idempotency_key, tenant, subject, tool, arguments, state, started_at, expires_at, decided_at)
        SELECT n, n, 'acme', 'ann', 'pay', '{}', 'succeeded', 1, 1, 1 FROM generate_series(1, 20000) AS n`);
      const sent = vi.spyOn(pg.Client.prototype, 'query');
      onTestFinished(() => sent.mockRestore());
      await journal.recover('never begun');

      const [{ text, values }] = sent.mock.lastCall;
      const { rows } = await handle.query(`EXPLAIN ${text}`, values);
      expect(JSON.stringify(rows)).toContain('sluice_executions_standing');
    });

    test('a connection that falls silent is dropped at the deadline', async () => {
      const { pool, account, silence } = await relayed();
      silence();
      expect(await outcomeOf(account.status())).toBe('store_failed');
      expect(pool.totalCount).toBe(0);
      expect(await outcomeOf(account.status())).toBe('ok');
    });
  },
);
