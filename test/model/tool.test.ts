import { toolMachine } from 'sluice-ai/machines';
import { expect, test } from 'vitest';
import { Coverage, generatePaths, replayPath } from '../../src/testing/paths/index.js';
import { connect } from '../support/store-connection.js';
import { toolModel } from './tool-model.js';

const VARIANTS = [
  { sideEffect: false, privileged: false, journaled: false, inRun: false },
  { sideEffect: true, privileged: true, journaled: false, inRun: false },
  { sideEffect: true, privileged: true, journaled: true, inRun: false },
  { sideEffect: true, privileged: false, journaled: true, inRun: true },
];

test('every path through the tool chart shows a user what it should, and no transition is left out', async ({
  onTestFinished,
}) => {
  const db = connect({ driver: 'libsql', path: ':memory:' });
  onTestFinished(() => db.close());
  const store = await db.open();
  const coverage = new Coverage();

  for (const variant of VARIANTS) {
    const { model, ...harness } = toolModel(variant, { store, db }, (event) => coverage.observe(event));
    for (const path of generatePaths(model)) await replayPath(model, path, harness);
  }

  expect(coverage.missed(toolMachine)).toEqual([]);
});
