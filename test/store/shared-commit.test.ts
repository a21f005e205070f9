import { DatabaseSync } from 'node:sqlite';
import { sqliteStore } from 'sluice-ai/store';
import { createScriptedProvider } from 'sluice-ai/testing';
import { expect, test } from 'vitest';

test('on SQLite, a write that fails takes none of those beside it down, and leaves nothing half done', async () => {
  const db = new DatabaseSync(':memory:');
  const store = await sqliteStore(db);
  db.exec(`CREATE TRIGGER broken BEFORE INSERT ON sluice_holds WHEN NEW.account = 'bad'
    BEGIN SELECT RAISE(ABORT, 'broken'); END`);
  await using provider = createScriptedProvider(() => 'ok');
  const accounts = ['first', 'bad', 'last'].map((key) => store.account(key, { period: 'total' }));

  const calls = await Promise.allSettled(
    accounts.map((account) => provider.chat('Hello', { budget: { account } })),
  );

  expect(calls).toMatchObject([{ value: 'ok' }, { reason: { code: 'store_failed' } }, { value: 'ok' }]);
  const counted = await Promise.all(accounts.map((account) => account.status()));
  expect(
    counted.map(({ spent, reserved, unknown }) => [spent.tokens, reserved.tokens + unknown.tokens]),
  ).toEqual([
    [15, 0],
    [0, 0],
    [15, 0],
  ]);
});
