import { DatabaseSync } from 'node:sqlite';
import { sqliteStore } from 'sluice-ai/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { approve, calls, gate, OSLO, principal, setUp, tool, WEATHER } from '../agent/harness.js';
import { failureOf } from '../support/protocols.js';
import { MINUTE_MS, times } from './sizes.js';

test('a run may make 25 requests', async () => {
  const after = (steps) =>
    setUp([...times(steps, () => calls('look')), 'Done.'], { tools: [tool('look')] }).run();

  expect(await after(24)).toMatchObject({ output: 'Done.', ledger: { requests: 25 } });
  expect(await failureOf(after(250))).toMatchObject({ code: 'budget_exceeded', ledger: { requests: 25 } });
});

test('a run may call 100 tools, and none of a larger batch is run', async () => {
  const handler = vi.fn(() => 'seen');
  const calling = (count) =>
    setUp([calls(...times(count, () => 'look')), 'Done.'], { tools: [tool('look', { handler })] }).run();

  expect(await failureOf(calling(1000))).toMatchObject({ code: 'budget_exceeded', receipts: [] });
  expect(await calling(100)).toMatchObject({ output: 'Done.' });
  expect(handler).toHaveBeenCalledTimes(100);
});

test('output is asked for again twice', async () => {
  const after = (wrong) =>
    setUp([...times(wrong, () => '{}'), JSON.stringify(OSLO)], { output: WEATHER }).run();

  expect(await after(2)).toMatchObject({ output: OSLO });
  expect(await failureOf(after(20))).toMatchObject({ code: 'invalid_output', ledger: { requests: 3 } });
});

test.each([
  [30 * MINUTE_MS - 1, 'completed'],
  [30 * MINUTE_MS, 'timeout'],
])('a run has 30 minutes, not counting a pause: after %i ms it is %s', async (elapsedMs, outcome) => {
  const database = new DatabaseSync(':memory:');
  onTestFinished(() => database.close());
  const work = gate();
  const slow = tool('slow', {
    execution: 'requires-approval',
    timeoutMs: 60 * MINUTE_MS,
    handler: work.wait,
  });
  const options = { tools: [slow], store: await sqliteStore(database), leaseMs: 600 * MINUTE_MS };
  const { agent, run, clock } = setUp([calls('slow'), 'Done.'], options);

  const paused = await run();
  clock.increment(300 * MINUTE_MS);
  const resumed = agent.resume(paused.runId, approve(paused), { principal });
  await work.reached;
  clock.increment(elapsedMs);
  work.open('done');

  expect(
    await resumed.then(
      ({ status }) => status,
      ({ code }) => code,
    ),
  ).toBe(outcome);
});
