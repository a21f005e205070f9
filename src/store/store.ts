import { currency } from '../budget/pricing.js';
import type { SharedSlots } from '../policies/shared-pool.js';
import {
  boolean,
  duration,
  expecting,
  integer,
  isRecord,
  oneOf,
  read,
  readOptions,
  shape,
  withMethods,
} from '../runtime/check.js';
import { identifier } from '../runtime/principal.js';
import { createAccount, type AccountOptions, type StoredAccount } from './accounts.js';
import { PARTS, type DurableStore } from './contract.js';
import { Database } from './database.js';
import type { Driver } from './driver.js';
import { createJournal } from './journal.js';
import { migrate } from './migrations.js';
import { PostgresDriver, type PostgresPool } from './postgres-driver.js';
import { prune, type Pruned } from './prune.js';
import { createRuns } from './runs.js';
import { createSlots } from './slots.js';
import { SqliteDriver, type SqliteDatabase } from './sqlite-driver.js';

/** The options of `sqliteStore` and `postgresStore`. */
export interface StoreOptions {
  /** How long one operation may take before it fails with `store_failed`: 10 s unless set. */
  readonly timeoutMs?: number | undefined;
}

/** The options of `postgresStore`. */
export interface PostgresStoreOptions extends StoreOptions {
  /** Set it to false behind a connection pooler that does not keep prepared statements. */
  readonly prepare?: boolean | undefined;
}

/** The options of `store.slots`. */
export interface SlotsOptions {
  /** How long a dead replica's slots stay taken: 30 s unless set. A live one renews them thrice as often. */
  readonly leaseMs?: number | undefined;
}

/** What replicas share. It starts no work of its own, and its database stays the host's to close. */
export interface Store extends DurableStore {
  /** The budget of a key, such as a tenant, for `budget.account`. It costs nothing to make one for each call. */
  account(key: string, options: AccountOptions): StoredAccount;
  /** The slots of a key, such as a vendor account, for the `shared` option of `withConcurrencyLimit`. */
  slots(key: string, options?: SlotsOptions): SharedSlots;
  /** Deletes what ended at least this long ago, except what a reconciliation or a resume may still need. */
  prune(options: { readonly olderThanMs: number }): Promise<Pruned>;
}

const sqliteOptions = shape({}, { timeoutMs: duration() });
const postgresOptions = shape({}, { timeoutMs: duration(), prepare: boolean });
const accountOptions = shape(
  { period: oneOf('hour', 'day', 'month', 'total') },
  { maxCostMicros: integer(0), maxTotalTokens: integer(0), currency },
);
const slotsOptions = shape({}, { leaseMs: duration(100) });
const pruneOptions = shape({ olderThanMs: integer(0) });

const sqliteDatabase = withMethods<SqliteDatabase>(
  'an open database of node:sqlite, better-sqlite3 or libsql',
  'exec',
  'prepare',
);
// A single `Client` has `connect` too, but would share the host's transactions.
const postgresPool = expecting<PostgresPool>(
  'a Pool of pg',
  (value) => isRecord(value) && typeof value.connect === 'function' && 'totalCount' in value,
);

async function open(driver: Driver, timeoutMs = 10_000): Promise<Store> {
  const database = new Database(driver, timeoutMs);
  await migrate(database);
  return {
    [PARTS]: { journal: createJournal(database), runs: createRuns(database) },
    account: (key, given) =>
      createAccount(
        database,
        read(identifier, key, 'account: key', 'invalid_options'),
        readOptions(accountOptions, given, 'account'),
      ),
    slots: (key, given) =>
      createSlots(
        database,
        read(identifier, key, 'slots: key', 'invalid_options'),
        readOptions(slotsOptions, given, 'slots').leaseMs ?? 30_000,
      ),
    prune: async (given) => prune(database, readOptions(pruneOptions, given, 'prune').olderThanMs),
  };
}

/**
 * A store for the processes of one machine. It makes or migrates its tables, and sets the database to
 * `journal_mode = WAL` and the handle to `synchronous = FULL`.
 */
export async function sqliteStore(db: SqliteDatabase, options?: StoreOptions): Promise<Store> {
  const driver = new SqliteDriver(read(sqliteDatabase, db, 'sqliteStore: db', 'invalid_options'));
  return open(driver, readOptions(sqliteOptions, options, 'sqliteStore').timeoutMs);
}

/** A store for replicas on any number of machines. It makes or migrates its tables in the current schema. */
export async function postgresStore(pool: PostgresPool, options?: PostgresStoreOptions): Promise<Store> {
  const checked = read(postgresPool, pool, 'postgresStore: pool', 'invalid_options');
  const { timeoutMs, prepare } = readOptions(postgresOptions, options, 'postgresStore');
  return open(new PostgresDriver(checked, prepare), timeoutMs);
}
