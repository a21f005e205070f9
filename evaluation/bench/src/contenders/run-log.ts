// Where a contender that has no store keeps its runs: prepared statements, with no lease and no checks.
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { audited, completedRuns, openSqlite } from '../work/database.js';
import type { Operation, Setup } from './contender.js';

/** Each write resolves when it is on the disk. */
export interface RunLog<State> {
  /** Returns the run's id. */
  create(state: State, status?: 'paused'): Promise<string>;
  save(id: string, state: State, status?: 'paused'): Promise<void>;
  /** Reads a paused run, and marks it as running. */
  claim(id: string): Promise<State>;
  /** Writes the intent before a side effect, and its outcome after. */
  journal<Result>(id: string, input: object, effect: () => Result): Promise<Result>;
  complete(id: string): Promise<void>;
}

/** Makes an operation of runs in a new log, which must have completed one for each. */
export function logged<State>(setup: Setup, operationOn: (log: RunLog<State>) => Operation): Operation {
  const db = openSqlite(setup);
  db.exec(`CREATE TABLE runs (id TEXT UNIQUE, status TEXT NOT NULL, state TEXT);
    CREATE TABLE effects (id TEXT UNIQUE, input TEXT NOT NULL, result TEXT)`);

  // The writes of one turn of the event loop share a commit, as those of Sluice's store do.
  let committed: Promise<void> | undefined;
  const commit = (): void => {
    committed = undefined;
    db.exec('COMMIT');
  };
  function writer(sql: string): (...values: (string | null)[]) => Promise<void> {
    const statement = db.prepare(sql);
    return (...values) => {
      if (!committed) db.exec('BEGIN IMMEDIATE');
      statement.run(...values);
      return (committed ??= nextTurn().then(commit));
    };
  }

  const insert = writer('INSERT INTO runs VALUES (?, ?, ?)');
  const update = writer('UPDATE runs SET status = ?, state = ? WHERE id = ?');
  const take = writer("UPDATE runs SET status = 'running' WHERE id = ?");
  const intend = writer('INSERT INTO effects VALUES (?, ?, NULL)');
  const conclude = writer('UPDATE effects SET result = ? WHERE id = ?');
  const paused = db.prepare("SELECT state FROM runs WHERE id = ? AND status = 'paused'");

  const log: RunLog<State> = {
    async create(state, status) {
      const id = randomUUID();
      await insert(id, status ?? 'running', JSON.stringify(state));
      return id;
    },
    save: (id, state, status) => update(status ?? 'running', JSON.stringify(state), id),
    async claim(id) {
      const { state } = paused.get(id) as { state: string };
      await take(id);
      return JSON.parse(state) as State;
    },
    async journal(id, input, effect) {
      await intend(id, JSON.stringify(input));
      const result = effect();
      await conclude(JSON.stringify(result), id);
      return result;
    },
    complete: (id) => update('completed', null, id),
  };
  return audited(setup, operationOn(log), () => completedRuns(db, 'runs'));
}
