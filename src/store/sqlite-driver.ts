import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { SqlDialect, Driver, Session } from './driver.js';
import { commaSeparated, NOTHING, raw, sql, type Rendered, type Row, type Sql, type Value } from './sql.js';

interface SqliteStatement {
  all(...values: unknown[]): unknown[];
  run(...values: unknown[]): { changes: number | bigint };
}

/** An open database of `node:sqlite`, `better-sqlite3` or `libsql`. */
export interface SqliteDatabase {
  exec(sql: string): unknown;
  prepare(sql: string): SqliteStatement;
}

const SQLITE: SqlDialect = {
  now: sql`CAST(round((julianday('now') - 2440587.5) * 86400000) AS BIGINT)`,
  monthStart: (ahead) => raw(`(strftime('%s', 'now', 'start of month', '+${ahead} months') * 1000)`),
  serial: sql`INTEGER PRIMARY KEY`,
  forShare: NOTHING,
  forUpdate: NOTHING,
  lockSchema: sql`SELECT 1`,
  trigger: (name, event, statement) => [sql`CREATE TRIGGER ${name} ${event} BEGIN ${statement}; END`],
  findTable: (name) => sql`SELECT 1 FROM sqlite_master WHERE name = ${name}`,
  each: (strings) => sql`SELECT value FROM json_each(${JSON.stringify(strings)})`,
};

/** Another process is writing, or the host has a transaction open. The drivers share SQLite's words, not codes. */
const OCCUPIED = /database is locked|(within|inside) a transaction/;
const MOST_RETRY_DELAY_MS = 8;
const MOST_JOBS_A_COMMIT = 32;

const placeholder = (): string => '?';
const onlyReads = (text: string): boolean => /^\s*SELECT\b/.test(text);

type Use<T> = (statement: SqliteStatement, values: Value[]) => T;
const allRows: Use<Row[]> = (statement, values) => statement.all(...values) as Row[];
const changesAny: Use<boolean> = (statement, values) => statement.run(...values).changes > 0;
// better-sqlite3 refuses `all` on a statement that returns nothing.
const noRows: Use<Row[]> = (statement, values) => {
  statement.run(...values);
  return [];
};

interface Job {
  readonly writes: boolean;
  readonly work: () => unknown;
  readonly signal: AbortSignal;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

/**
 * Runs one short, synchronous transaction at a time, in order, and lets the event loop turn between them. Jobs
 * that wait together share one, since a commit blocks the thread until the disk has it.
 */
export class SqliteDriver implements Driver {
  readonly dialect = SQLITE;
  readonly #db: SqliteDatabase;
  readonly #prepared = new Map<string, SqliteStatement>();
  readonly #jobs: Job[] = [];
  #draining = false;
  #configured = false;

  constructor(db: SqliteDatabase) {
    this.#db = db;
  }

  session(signal: AbortSignal): Session {
    const write = <T>(work: () => T): Promise<T> => this.#enqueue(true, work, signal);
    return {
      query: (statement) => {
        const rendered = statement.render(placeholder);
        return this.#enqueue(!onlyReads(rendered.text), () => this.#execute(rendered, allRows), signal);
      },
      write: (statement) => write(() => this.#write(statement)),
      chain: (first, second) =>
        write(() => {
          const [row] = this.#query(first);
          if (!row) return undefined;
          const columns = Object.entries(row).map(([name, value]) => sql`${value as Value} AS ${raw(name)}`);
          this.#write(sql`WITH step AS (SELECT ${commaSeparated(columns)}) ${second}`);
          return row;
        }),
      chainUpdate: (update, updated, second) =>
        write(() => this.#write(update) && this.#write(sql`WITH step AS (${updated}) ${second}`)),
      transaction: (script) =>
        write(() => {
          const steps = script();
          for (let step = steps.next(); !step.done;) {
            const statement = step.value.render(placeholder);
            step = steps.next(this.#execute(statement, onlyReads(statement.text) ? allRows : noRows));
          }
        }),
    };
  }

  #enqueue<T>(writes: boolean, work: () => T, signal: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#jobs.push({ writes, work, signal, resolve: resolve as Job['resolve'], reject });
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#jobs.length > 0) {
      await nextTurn();
      await this.#commit(this.#jobs.splice(0, MOST_JOBS_A_COMMIT));
    }
    this.#draining = false;
  }

  /** Settles every job of the batch. */
  async #commit(batch: readonly Job[]): Promise<void> {
    for (;;) {
      for (const { signal, reject } of batch) if (signal.aborted) reject(signal.reason);
      const jobs = batch.filter(({ signal }) => !signal.aborted);
      if (jobs.length === 0) return;
      const mode = jobs.some((job) => job.writes) ? 'IMMEDIATE' : 'DEFERRED';
      try {
        const results = this.#withoutBlocking(() =>
          this.#transact(mode, () => jobs.map((job) => job.work())),
        );
        return jobs.forEach((job, at) => job.resolve(results[at]));
      } catch (thrown) {
        if (OCCUPIED.test(String(thrown))) await sleep(Math.random() * MOST_RETRY_DELAY_MS);
        else if (jobs.length === 1) return jobs[0]!.reject(thrown);
        else {
          // All were rolled back. Alone, only the one at fault fails.
          for (const job of jobs) await this.#commit([job]);
          return;
        }
      }
    }
  }

  /** SQLite waits for a lock by sleeping on this thread. The host keeps that setting for its own statements. */
  #withoutBlocking<T>(work: () => T): T {
    const [{ timeout }] = this.#query(sql`PRAGMA busy_timeout`) as [Row];
    const hostTimeoutMs = Number(timeout);
    if (hostTimeoutMs === 0) return work();
    this.#db.exec('PRAGMA busy_timeout = 0');
    try {
      return work();
    } finally {
      this.#db.exec(`PRAGMA busy_timeout = ${hostTimeoutMs}`);
    }
  }

  #transact<T>(mode: string, work: () => T): T {
    if (!this.#configured) this.#db.exec('PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL');
    this.#configured = true;
    // This fails inside a transaction of the host's, whose rollback would take our commit with it.
    this.#db.exec(`BEGIN ${mode}`);
    try {
      const result = work();
      this.#db.exec('COMMIT');
      return result;
    } catch (thrown) {
      try {
        this.#db.exec('ROLLBACK');
      } catch {
        // After some errors, such as a full disk, SQLite has already rolled back.
      }
      throw thrown;
    }
  }

  #query(statement: Sql): Row[] {
    return this.#execute(statement.render(placeholder), allRows);
  }

  #write(statement: Sql): boolean {
    return this.#execute(statement.render(placeholder), changesAny);
  }

  #execute<T>({ text, values }: Rendered, use: Use<T>): T {
    const statement = this.#prepared.getOrInsertComputed(text, () => this.#db.prepare(text));
    try {
      return use(statement, values);
    } catch (thrown) {
      this.#prepared.delete(text);
      throw thrown;
    }
  }
}
