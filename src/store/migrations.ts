import { AiError } from '../runtime/errors.js';
import type { Database } from './database.js';
import type { SqlDialect } from './driver.js';
import { sql, type Sql } from './sql.js';

/** A store's version is the number of these that it has had. Add to the end; never change a released one. */
const MIGRATIONS: readonly ((dialect: SqlDialect) => Sql[])[] = [
  ({ serial, trigger }) => [
    sql`CREATE TABLE sluice_schema (version INTEGER NOT NULL)`,
    sql`INSERT INTO sluice_schema VALUES (0)`,

    sql`CREATE TABLE sluice_executions (
      seq ${serial}, id TEXT NOT NULL UNIQUE, idempotency_key TEXT NOT NULL, run_id TEXT,
      tenant TEXT NOT NULL, subject TEXT NOT NULL, tool TEXT NOT NULL, arguments TEXT NOT NULL,
      state TEXT NOT NULL, result TEXT, evidence TEXT, revival TEXT NOT NULL DEFAULT '',
      started_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, decided_at BIGINT)`,
    sql`CREATE UNIQUE INDEX sluice_executions_standing ON sluice_executions (idempotency_key, revival)
      WHERE state <> 'void'`,
    sql`CREATE INDEX sluice_executions_open ON sluice_executions (tenant, seq) WHERE decided_at IS NULL`,
    sql`CREATE INDEX sluice_executions_decided ON sluice_executions (decided_at) WHERE decided_at IS NOT NULL`,
    sql`CREATE INDEX sluice_executions_evidence ON sluice_executions (tenant, seq) WHERE evidence IS NOT NULL`,

    sql`CREATE TABLE sluice_runs (
      seq ${serial}, id TEXT NOT NULL UNIQUE, agent TEXT NOT NULL, version TEXT NOT NULL,
      tenant TEXT NOT NULL, subject TEXT NOT NULL, status TEXT NOT NULL, revision BIGINT NOT NULL,
      token TEXT NOT NULL, expires_at BIGINT, updated_at BIGINT NOT NULL, state TEXT)`,
    sql`CREATE INDEX sluice_runs_status ON sluice_runs (agent, status, seq)`,
    sql`CREATE INDEX sluice_runs_tenant ON sluice_runs (agent, tenant, seq)`,
    sql`CREATE INDEX sluice_runs_expiry ON sluice_runs (expires_at) WHERE status <> 'running'`,
    sql`CREATE TABLE sluice_run_changes (
      run_id TEXT NOT NULL REFERENCES sluice_runs (id) ON DELETE CASCADE,
      revision BIGINT NOT NULL, change TEXT NOT NULL, PRIMARY KEY (run_id, revision))`,
    // On PostgreSQL, a DELETE in a cancel's own statement would miss a checkpoint that the cancel had waited for, and
    // a transaction would let a frozen replica keep the run locked.
    ...trigger(
      sql`sluice_drop_run_changes`,
      sql`AFTER UPDATE OF state ON sluice_runs`,
      sql`DELETE FROM sluice_run_changes WHERE run_id = NEW.id`,
    ),

    sql`CREATE TABLE sluice_accounts (
      account TEXT NOT NULL, period TEXT NOT NULL, starts_at BIGINT NOT NULL, ends_at BIGINT, currency TEXT,
      tokens BIGINT NOT NULL, cost BIGINT NOT NULL,
      spent_tokens BIGINT NOT NULL DEFAULT 0, spent_cost BIGINT NOT NULL DEFAULT 0,
      PRIMARY KEY (account, period, starts_at))`,
    sql`CREATE INDEX sluice_accounts_end ON sluice_accounts (ends_at)`,
    sql`CREATE TABLE sluice_holds (
      account TEXT NOT NULL, period TEXT NOT NULL, starts_at BIGINT NOT NULL, id TEXT NOT NULL,
      tokens BIGINT NOT NULL, cost BIGINT NOT NULL, expires_at BIGINT NOT NULL,
      PRIMARY KEY (account, period, starts_at, id))`,

    sql`CREATE TABLE sluice_slots (
      pool TEXT NOT NULL, slot BIGINT NOT NULL, lease TEXT NOT NULL, expires_at BIGINT NOT NULL,
      PRIMARY KEY (pool, slot))`,
  ],
];

/** Brings the tables up to date, in one transaction. Of replicas that start together, one does it. */
export function migrate(database: Database): Promise<void> {
  const { dialect } = database;
  return database.run({}, (session) =>
    session.transaction(function* () {
      yield dialect.lockSchema;
      const [exists] = yield dialect.findTable('sluice_schema');
      const version = exists ? Number((yield sql`SELECT version FROM sluice_schema`)[0]!.version) : 0;
      if (version > MIGRATIONS.length) {
        const message = `The store has schema version ${version}, and this release knows only up to ${MIGRATIONS.length}. Upgrade sluice-ai.`;
        throw new AiError('version_mismatch', message);
      }
      if (version === MIGRATIONS.length) return;
      for (const migration of MIGRATIONS.slice(version)) {
        for (const statement of migration(dialect)) yield statement;
      }
      yield sql`UPDATE sluice_schema SET version = ${MIGRATIONS.length}`;
    }),
  );
}
