import { DatabaseSync } from 'node:sqlite';
import Libsql from 'libsql';
import pg from 'pg';
import { postgresStore, sqliteStore } from 'sluice-ai/store';

// This file is apart from stores.ts because child processes import it, and they cannot import vitest.

function connectSqlite({ driver, path }) {
  const handle = driver === 'libsql' ? new Libsql(path) : new DatabaseSync(path);
  handle.exec('PRAGMA busy_timeout = 5000');
  let open = true;
  return {
    handle,
    open: (options?) => sqliteStore(handle, options),
    query: async (text) => (text.startsWith('SELECT') ? handle.prepare(text).all() : void handle.exec(text)),
    async lock() {
      handle.exec('BEGIN IMMEDIATE');
      return async () => void handle.exec('ROLLBACK');
    },
    close: async () => {
      if (open) handle.close();
      open = false;
    },
  };
}

function connectPostgres({ url, schema }) {
  const handle = new pg.Pool({ connectionString: url, options: `-c search_path=${schema}`, max: 5 });
  const unlocks = [];
  return {
    handle,
    open: (options?) => postgresStore(handle, options),
    query: async (text) => {
      // A client that is not kept cannot be broken by a restart.
      const client = await handle.connect();
      return (await client.query(text).finally(() => client.release(true))).rows;
    },
    async lock(table) {
      const client = await handle.connect();
      await client.query(`BEGIN; LOCK TABLE ${table} IN EXCLUSIVE MODE`);
      unlocks.push(() => client.query('ROLLBACK').finally(() => client.release(true)));
      return async () => unlocks.pop()?.();
    },
    close: async () => {
      await unlocks.pop()?.();
      if (!handle.ending) await handle.end();
    },
  };
}

/** The host's side of a store: its handle, plain SQL on it, and `open` for the store itself. */
export const connect = (address) => (address.driver === 'pg' ? connectPostgres : connectSqlite)(address);
