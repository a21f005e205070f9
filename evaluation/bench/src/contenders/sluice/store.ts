import { postgresStore, sqliteStore, type Store } from 'sluice-ai/store';
import {
  account,
  audited,
  maxTotalTokens,
  openPostgres,
  openSqlite,
  reservedTokens,
  spentTokens,
} from '../../work/database.js';
import type { Operation, Setup } from '../contender.js';

/** Half are past periods of 1,000 tenants, the measured one among them, and half are holds never settled. */
function insertOldRows(rows: number): string {
  const past = `WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${rows / 2}),
    past AS (SELECT 'tenant-' || (n % 1000) AS tenant, CAST(n / 1000 AS BIGINT) * 86400000 AS began FROM numbers)`;
  return `
    ${past} INSERT INTO sluice_accounts (account, period, starts_at, ends_at, tokens, cost)
      SELECT tenant, 'day', began, began + 86400000, 5000, 0 FROM past ORDER BY tenant, began;
    ${past} INSERT INTO sluice_holds (account, period, starts_at, id, tokens, cost, expires_at)
      SELECT tenant, 'day', began, 'lost', 1200, 0, began + 600000 FROM past ORDER BY tenant, began`;
}

async function openStore(setup: Setup): Promise<Store> {
  const { postgresUrl, oldRows } = setup.workload;
  if (postgresUrl) {
    const pool = await openPostgres(setup);
    const store = await postgresStore(pool);
    if (oldRows) {
      await pool.query(insertOldRows(oldRows));
      // Or autovacuum would do it during the rounds.
      await pool.query('VACUUM ANALYZE sluice_accounts, sluice_holds');
    }
    return store;
  }
  const db = openSqlite(setup);
  const store = await sqliteStore(db);
  if (oldRows) db.exec(`${insertOldRows(oldRows)}; PRAGMA wal_checkpoint(TRUNCATE)`);
  return store;
}

export async function reserve(setup: Setup): Promise<Operation> {
  const stored = (await openStore(setup)).account(account, { period: 'day', maxTotalTokens });
  const charge = { tokens: reservedTokens, costMicros: undefined, currency: undefined, timeoutMs: 600_000 };
  const pair = async (): Promise<void> => {
    const hold = await stored.reserve(charge);
    await hold.settle({ tokens: spentTokens, costMicros: undefined });
  };
  return audited(setup, pair, async () => (await stored.status()).spent.tokens, spentTokens);
}
