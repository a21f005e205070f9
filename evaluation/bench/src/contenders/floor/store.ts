// Two prepared statements on one row, each committed: the least that a reservation and its settlement take.
import {
  account,
  audited,
  maxTotalTokens,
  openPostgres,
  openSqlite,
  reservedTokens,
  spentTokens,
} from '../../work/database.js';
import type { Operation, Setup } from '../contender.js';

const create = `CREATE TABLE accounts (account TEXT PRIMARY KEY, tokens BIGINT NOT NULL);
  INSERT INTO accounts VALUES ('${account}', 0)`;
const add = (tokens: string, key: string): string =>
  `UPDATE accounts SET tokens = tokens + ${tokens} WHERE account = ${key} AND tokens < ${maxTotalTokens}`;
const total = 'SELECT tokens FROM accounts';

function onSqlite(setup: Setup): Operation {
  const db = openSqlite(setup);
  db.exec(create);
  const statement = db.prepare(add('?', '?'));
  const pair = (): void => {
    statement.run(reservedTokens, account);
    statement.run(spentTokens - reservedTokens, account);
  };
  return audited(setup, pair, () => (db.prepare(total).get() as { tokens: number }).tokens, spentTokens);
}

async function onPostgres(setup: Setup): Promise<Operation> {
  const pool = await openPostgres(setup);
  await pool.query(create);
  const text = add('$1', '$2');
  const pair = async (): Promise<void> => {
    await pool.query({ name: 'add', text, values: [reservedTokens, account] });
    await pool.query({ name: 'add', text, values: [spentTokens - reservedTokens, account] });
  };
  return audited(
    setup,
    pair,
    async () => (await pool.query<{ tokens: string }>(total)).rows[0]?.tokens,
    spentTokens,
  );
}

export function reserve(setup: Setup): Operation | Promise<Operation> {
  return setup.workload.postgresUrl ? onPostgres(setup) : onSqlite(setup);
}
