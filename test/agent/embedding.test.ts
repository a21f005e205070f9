import { fromRun } from 'sluice-ai/agent';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { setUp } from './harness.js';

test('fromRun refuses what is not an agent', () => {
  expect(() => fromRun({})).toThrow('fromRun: agent must be an agent');
});

test.each([undefined, { input: 'Go.', options: { signal: 'stop' } }, { prompt: 'Go.' }])(
  'fromRun names the fault in the input %j',
  async (input) => {
    const { agent } = setUp([]);
    const error = await new Promise((resolve) => {
      const on = { 'run.failed': { actions: ({ event }) => resolve(event.error) } };
      createActor(createMachine({ invoke: { src: fromRun(agent), input }, on })).start();
    });
    expect(error).toMatchObject({ code: 'invalid_request', message: expect.stringMatching(/^input/) });
  },
);
