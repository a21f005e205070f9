export type { SharedSlots } from '../policies/shared-pool.js';
export type { AccountOptions, AccountStatus, Amount, Period, StoredAccount } from './accounts.js';
export type { DurableStore } from './contract.js';
export type { PostgresPool } from './postgres-driver.js';
export type { Pruned } from './prune.js';
export type { SqliteDatabase } from './sqlite-driver.js';
export {
  postgresStore,
  sqliteStore,
  type PostgresStoreOptions,
  type SlotsOptions,
  type Store,
  type StoreOptions,
} from './store.js';
