import { attemptMachine } from 'sluice-ai/machines';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Coverage, generatePaths, replayPath } from '../../src/testing/paths/index.js';
import { attemptModel } from './attempt-model.js';

const VARIANTS = [false, true].flatMap((stream) =>
  [{}, { maxAttempts: 1 }, { reportsUsage: false }, { queueFull: true }, { retried: true }].map((rest) => ({
    stream,
    ...rest,
  })),
);

test('every path through the attempt chart shows a user what it should, and no transition is left out', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const coverage = new Coverage();

  for (const variant of VARIANTS) {
    const { model, ...harness } = attemptModel(variant, (event) => coverage.observe(event));
    for (const path of generatePaths(model)) await replayPath(model, path, harness);
  }

  expect(coverage.missed(attemptMachine)).toEqual([]);
  // The call that a path crashes is gone when its request ends, and XState's development build says so.
  expect(warn.mock.calls.filter(([text]) => !text.includes('stopped actor "call '))).toEqual([]);
});
