import type { Row, Sql } from './sql.js';

/** The few things that SQLite and PostgreSQL spell differently. */
export interface SqlDialect {
  /** The database's time in milliseconds, the same throughout a statement. */
  readonly now: Sql;
  /** The first moment of the month in UTC that is this many after the present one. */
  monthStart(monthsAhead: 0 | 1): Sql;
  /** A primary key that counts up. */
  readonly serial: Sql;
  /** Row locks. SQLite needs none, as it has one writer at a time. */
  readonly forShare: Sql;
  readonly forUpdate: Sql;
  /** Makes other replicas' migrations wait until this transaction ends. */
  readonly lockSchema: Sql;
  /** Makes a trigger that runs the statement for each row of an event. The statement has no parameters. */
  readonly trigger: (name: Sql, event: Sql, statement: Sql) => Sql[];
  /** Selects a row if the table exists. */
  findTable(name: string): Sql;
  /** Selects each of these strings, from one parameter. */
  each(strings: readonly string[]): Sql;
}

/** Yields statements and is given each `SELECT`'s rows, so that SQLite can run it without giving way to the host. */
export type Script = () => Generator<Sql, void, Row[]>;

/** Runs statements. Each call commits by itself, and sends nothing once the operation's time is up. */
export interface Session {
  /** A `SELECT`, or a write with `RETURNING`. */
  query(statement: Sql): Promise<Row[]>;
  /** A write that returns no rows. Says whether it changed any, at half the cost of `RETURNING` on SQLite. */
  write(statement: Sql): Promise<boolean>;
  /**
   * Two writes as one. `second` reads the row that `first` returns as the table `step`, and has no effect if
   * there is none. It returns nothing itself, and the result is that row.
   */
  chain(first: Sql, second: Sql): Promise<Row | undefined>;
  /**
   * A chain from an update of one row that has no `RETURNING`. SQLite is quicker to find the row again, with the
   * query `updated`. Says whether there was one.
   */
  chainUpdate(update: Sql, updated: Sql, second: Sql): Promise<boolean>;
  transaction(script: Script): Promise<void>;
}

export interface Driver {
  readonly dialect: SqlDialect;
  /** The signal aborts when the operation's time is up. */
  session(signal: AbortSignal): Session;
}
