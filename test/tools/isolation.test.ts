import { AsyncLocalStorage } from 'node:async_hooks';
import { ToolRefusal } from 'sluice-ai/tools';
import { expect, test } from 'vitest';
import { findLeaks } from '../support/leaks.js';
import { deferred, open, turn, validatedBy } from './harness.js';

test('no argument, result, identity, credential or exception reaches the audit, an error or the inspector', async () => {
  const markers = [
    'ARGUMENT',
    'RESULT',
    'TENANT',
    'SUBJECT',
    'CREDENTIAL',
    'DEPS',
    'EXCEPTION',
    'REFUSAL',
    'ASKED',
    'REASON',
  ];
  const inspected = [];
  const hung = deferred();
  const raise = () => {
    throw new Error('EXCEPTION');
  };
  const at = (step, answer) => (args) => (args.do === `${step} throws` ? raise() : answer(args));
  const handlers = {
    refuse: () => Promise.reject(new ToolRefusal('REFUSAL')),
    overflow: () => ({ RESULT: NaN }),
    hang: () => hung.promise,
  };
  const { executor, registry, clock, audit, reports } = await open(
    {
      schema: validatedBy(
        at('validate', (value) => (value.do === 'fail' ? { issues: [{ message: 'ARGUMENT' }] } : { value })),
      ),
      authorize: (_context, args) => at('authorize', () => args.do !== 'deny')(args),
      reauthorize: (_context, args) => at('reauthorize', () => true)(args),
      handler: (_context, args) => at('handler', handlers[args.do] ?? (() => 'RESULT'))(args),
    },
    // Charts change as they run, so each event is also kept as it was then.
    {
      inspect: (event) => inspected.push(event, JSON.stringify(event)),
      authenticate: (host) => host.user ?? host.login?.() ?? host,
      maxConcurrent: 1,
      maxQueued: 1,
    },
  );
  const session = await executor.session({
    token: 'CREDENTIAL',
    user: { tenant: 'TENANT', subject: 'SUBJECT' },
  });
  const call = (what) => ({ name: 'act', arguments: { do: what, ARGUMENT: 'ARGUMENT' } });
  const execute = (what, signal) => session.execute('act', call(what).arguments, { deps: 'DEPS', signal });

  const outcomes = [await session.execute('ASKED', {})];
  for (const step of ['validate', 'authorize', 'reauthorize', 'handler'])
    outcomes.push(await execute(`${step} throws`));
  for (const what of ['fail', 'deny', 'overflow']) outcomes.push(await execute(what));
  const answered = [await execute('succeed'), await execute('refuse')];
  const errors = [];
  const attempts = [
    () => executor.session({ token: 'CREDENTIAL', login: raise }),
    () => executor.session({ user: { tenant: 'TENANT', subject: 'SUBJECT\n' } }),
    () => session.run(raise),
    () => session.run(() => ({ tokens: 'RESULT' })),
    () => session.run(() => ({ tokens: 1, calls: [call('succeed')] })),
    ...['handler throws', 'refuse', 'fail'].map(
      (what) => () => session.run(() => ({ tokens: 1, calls: [call(what)] })),
    ),
    () => session.run(() => ({ tokens: 1, calls: [{ name: 'ASKED' }] })),
  ];
  for (const attempt of attempts) await attempt().catch((error) => errors.push(error));

  const aborter = new AbortController();
  const crowd = [execute('hang'), execute('succeed', aborter.signal), execute('succeed')];
  const whileRunning = findLeaks(inspected, markers);
  aborter.abort('REASON');
  const closed = executor.close({ timeoutMs: 1 }).catch((error) => errors.push(error));
  clock.increment(1);
  outcomes.push(...(await Promise.all(crowd)));
  await closed;
  hung.resolve('RESULT');
  await registry.close();

  expect(new Set(audit.map(({ state }) => state)).size).toBe(9);
  expect(errors).toHaveLength(attempts.length + 1);
  expect(inspected.some((event) => event.snapshot?.value === 'cancelling')).toBe(true);
  expect(whileRunning).toEqual([]);
  expect(findLeaks([...audit, ...errors, ...inspected], markers)).toEqual([]);
  expect(
    findLeaks(
      outcomes.map((outcome) => ({ ...outcome })),
      markers,
    ),
  ).toEqual([]);
  // The search does find them where they belong.
  expect(findLeaks([answered, reports], markers).toSorted()).toEqual(['EXCEPTION', 'REFUSAL', 'RESULT']);
});

test("every callback of a queued execution runs in its own caller's async context", async () => {
  const storage = new AsyncLocalStorage();
  const seen = { first: [], second: [], third: [] };
  const note = (step) => seen[storage.getStore()]?.push(step);
  const blocker = deferred();
  const { executor, clock } = await open(
    {
      schema: validatedBy(async (value) => (note('validate'), { value })),
      authorize: () => (note('authorize'), true),
      execution: () => (note('execution'), 'immediate'),
      reauthorize: async () => (note('reauthorize'), true),
      handler({ signal }, { blocks }) {
        note('handler');
        if (blocks) return blocker.promise;
        return new Promise((_resolve, reject) =>
          signal.addEventListener('abort', () => (note('abort'), reject(signal.reason))),
        );
      },
    },
    {
      authenticate: (host) => (note('authenticate'), host),
      audit: ({ phase }) => note(phase),
      onToolError: () => note('onToolError'),
      maxConcurrent: 1,
      maxQueued: 2,
    },
  );
  const aborter = new AbortController();
  const as = (tenant, work) =>
    storage.run(tenant, async () => work(await executor.session({ tenant, subject: 's' })));
  const plan = () => (note('planner'), { tokens: 1, calls: [{ name: 'act' }] });
  const all = Promise.allSettled([
    as('first', (session) => session.execute('act', { blocks: true })),
    as('second', (session) => session.execute('act', {}, { signal: aborter.signal })),
    as('third', (session) => session.run(plan)),
  ]);

  await turn();
  expect(executor.status().queued).toBe(2);
  for (const step of [() => blocker.resolve(), () => aborter.abort(), () => clock.increment(30_000)]) {
    storage.run('first', step);
    await turn();
  }
  await all;

  const steps = ['started', 'validate', 'authorize', 'execution', 'reauthorize', 'handler', 'terminal'];
  expect(seen).toEqual({
    first: ['authenticate', ...steps, 'settled'],
    second: ['authenticate', ...steps, 'abort', 'onToolError', 'settled'],
    third: ['authenticate', 'planner', ...steps, 'abort', 'onToolError', 'settled'],
  });
});
