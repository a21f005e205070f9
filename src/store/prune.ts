import type { Database } from './database.js';
import { sql, type Sql } from './sql.js';
import { OUTCOMES, RUNS } from './topics.js';

/** How many rows `prune` deleted. */
export interface Pruned {
  readonly runs: number;
  readonly executions: number;
  /** Accounts' periods that had ended. */
  readonly periods: number;
  /** What dead replicas left. A hold's amount stays counted as unknown. */
  readonly holds: number;
  readonly slots: number;
}

/** Small enough that no statement keeps its locks, or SQLite the event loop, for long. */
const BATCH_ROWS = 500;

export async function prune(database: Database, olderThanMs: number): Promise<Pruned> {
  const cutoff = sql`${database.dialect.now} - ${olderThanMs}`;

  async function remove(table: Sql, primaryKey: Sql, condition: Sql): Promise<number> {
    // The outer condition is checked again on a row that changed while the statement waited for it.
    const batch = sql`DELETE FROM ${table}
      WHERE (${primaryKey}) IN (SELECT ${primaryKey} FROM ${table} WHERE ${condition} LIMIT ${BATCH_ROWS})
        AND ${condition} RETURNING 1`;
    for (let removed = 0; ;) {
      const { length } = await database.run({ after: [OUTCOMES, RUNS] }, (session) => session.query(batch));
      removed += length;
      if (length < BATCH_ROWS) return removed;
    }
  }

  const lapsed = sql`expires_at <= ${cutoff}`;
  // A suspended or uncertain run has no expiry, and an abandoned one is stored as running.
  const runs = await remove(sql`sluice_runs`, sql`seq`, sql`status <> 'running' AND ${lapsed}`);
  const executions = await remove(
    sql`sluice_executions`,
    sql`seq`,
    sql`decided_at <= ${cutoff} AND NOT EXISTS (
      SELECT 1 FROM sluice_runs AS r
      WHERE r.id = sluice_executions.run_id AND r.status NOT IN ('completed', 'failed', 'cancelled'))`,
  );
  const holds = await remove(sql`sluice_holds`, sql`account, period, starts_at, id`, lapsed);
  const periods = await remove(
    sql`sluice_accounts`,
    sql`account, period, starts_at`,
    sql`ends_at <= ${cutoff}`,
  );
  const slots = await remove(sql`sluice_slots`, sql`pool, slot`, lapsed);
  return { runs, executions, periods, holds, slots };
}
