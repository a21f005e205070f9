import { createRegistry } from 'sluice-ai';
import { SimulatedClock } from 'sluice-ai/testing';
import { createToolExecutor } from 'sluice-ai/tools';
import { expect, onTestFinished, test, vi } from 'vitest';
import { gate, principal, rest, tool } from '../agent/harness.js';
import { justUnder, MIB, nested, times, twice } from './sizes.js';

const executorOf = (tools, options = {}) =>
  createToolExecutor({ authenticate: () => principal, tools, ...options });

/** A session with one tool, which has a side effect. */
async function setUp(handle) {
  const clock = new SimulatedClock();
  const registry = createRegistry({ clock });
  onTestFinished(() => registry.close({ graceMs: 0 }));
  const handler = vi.fn(handle);
  const session = await executorOf([tool('act', { sideEffect: true, handler })], { registry }).session(
    'host',
  );
  return { clock, handler, execute: (args = {}) => session.execute('act', args) };
}

test('an executor takes 256 tools', () => {
  const tools = times(2560, (at) => tool(`tool_${at}`));
  const full = executorOf(tools.slice(0, 256));

  expect(() => full.register(tools[256])).toThrow(expect.objectContaining({ code: 'registry_full' }));
  expect(full.definitions()).toHaveLength(256);
  expect(() => executorOf(tools)).toThrow(expect.objectContaining({ code: 'registry_full' }));
});

test('a description may have 8,192 characters', () => {
  const described = (length) => executorOf([tool('act', { description: 'x'.repeat(length) })]);

  expect(described(8192).definitions()[0].description).toHaveLength(8192);
  expect(() => described(81_920)).toThrow(/maxDescriptionLength/);
});

test('10,000 sessions may be open, and closing one makes room', async () => {
  const executor = executorOf([tool('look')]);
  const sessions = await Promise.all(times(10_000, () => executor.session('host')));

  await expect(executor.session('host')).rejects.toMatchObject({ code: 'registry_full' });
  await sessions[0].close();
  expect(await (await executor.session('host')).execute('look', {})).toMatchObject({ state: 'succeeded' });
  await executor.close();
});

test('256 executions run at once, and none waits', async () => {
  const work = gate();
  const { execute, handler } = await setUp(work.wait);
  const outcomes = times(2560, () => execute());
  await rest();
  work.open('done');

  expect((await Promise.all(outcomes)).map(({ state }) => state)).toEqual(
    times(2560, (at) => (at < 256 ? 'succeeded' : 'overloaded')),
  );
  expect(handler).toHaveBeenCalledTimes(256);
});

test('an execution has 30 s', async () => {
  const [first, second] = [gate(), gate()];
  const { execute, clock } = await setUp((_, { late }) => (late ? second : first).wait());
  const [inTime, late] = [execute(), execute({ late: true })];
  await Promise.all([first.reached, second.reached]);

  clock.increment(29_999);
  first.open('done');
  expect(await inTime).toMatchObject({ state: 'succeeded' });
  clock.increment(1);
  expect(await late).toMatchObject({ state: 'uncertain' });
  second.open('done');
});

const SIZES = [
  ['1 MiB', { text: justUnder(MIB) }, { text: twice(MIB) }],
  ['a depth of 64', nested(64), nested(640)],
];

test.each(SIZES)('arguments may have %s, and larger ones never reach the handler', async (_, under, over) => {
  const { execute, handler } = await setUp(() => 'done');

  expect(await execute(over)).toMatchObject({ state: 'invalid' });
  expect(await execute(under)).toMatchObject({ state: 'succeeded' });
  expect(handler).toHaveBeenCalledExactlyOnceWith(expect.anything(), under);
});

test.each(SIZES)(
  'a result may have %s, and a larger one does not hide the effect',
  async (_, under, over) => {
    const { execute } = await setUp((_context, { large }) => (large ? over : under));

    expect(await execute()).toMatchObject({ state: 'succeeded', result: under });
    expect(await execute({ large: true })).toMatchObject({ state: 'uncertain' });
  },
);
