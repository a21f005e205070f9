import { generatePaths, replayPath } from 'sluice-ai/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Coverage } from './coverage.js';
import { CHARTS } from './charts.js';

test.each(CHARTS)(
  'every path through the $name chart shows a user what it should, and no transition is left out',
  { timeout: 120_000 },
  async ({ name, machine, models }) => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const coverage = new Coverage();

    for (const { model, ...harness } of await models((event) => coverage.observe(event))) {
      for (const path of generatePaths(model)) await replayPath(model, path, harness);
    }

    expect(coverage.missed(machine)).toEqual([]);
    // The call that an attempt's path crashes is gone when its request ends, and XState's development build says so.
    const isExpected = ([text]) => name === 'attempt' && text.includes('stopped actor "call ');
    expect(warn.mock.calls.filter((call) => !isExpected(call))).toEqual([]);
  },
);
