import { createRegistry, defineProvider, withFallback } from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { createInspector } from 'sluice-ai/inspect';
import { createScriptedProvider, SimulatedClock } from 'sluice-ai/testing';
import { expect, test } from 'vitest';
import { calls, gate, principal, rest, tool } from '../agent/harness.js';
import { survivorsOf } from '../support/garbage.js';
import { inspected } from './rig.js';
import { MARKERS, runMarkedWork } from './workload.js';

const rowsOf = ({ trees }, chart: string) => trees.flat().filter((row) => row.chart === chart);
const statesOf = ({ transitions }) => transitions.map(({ state }) => state);

test('the actors of a run are nested under it, with their transitions, error codes and ledger', async () => {
  const { registry, frame } = await inspected();
  await runMarkedWork(registry);
  const shown = await frame();
  const tree = shown.trees.find(([root]) => root.chart === 'run');

  expect(tree.map(({ depth, chart }) => `${depth} ${chart}`)).toEqual([
    '0 run',
    '1 call',
    '2 request',
    '2 request',
    '1 tool',
    '1 call',
    '2 request',
    '1 attempt',
  ]);
  const [run, call, refused, answered, tool] = tree;
  expect(run).toMatchObject({
    name: 'desk',
    outcome: 'completed',
    ledger: { requests: 3, accountedTokens: 30 },
  });
  expect(statesOf(call)).toEqual(['attempting', 'backingOff', 'attempting', 'finishing', 'settled']);
  expect(refused).toMatchObject({ errorCode: 'rate_limited', model: 'test-model' });
  expect(answered.usage).toMatchObject({ inputTokens: 10, outputTokens: 5 });
  expect(tool).toMatchObject({ name: 'find_order', outcome: 'succeeded' });
  expect(MARKERS.filter((marker) => JSON.stringify(shown).includes(marker))).toEqual([]);
});

test('a request that ignores its abort shows its error code and its doubt while it is still cancelling', async () => {
  const { registry, frame } = await inspected();
  const deaf = gate();
  async function* send() {
    yield await deaf.wait();
  }
  const aborter = new AbortController();
  const call = defineProvider({ name: 'deaf', registry, send }).chat('Hi', { signal: aborter.signal });
  await deaf.reached;
  aborter.abort();
  await expect(call).rejects.toMatchObject({ code: 'cancelled', effect: 'unknown' });

  const stuck = [[{ state: 'cancelling', errorCode: 'cancelled', inDoubt: true }]];
  expect((await frame('&filter=uncertain')).trees).toMatchObject(stuck);
  expect((await frame('&filter=failed')).trees).toMatchObject(stuck);
  deaf.open('Late');
});

test.each([true, false])(
  'a live run shows its ledger, and its stuck tool (sideEffect %s) its code',
  async (sideEffect) => {
    const clock = new SimulatedClock();
    const { registry, frame } = await inspected({}, clock);
    const deaf = gate();
    const provider = createScriptedProvider([calls('pay'), { stall: 'before-headers' }], { registry });
    const tools = [tool('pay', { sideEffect, timeoutMs: 1, handler: deaf.wait })];
    const running = createAgent({ provider, tools }).run('Go.', { principal });
    running.catch(() => {});
    await rest();
    clock.increment(1);
    await (sideEffect ? running : provider.request(1));

    const shown = await frame('&filter=live');
    expect(rowsOf(shown, 'run')).toMatchObject([{ ledger: { requests: sideEffect ? 1 : 2 } }]);
    expect(rowsOf(shown, 'tool')).toMatchObject([
      { state: 'cancelling', errorCode: 'timeout', inDoubt: sideEffect },
    ]);
    expect((await frame('&filter=uncertain')).trees).toHaveLength(sideEffect ? 1 : 0);
    deaf.open();
  },
);

test('counts and pools follow calls as they queue, run and end', async () => {
  const { registry, frame } = await inspected();
  const provider = createScriptedProvider([{ stall: 'before-headers' }, 'b', 'c'], {
    registry,
    maxConcurrent: 1,
    maxQueued: 5,
  });
  const calls = [provider.chat('a'), provider.chat('b'), provider.chat('c')];
  const first = await provider.request(0);

  expect(await frame()).toMatchObject({
    counts: { request: { active: 1, queued: 2 } },
    pools: [{ name: 'scripted', active: 1, queued: 2, maxConcurrent: 1, maxQueued: 5 }],
  });
  first.resume();
  await Promise.all(calls);
  expect(await frame()).toMatchObject({
    counts: { request: { active: 0, queued: 0, settled: 3 } },
    pools: [{ active: 0, queued: 0 }],
  });
});

test('the history forgets the oldest, but keeps an uncertain outcome through ordinary traffic', async () => {
  const { registry, frame } = await inspected({ maxActors: 20 });
  const healthy = createScriptedProvider(() => 'Hi', { registry });
  const broken = createScriptedProvider([{ cut: 'before-headers' }], { registry });
  await withFallback([broken, healthy]).chat('Hi');
  for (let call = 0; call < 100; call++) await healthy.chat('Hi');

  const shown = await frame();
  expect(shown.trees.flat()).toHaveLength(20);
  expect(shown.counts.request).toMatchObject({ settled: 101, uncertain: 1 });
  const doubtful = await frame('&filter=uncertain');
  expect(doubtful.trees.flat().map(({ state }) => state)).toEqual(['settled', 'uncertain', 'settled']);
});

test('live actors beyond the bound are counted and not listed', async () => {
  const { registry, frame } = await inspected({ maxActors: 10 });
  const provider = createScriptedProvider(() => ({ stall: 'before-headers' }), {
    registry,
    maxConcurrent: 2,
  });
  for (let call = 0; call < 50; call++) provider.chat('Hi').catch(() => {});

  const shown = await frame('&filter=live');
  expect(shown.trees.flat()).toHaveLength(10);
  expect(shown).toMatchObject({ unlisted: 41, counts: { request: { active: 2, queued: 48 } } });
});

test('a frame is cut to a size, and still has the selected actor', async () => {
  const { registry, frame } = await inspected();
  const provider = createScriptedProvider(() => 'Hi', { registry });
  await provider.chat('Hi');
  const [oldest] = rowsOf(await frame(), 'request');
  for (let call = 0; call < 400; call++) await provider.chat('Hi');

  const shown = await frame(`&selected=${oldest.key}`);
  expect(shown.trees.flat()).toHaveLength(300);
  expect(shown).toMatchObject({ more: 102, selected: oldest });
});

test('an actor that has ended is not kept in memory, for it holds its prompt', async () => {
  const inspector = createInspector();
  const actors: WeakRef<object>[] = [];
  const watch = ({ type, actorRef }) =>
    type === '@xstate.actor' && actorRef.id === 'request' && actors.push(new WeakRef(actorRef));
  const registry = createRegistry({ inspect: [inspector.inspect, watch] });
  const provider = createScriptedProvider(() => 'Hi', { registry });
  for (let call = 0; call < 20; call++) await provider.chat('Hi');

  expect(actors).toHaveLength(20);
  // XState's own caches may still refer to the latest.
  expect(await survivorsOf(actors.slice(0, -1))).toBe(0);
  await registry.close();
});
