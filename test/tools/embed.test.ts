import { fromTool } from 'sluice-ai/tools';
import { expect, test } from 'vitest';
import { assign, createActor, createMachine, toPromise } from 'xstate';
import { deferred, open, turn } from './harness.js';

function host(session, input) {
  const keep = { target: 'done', actions: assign(({ event }) => ({ event })) };
  const machine = createMachine({
    context: {},
    initial: 'working',
    states: {
      working: {
        invoke: { id: 'step', src: fromTool(session), input: () => input },
        on: { 'tool.done': keep, 'tool.failed': keep, leave: 'done' },
      },
      done: { type: 'final' },
    },
    output: ({ context }) => context.event,
  });
  return createActor(machine).start();
}

test("a host's machine gets the outcome as an event, whatever its state", async () => {
  const { session } = await open({ handler: ({ deps }, { n }) => n + deps });

  expect(await toPromise(host(session, { name: 'act', arguments: { n: 1 }, deps: 2 }))).toMatchObject({
    type: 'tool.done',
    actorId: 'step',
    outcome: { state: 'succeeded', result: 3 },
  });
  expect(await toPromise(host(session, { name: 'nope' }))).toMatchObject({
    type: 'tool.done',
    outcome: { state: 'unknown-tool' },
  });
});

test('leaving the state aborts the handler, whose slot is held until it ends', async () => {
  const work = deferred();
  const { session, executor, audit } = await open({
    handler: ({ signal }) => ((work.signal = signal), work.promise),
  });
  host(session, { name: 'act', arguments: {} }).send({ type: 'leave' });

  await turn();
  expect(work.signal.aborted).toBe(true);
  expect(audit.at(-1)).toMatchObject({ phase: 'terminal', state: 'uncertain' });
  expect(executor.status().active).toBe(1);
  work.resolve();
  await turn();
  expect(executor.status().active).toBe(0);
});

test('a host that cancels by its own signal stays to hear that the outcome is uncertain', async () => {
  const { session } = await open({ handler: () => new Promise(() => {}) });
  const aborter = new AbortController();
  const actor = host(session, { name: 'act', arguments: {}, signal: aborter.signal });

  aborter.abort();
  expect(await toPromise(actor)).toMatchObject({ outcome: { state: 'uncertain', code: 'cancelled' } });
});

test.each([undefined, { name: 'act', signal: 'soon' }, { name: 'act', args: {} }])(
  'the malformed input %o fails with an AiError',
  async (input) => {
    const { session } = await open();
    expect(await toPromise(host(session, input))).toMatchObject({
      type: 'tool.failed',
      error: { code: 'invalid_request' },
    });
  },
);

test('fromTool takes only a session', async () => {
  const { executor } = await open();
  expect(() => fromTool(executor)).toThrow(/must be a session/);
});
