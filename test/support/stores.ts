import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { connect } from './store-connection.js';

const POSTGRES_URL = process.env.SLUICE_TEST_POSTGRES_URL;

/** The columns that hold times. */
const TIMES = {
  sluice_executions: ['started_at', 'expires_at', 'decided_at'],
  sluice_runs: ['expires_at', 'updated_at'],
  sluice_holds: ['expires_at'],
  sluice_slots: ['expires_at'],
};

function sqliteFile(driver) {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-store-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return { driver, path: join(directory, 'store.db') };
}

async function postgresSchema() {
  const schema = `test_${randomUUID().replaceAll('-', '')}`;
  const address = { driver: 'pg', url: POSTGRES_URL, schema };
  const admin = connect(address);
  await admin.query(`CREATE SCHEMA ${schema}`);
  onTestFinished(async () => {
    await admin.query(`DROP SCHEMA ${schema} CASCADE`);
    await admin.close();
  });
  return address;
}

/** An empty database, which goes when the test ends. */
function database(address) {
  function connection() {
    const opened = connect(address);
    onTestFinished(opened.close);
    return opened;
  }
  const { query } = connection();
  return {
    /** Plain JSON, which another process passes to `connect` of store-connection.ts. */
    address,
    connection,
    /** A store on a connection of its own, as another replica would have. */
    open: (options?) => connection().open(options),
    query,
    /** Lets time pass for executions, runs, holds and slots. Accounts stay in their period. */
    async age(ms) {
      for (const [table, columns] of Object.entries(TIMES)) {
        await query(`UPDATE ${table} SET ${columns.map((name) => `${name} = ${name} - ${ms}`).join(', ')}`);
      }
    },
    /** Makes every write to a table wait, until the function that it gives is called. */
    lock: (table) => connection().lock(table),
  };
}

const kind = (name, makeAddress) => ({ name, create: async () => database(await makeAddress()) });

/** For `describe.each`. In a test: `const db = await create(); const store = await db.open();`. */
export const STORES = [
  kind('libsql', () => sqliteFile('libsql')),
  kind('node:sqlite', () => sqliteFile('node:sqlite')),
  ...(POSTGRES_URL ? [kind('PostgreSQL', postgresSchema)] : []),
];
