import { describe, expect, test, vi } from 'vitest';
import { createAccount } from '../../src/store/accounts.js';
import { Database } from '../../src/store/database.js';
import { PostgresDriver } from '../../src/store/postgres-driver.js';
import { Sql } from '../../src/store/sql.js';
import { SqliteDriver } from '../../src/store/sqlite-driver.js';
import { STORES } from '../support/stores.js';
import { budgetOn, heldProvider, outcomeOf, PRICING, replyUsing } from './fixtures.js';

const amount = (tokens) => ({ tokens, costMicros: tokens * 2 });
const amounts = (spent, reserved, unknown) => ({
  spent: amount(spent),
  reserved: amount(reserved),
  unknown: amount(unknown),
});
const CHARGE = { ...amount(100), currency: 'USD', timeoutMs: 60_000 };

describe.each(STORES)('accounts on $name', ({ create }) => {
  async function opened(options = {}) {
    const db = await create();
    const store = await db.open();
    return { db, store, account: store.account('acme', { period: 'total', ...options }) };
  }
  const answering = (tokens) => heldProvider({ send: async () => replyUsing(tokens) }).provider;

  test('a call is reserved before it is sent, and settled at what it used', async () => {
    const { store, account } = await opened();
    const { provider, sent } = heldProvider();
    const call = provider.chat('Hi', budgetOn(account));
    await vi.waitUntil(() => sent.length);
    expect(await account.status()).toMatchObject(amounts(0, 100, 0));
    sent[0].answer(replyUsing(30));
    await call;
    expect(await account.status()).toEqual({ ...amounts(30, 0, 0), currency: 'USD' });
    expect(await store.account('other', { period: 'total' }).status()).toMatchObject(amounts(0, 0, 0));
  });

  test.each([
    ['maxTotalTokens', 100],
    ['maxCostMicros', 200],
  ])('of eight calls at once with %s for one, one is sent', async (limit, most) => {
    const { account } = await opened({ [limit]: most });
    const provider = answering(100);
    const calls = await Promise.allSettled(
      Array.from({ length: 8 }, () => provider.chat('Hi', budgetOn(account))),
    );
    const errors = calls.map(({ reason }) => reason).filter(Boolean);
    expect(errors).toMatchObject(Array(7).fill({ code: 'budget_exceeded', effect: 'none', attempts: 0 }));
    expect(errors[0].message).toContain(limit);
  });

  test('a first call that is larger than the limit is refused', async () => {
    const { account } = await opened({ maxTotalTokens: 99 });
    expect(await outcomeOf(answering(10).chat('Hi', budgetOn(account)))).toBe('budget_exceeded');
  });

  test('each call finds the room that the one before it gave back', async () => {
    const { account } = await opened({ maxTotalTokens: 290 });
    const provider = answering(10);
    for (let call = 0; call < 20; call++) await provider.chat('Hi', budgetOn(account));
    expect(await outcomeOf(provider.chat('Hi', budgetOn(account)))).toBe('budget_exceeded');
  });

  test('a call that is cancelled after it was sent stays counted as unknown', async () => {
    const { account } = await opened();
    const { provider, sent } = heldProvider();
    const aborter = new AbortController();
    const call = outcomeOf(provider.chat('Hi', { ...budgetOn(account), signal: aborter.signal }));
    await vi.waitUntil(() => sent.length);
    aborter.abort();
    expect(await call).toBe('cancelled');
    expect(await account.status()).toMatchObject(amounts(0, 0, 100));
  });

  test('settling twice counts once, and a release gives all back', async () => {
    const { account } = await opened();
    const [first, second] = [await account.reserve(CHARGE), await account.reserve(CHARGE)];
    await Promise.all([first.settle(amount(150)), first.settle(amount(150)), second.settle('released')]);
    expect(await account.status()).toMatchObject(amounts(150, 0, 0));
  });

  test("a dead replica's hold counts as unknown, also after pruning, and a slow one's is still settled", async () => {
    const { db, store, account } = await opened({ maxTotalTokens: 200 });
    const [slow] = [await account.reserve(CHARGE), await account.reserve(CHARGE)];
    await db.age(60_000);
    expect(await account.status()).toMatchObject(amounts(0, 0, 200));
    await slow.settle(amount(20));
    expect(await store.prune({ olderThanMs: 0 })).toMatchObject({ holds: 1, periods: 0 });
    expect(await account.status()).toMatchObject(amounts(20, 0, 100));
    expect(await outcomeOf(account.reserve(CHARGE))).toBe('budget_exceeded');
  });

  test('a new period starts empty, and pruning takes only the one that has ended', async () => {
    const { db, store, account } = await opened({ period: 'day', maxTotalTokens: 100 });
    await (await account.reserve(CHARGE)).settle(amount(100));
    await db.query(
      'UPDATE sluice_accounts SET starts_at = starts_at - 172800000, ends_at = ends_at - 172800000',
    );
    await (await account.reserve(CHARGE)).settle(amount(30));
    expect(await account.status()).toMatchObject(amounts(30, 0, 0));
    const periods = await db.query('SELECT tokens FROM sluice_accounts ORDER BY starts_at');
    expect(periods.map(({ tokens }) => Number(tokens))).toEqual([100, 30]);
    expect(await store.prune({ olderThanMs: 60_000 })).toMatchObject({ periods: 1 });
    expect(await account.status()).toMatchObject(amounts(30, 0, 0));
  });

  test('a hold is settled into the period that reserved it', async () => {
    const { db, account } = await opened({ period: 'day' });
    // Ageing rows would move the period from under the hold, so this one account gets a clock that can be set.
    const driver = new (db.address.driver === 'pg' ? PostgresDriver : SqliteDriver)(db.connection().handle);
    const terms = [driver.dialect.now, 86_400_000];
    driver.dialect = { ...driver.dialect, now: new Sql(['(', ' - ', ')'], terms) };
    const hold = await createAccount(new Database(driver, 10_000), 'acme', { period: 'day' }).reserve(CHARGE);
    terms[1] = 0;
    await account.reserve(CHARGE);
    await hold.settle(amount(30));
    expect(await account.status()).toMatchObject(amounts(0, 100, 0));
    const [yesterday] = await db.query('SELECT tokens, spent_tokens FROM sluice_accounts ORDER BY starts_at');
    expect(Object.values(yesterday).map(Number)).toEqual([30, 30]);
  });

  test('periods are those of the calendar in UTC', async () => {
    const { store } = await opened();
    for (const [period, fields] of Object.entries({ month: 2, day: 3, hour: 4 })) {
      const before = new Date();
      const { startsAt, endsAt } = await store.account('acme', { period }).status();
      expect(startsAt <= new Date() && before < endsAt).toBe(true);
      const [year, month, day, hour] = startsAt.toISOString().split(/\D/).map(Number);
      const start = [year, month - 1, day, hour].slice(0, fields);
      expect(+startsAt).toBe(Date.UTC(...start));
      expect(+endsAt).toBe(Date.UTC(...start.with(-1, start.at(-1) + 1)));
    }
  });

  test('a limit on cost refuses a request with no price, or with one in another currency', async () => {
    const { store, account } = await opened({ maxCostMicros: 1e6 });
    const provider = answering(10);
    const euros = store.account('euros', { period: 'total', maxCostMicros: 1e6, currency: 'EUR' });
    await provider.chat('Hi', budgetOn(account));
    for (const options of [
      { budget: { account } },
      budgetOn(account, { ...PRICING, currency: 'EUR' }),
      budgetOn(euros),
    ]) {
      await expect(provider.chat('Hi', options)).rejects.toMatchObject({
        code: 'invalid_options',
        attempts: 0,
      });
    }
    expect(await account.status()).toMatchObject(amounts(10, 0, 0));
  });

  test('without a limit on cost, all tokens count, and only the cost in one currency', async () => {
    const { account } = await opened();
    const provider = answering(10);
    await provider.chat('Hi', { budget: { account } });
    await provider.chat('Hi', budgetOn(account));
    await provider.chat('Hi', budgetOn(account, { ...PRICING, currency: 'EUR' }));
    expect(await account.status()).toEqual({
      ...amounts(0, 0, 0),
      spent: { tokens: 30, costMicros: 20 },
      currency: 'USD',
    });
  });
});
