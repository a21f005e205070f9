import { Handle } from 'sluice-ai/machines';
import { expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { generatePaths, Invariants, replayPath } from '../../src/testing/paths/index.js';
import { findLeaks } from '../support/leaks.js';
import { Coverage } from './coverage.js';

const door = createMachine({
  id: 'door',
  initial: 'shut',
  states: { shut: { on: { push: 'ajar' } }, ajar: { on: { pull: 'shut' } } },
});
const step = (type, open) => ({
  when: (facts) => facts.open !== open,
  gives: () => ({ open }),
  events: () => [{ type }],
  run: (real) => real[type](),
});
const model = {
  machine: door,
  input: () => undefined,
  facts: { open: false },
  steps: { 'it is pushed': step('push', true), 'it is pulled': step('pull', false) },
};

test('a failing path is told in words, as far as the step that failed', async () => {
  const [path] = generatePaths(model);
  const harness = {
    start: () => ({
      open: false,
      push() {
        this.open = true;
      },
      pull() {},
    }),
    check(real, { facts }) {
      if (real.open !== facts.open) throw new Error('It sticks.');
    },
    finish() {},
  };

  await expect(replayPath(model, path, harness)).rejects.toThrow(
    'It starts shut, then it is pushed (ajar), then it is pulled (shut). It sticks.',
  );
});

test('coverage names the transitions that were never taken', () => {
  const coverage = new Coverage();
  createActor(door, { inspect: (event) => coverage.observe(event) })
    .start()
    .send({ type: 'push' });

  expect(coverage.missed(door)).toEqual(['door.ajar on pull to shut']);
});

test.each([
  [['report', 'report'], 'ran report twice'],
  [['send'], 'was sent with no reservation'],
  [['send', 'release'], 'gave up its slot before its transport ended'],
  [['requestSlot', 'report'], 'ended with its slot'],
  [[], 'ended with no outcome'],
])('a chart that runs %j is caught: it %s', (actions, problem) => {
  const invariants = new Invariants();
  const faulty = createMachine({
    context: { id: 'task', budgeted: true },
    initial: 'a',
    states: { a: { on: { go: { target: 'b', actions } } }, b: { type: 'final' } },
  });
  createActor(faulty, { inspect: (event) => invariants.observe(event) })
    .start()
    .send({ type: 'go' });

  expect(invariants.violations).toContain(`task ${problem}`);
});

test('a ticket that is served out of turn, or over the limit, is caught', () => {
  const invariants = new Invariants();
  const pool = { name: 'pool', maxConcurrent: 0, maxQueued: 1, active: 0 };
  const request = (ticket) =>
    invariants.observe({ type: '@xstate.microstep', event: { type: 'slot.requested', ticket } });
  request({ taskId: 'first', pool, state: 'waiting' });
  pool.active++;
  request({ taskId: 'second', pool, state: 'holding' });

  expect(invariants.violations).toEqual(['second overtook first in pool', 'pool is over maxConcurrent']);
});

test('a leak is found however it is tucked away, unless it is behind a handle', () => {
  const value = {
    hidden: Object.defineProperty({}, 'text', { value: 'ONE' }),
    map: new Map([['key', { [Symbol('deep')]: ['TWO'] }]]),
    json: { toJSON: () => 'THREE' },
    handle: new Handle('FOUR'),
  };

  expect(findLeaks([value], ['ONE', 'TWO', 'THREE', 'FOUR']).sort()).toEqual(['ONE', 'THREE', 'TWO']);
});
