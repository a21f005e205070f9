import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import pg from 'pg';
import type { Operation, Setup } from '../contenders/contender.js';

export const account = 'tenant-0';
export const maxTotalTokens = 2 ** 50;
export const reservedTokens = 1200;
export const spentTokens = 101;

/** A new file that is removed when the row ends, as durable as the store makes its own. */
export function openSqlite({ own }: Setup): DatabaseSync {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  own({ close: () => rmSync(directory, { recursive: true }) });
  const db = own(new DatabaseSync(join(directory, 'store.db')));
  db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  return db;
}

/** A pool on a new schema that is dropped when the row ends. */
export async function openPostgres({ own, workload }: Setup): Promise<pg.Pool> {
  const schema = `sluice_bench_${randomBytes(6).toString('hex')}`;
  const pool = new pg.Pool({ connectionString: workload.postgresUrl, options: `-c search_path=${schema}` });
  own({ close: () => pool.end() });
  await pool.query(`CREATE SCHEMA ${schema}`);
  own({ close: () => pool.query(`DROP SCHEMA ${schema} CASCADE`) });
  return pool;
}

/** When the row ends, the database's total must have grown by `each` for every operation, and by no more. */
export function audited(
  { own }: Setup,
  operation: (...emit: Parameters<Operation>) => unknown,
  total: () => unknown,
  each = 1,
): Operation {
  let operations = 0;
  own({ close: async () => assert.equal(Number(await total()), operations * each) });
  return async (emit) => {
    await operation(emit);
    operations += 1;
  };
}

export function completedRuns(db: DatabaseSync, table: string): number {
  return (
    db.prepare(`SELECT count(*) AS runs FROM ${table} WHERE status = 'completed'`).get() as { runs: number }
  ).runs;
}
