import { createHash } from 'node:crypto';
import { ignore } from '../runtime/isolate.js';
import type { SqlDialect, Driver, Session } from './driver.js';
import { raw, sql, type Row, type Sql } from './sql.js';

interface PostgresResult {
  readonly rows: unknown[];
  readonly rowCount: number | null;
}

interface PostgresClient {
  query(query: { text: string; values: unknown[]; name?: string }): Promise<PostgresResult>;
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

const POSTGRES: SqlDialect = {
  now: milliseconds('statement_timestamp()'),
  monthStart: (ahead) =>
    milliseconds(
      `date_trunc('month', statement_timestamp() AT TIME ZONE 'UTC') + interval '${ahead} months'`,
    ),
  serial: sql`BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY`,
  forShare: sql`FOR SHARE`,
  forUpdate: sql`FOR UPDATE`,
  lockSchema: sql`SELECT pg_advisory_xact_lock(${SCHEMA_LOCK})`,
  trigger: (name, event, statement) => [
    sql`CREATE OR REPLACE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${statement}; RETURN NULL; END $$`,
    sql`CREATE TRIGGER ${name} ${event} FOR EACH ROW EXECUTE FUNCTION ${name}()`,
  ],
  findTable: (name) =>
    sql`SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ${name}`,
  each: (strings) => sql`SELECT json_array_elements_text(${JSON.stringify(strings)})`,
};

const placeholder = (position: number): string => `$${position}`;

/** Borrows a client of the host's pool for each statement. */
export class PostgresDriver implements Driver {
  readonly dialect = POSTGRES;
  readonly #pool: PostgresPool;
  /** The name under which each text is prepared. Planning a reservation takes longer than making it. */
  readonly #names: Map<string, string> | undefined;

  constructor(pool: PostgresPool, prepare = true) {
    this.#pool = pool;
    this.#names = prepare ? new Map() : undefined;
    // When the server restarts, the pool reports each idle client, and with no listener that ends the process.
    pool.off('error', ignore);
    pool.on('error', ignore);
  }

  session(signal: AbortSignal): Session {
    const execute = (statement: Sql): Promise<PostgresResult> =>
      this.#borrow(signal, (client) => this.#execute(client, statement));
    const query = async (statement: Sql): Promise<Row[]> => (await execute(statement)).rows as Row[];
    const write = async (statement: Sql): Promise<boolean> => ((await execute(statement)).rowCount ?? 0) > 0;
    return {
      query,
      write,
      chain: async (first, second) =>
        (await query(sql`WITH step AS (${first}), next_step AS (${second}) SELECT * FROM step`))[0],
      chainUpdate: (update, _, second) => write(sql`WITH step AS (${update} RETURNING *) ${second}`),
      transaction: (script) =>
        this.#borrow(signal, async (client) => {
          await this.#execute(client, sql`BEGIN ISOLATION LEVEL READ COMMITTED`);
          const steps = script();
          for (let step = steps.next(); !step.done;)
            step = steps.next((await this.#execute(client, step.value)).rows as Row[]);
          await this.#execute(client, sql`COMMIT`);
        }),
    };
  }

  #execute(client: PostgresClient, statement: Sql): Promise<PostgresResult> {
    const { text, values } = statement.render(placeholder);
    // Other stores, of other releases too, may share the pool, so a name depends on nothing but the text.
    if (this.#names && !this.#names.has(text)) {
      this.#names.set(text, `sluice_${createHash('sha256').update(text).digest('base64url')}`);
    }
    const name = this.#names?.get(text);
    return client.query({ text, values, ...(name && { name }) });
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
