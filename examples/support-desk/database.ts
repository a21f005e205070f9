// One database holds Sluice's tables and the desk's own: PostgreSQL if DATABASE_URL is set, otherwise SQLite.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import pg from 'pg';
import { postgresStore, sqliteStore, type Store } from 'sluice-ai/store';

interface Database {
  readonly name: string;
  readonly store: Store;
  query<Row>(sql: string, ...values: (string | number | null)[]): Promise<Row[]>;
  close(): unknown;
}

async function openPostgres(connectionString: string): Promise<Database> {
  const pool = new pg.Pool({ connectionString });
  return {
    name: 'PostgreSQL',
    store: await postgresStore(pool),
    query: async (sql, ...values) => (await pool.query(sql, values)).rows,
    close: () => pool.end(),
  };
}

async function openSqlite(path: string): Promise<Database> {
  const handle = new DatabaseSync(path);
  return {
    name: `SQLite, in ${path}`,
    store: await sqliteStore(handle),
    query: async (sql, ...values) => handle.prepare(sql.replaceAll('$', '?')).all(...values) as never[],
    close: () => handle.close(),
  };
}

const { DATABASE_URL, DATABASE_PATH } = process.env;

export const db = await (DATABASE_URL
  ? openPostgres(DATABASE_URL)
  : openSqlite(DATABASE_PATH || join(tmpdir(), 'sluice-support-desk.db')));

await db.query(`CREATE TABLE IF NOT EXISTS desk_chats
  (tenant TEXT, subject TEXT, id TEXT, chat TEXT NOT NULL, PRIMARY KEY (tenant, subject, id))`);
await db.query(`CREATE TABLE IF NOT EXISTS desk_refunds
  (idempotency_key TEXT PRIMARY KEY, tenant TEXT NOT NULL, order_id TEXT NOT NULL, cents INTEGER NOT NULL)`);
await db.query('CREATE UNIQUE INDEX IF NOT EXISTS desk_one_refund ON desk_refunds (tenant, order_id)');
