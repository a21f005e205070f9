import { ignore } from '../runtime/isolate.js';
import type { Dialect, Driver, Session } from './driver.js';
import { raw, sql, type Row, type Sql } from './sql.js';

interface PostgresClient {
  query(text: string, values: unknown[]): Promise<{ rows: unknown[] }>;
  release(destroy?: boolean): void;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

/** A `Pool` of `pg`. */
export interface PostgresPool {
  readonly totalCount: number;
  connect(): Promise<PostgresClient>;
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
}

/** "sluice" in ASCII. */
const SCHEMA_LOCK = 0x73_6c_75_69_63_65;

const milliseconds = (time: string): Sql => raw(`CAST(date_part('epoch', ${time}) * 1000 AS BIGINT)`);

const POSTGRES: Dialect = {
  now: milliseconds('statement_timestamp()'),
  monthStart: (ahead) =>
    milliseconds(
      `date_trunc('month', statement_timestamp() AT TIME ZONE 'UTC') + interval '${ahead} months'`,
    ),
  serial: sql`BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY`,
  forShare: sql`FOR SHARE`,
  forUpdate: sql`FOR UPDATE`,
  lockSchema: sql`SELECT pg_advisory_xact_lock(${SCHEMA_LOCK})`,
  findTable: (name) =>
    sql`SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ${name}`,
  each: (strings) => sql`SELECT json_array_elements_text(${JSON.stringify(strings)})`,
};

const placeholder = (position: number): string => `$${position}`;

async function execute(client: PostgresClient, statement: Sql): Promise<Row[]> {
  const { text, values } = statement.render(placeholder);
  return (await client.query(text, values)).rows as Row[];
}

/** Borrows a client of the host's pool for each statement. */
export class PostgresDriver implements Driver {
  readonly dialect = POSTGRES;
  readonly #pool: PostgresPool;

  constructor(pool: PostgresPool) {
    this.#pool = pool;
    // When the server restarts, the pool reports each idle client, and with no listener that ends the process.
    pool.off('error', ignore);
    pool.on('error', ignore);
  }

  session(signal: AbortSignal): Session {
    const query = (statement: Sql): Promise<Row[]> =>
      this.#borrow(signal, (client) => execute(client, statement));
    return {
      query,
      chain: (first, second) => query(sql`WITH step AS (${first}) ${second}`),
      transaction: (script) =>
        this.#borrow(signal, async (client) => {
          await execute(client, sql`BEGIN ISOLATION LEVEL READ COMMITTED`);
          const steps = script();
          for (let step = steps.next(); !step.done;) step = steps.next(await execute(client, step.value));
          await execute(client, sql`COMMIT`);
        }),
    };
  }

  /** A client that failed or ran out of time is destroyed, which also rolls back its transaction. */
  async #borrow<T>(signal: AbortSignal, work: (client: PostgresClient) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const client = await this.#pool.connect();
    let borrowed = true;
    const giveBack = (broken: boolean): void => {
      if (!borrowed) return;
      borrowed = false;
      signal.removeEventListener('abort', destroy);
      client.release(broken);
      client.off('error', ignore);
    };
    const destroy = (): void => giveBack(true);
    // The pool does not listen to a client that is lent. The statement in flight reports the same error.
    client.on('error', ignore);
    signal.addEventListener('abort', destroy);
    try {
      if (signal.aborted) giveBack(false);
      signal.throwIfAborted();
      const result = await work(client);
      giveBack(false);
      return result;
    } finally {
      destroy();
    }
  }
}
