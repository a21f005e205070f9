import Libsql from 'libsql';
import { runMachine } from 'sluice-ai/machines';
import { sqliteStore } from 'sluice-ai/store';
import { expect, onTestFinished, test } from 'vitest';
import { Coverage, generatePaths, replayPath } from '../../src/testing/paths/index.js';
import { runModel } from './run-model.js';

test(
  'every path through the run chart shows a user what it should, and no transition is left out',
  { timeout: 120_000 },
  async () => {
    const db = new Libsql(':memory:');
    onTestFinished(() => void db.close());
    const coverage = new Coverage();

    for (const variant of [
      { stream: false },
      { stream: true },
      { stream: true, store: await sqliteStore(db) },
    ]) {
      const { model, ...harness } = runModel(variant, (event) => coverage.observe(event));
      for (const path of generatePaths(model)) await replayPath(model, path, harness);
    }

    expect(coverage.missed(runMachine)).toEqual([]);
  },
);
