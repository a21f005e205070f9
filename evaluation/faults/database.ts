import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Store } from 'sluice-ai/store';
import { connect } from '../../test/support/store-connection.js';

/** An empty database for one fault run. */
export interface Database {
  readonly name: string;
  readonly address: object;
  readonly open: () => Promise<Store>;
  readonly query: <Row>(text: string) => Promise<Row[]>;
  /** Stops the server as a crash would, or starts it. SQLite has none. */
  readonly control?: (action: 'stop' | 'start') => Promise<unknown>;
  readonly close: () => Promise<void>;
}

export function sqlite(directory: string): Database {
  const address = { driver: 'node:sqlite', path: join(directory, 'store.db') };
  return { ...connect(address), name: 'SQLite', address };
}

export async function postgres(url: string, controller: string): Promise<Database> {
  const schema = `faults_${randomUUID().replaceAll('-', '')}`;
  const address = { driver: 'pg', url, schema };
  const connection = connect(address);
  await connection.query(`CREATE SCHEMA ${schema}`);
  return {
    ...connection,
    name: 'PostgreSQL',
    address,
    control: (action) => promisify(execFile)(controller, [action]),
    async close() {
      await connection.query(`DROP SCHEMA ${schema} CASCADE`);
      await connection.close();
    },
  };
}
