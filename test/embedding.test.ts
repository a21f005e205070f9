import { setImmediate as turn } from 'node:timers/promises';
import { createAiClient, defineProvider, fromRequest, fromStream } from 'sluice-ai';
import { describe, expect, test } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { useRig } from './model/rig.js';
import { until } from './support/protocols.js';

/** A host's machine that invokes the logic until it is told to leave, and keeps what it hears. */
function host(src, input, options?) {
  const heard = [];
  const machine = createMachine({
    initial: 'asking',
    on: { 'ai.*': { actions: ({ event }) => heard.push(event) } },
    states: { asking: { invoke: { id: 'ask', src, input }, on: { leave: 'away' } }, away: {} },
  });
  return { actor: createActor(machine, options).start(), heard };
}

test('fromRequest sends its host the result', async () => {
  const rig = useRig();
  const { heard } = host(fromRequest(rig.provider()), { messages: 'Hi' });
  rig.exchanges[0].succeed('Hello');
  await rig.rest();

  expect(heard).toMatchObject([{ type: 'ai.done', actorId: 'ask', result: { text: 'Hello' } }]);
});

test('fromStream sends text as it comes, then the result', async () => {
  const rig = useRig();
  const { heard } = host(fromStream(rig.provider()), { messages: 'Hi' });
  rig.exchanges[0].output('Hel');
  await rig.rest();
  expect(heard).toMatchObject([
    { type: 'ai.event', event: { type: 'part_start' } },
    { type: 'ai.text', text: 'Hel' },
  ]);
  rig.exchanges[0].succeed('lo');
  await rig.rest();

  expect(heard.at(-1)).toMatchObject({ type: 'ai.done', result: { text: 'Hello' } });
});

test('fromStream joins the deltas of a part that arrive together, and sends them ahead of a failure', async () => {
  async function* send() {
    yield* [{ thinking: 'H' }, { thinking: 'm' }, 'He', 'l'];
    await turn();
    yield* ['l', 'o'];
    throw new Error('Cut.');
  }
  const { heard } = host(fromStream(defineProvider({ name: 'own', send })), { messages: 'Hi' });
  await until(() => heard.at(-1)?.type === 'ai.failed');

  expect(heard.flatMap(({ text, event }) => text ?? event?.delta ?? [])).toEqual(['Hm', 'Hel', 'lo']);
});

test('a host can leave on the text of a stream that never waits', async () => {
  let made = 0;
  async function* send() {
    for (; made < 100_000; made++) yield 'x';
  }
  const provider = defineProvider({ name: 'own', send });
  const { actor, heard } = host(fromStream(provider), { messages: 'Hi' });
  actor.subscribe(({ value }) => {
    if (value === 'asking' && heard.at(-1).type === 'ai.text') actor.send({ type: 'leave' });
  });
  await until(() => actor.getSnapshot().matches('away') && provider.status().active === 0);

  expect(made).toBeLessThan(10_000);
  expect(heard.map(({ type }) => type)).toEqual(['ai.event', 'ai.text']);
});

test("a host's inspector that throws on a piece of text fails the stream, and not the process", async () => {
  const rig = useRig();
  const error = new Error('A faulty inspector.');
  function inspect({ event }) {
    if (event?.type === 'ai.text') throw error;
  }
  const { heard } = host(fromStream(rig.provider()), { messages: 'Hi' }, { inspect });
  rig.exchanges[0].output('Hel');
  await rig.rest();

  expect(heard.at(-1)).toMatchObject({ type: 'ai.failed', error });
  expect(rig.actors.at(-1).getSnapshot().value).toBe('cancelling');
});

describe.each([
  ['fromRequest', fromRequest],
  ['fromStream', fromStream],
])('%s', (_name, from) => {
  test('sends a failure as an event', async () => {
    const rig = useRig();
    const { heard } = host(from(rig.provider()), { messages: 'Hi' });
    rig.exchanges[0].refuse(429);
    await rig.rest();

    expect(heard).toMatchObject([{ type: 'ai.failed', actorId: 'ask', error: { code: 'rate_limited' } }]);
  });

  test.each([
    ['leaves the state', (actor) => actor.send({ type: 'leave' })],
    ['is stopped', (actor) => actor.stop()],
  ])('cancels when its host %s, and keeps the slot until the transport ends', async (_how, leave) => {
    const rig = useRig();
    const provider = rig.provider();
    const { actor, heard } = host(from(provider), { messages: 'Hi' });
    leave(actor);
    await rig.rest();
    expect(rig.actors.at(-1).getSnapshot().value).toBe('cancelling');
    expect(provider.status().active).toBe(1);
    rig.exchanges[0].succeed();
    await rig.rest();

    expect(provider.status().active).toBe(0);
    expect(heard).toEqual([]);
  });

  test("honours the host's own signal", async () => {
    const rig = useRig();
    const aborter = new AbortController();
    const { heard } = host(from(rig.provider()), { messages: 'Hi', options: { signal: aborter.signal } });
    aborter.abort();
    await rig.rest();

    expect(heard).toMatchObject([{ type: 'ai.failed', error: { code: 'cancelled' } }]);
  });

  test.each([
    [undefined, 'input must be an object'],
    [{ prompt: 'Hi' }, 'input.prompt is not known'],
    [{ messages: 'Hi', options: { signal: 'stop' } }, 'input.options.signal must be an AbortSignal'],
    [{ messages: 'Hi', options: { temprature: 1 } }, 'options.temprature is not known'],
  ])('names what is wrong with the input %j', async (input, problem) => {
    const rig = useRig();
    const { heard } = host(from(rig.provider()), input);
    await rig.rest();

    expect(heard[0].error).toMatchObject({
      code: 'invalid_request',
      message: expect.stringContaining(problem),
    });
  });
});

test('a client has the text methods of its provider, and cannot close it', async () => {
  const send = ({ messages, maxTokens }) => `${messages[0].content} ${maxTokens}`;
  const client = createAiClient(defineProvider({ name: 'echo', send }));
  const options = { maxTokens: 5 };

  expect(Object.keys(client).sort()).toEqual(['chat', 'complete', 'stream', 'streamComplete']);
  expect(await client.complete('a', options)).toBe('a 5');
  expect(await client.chat([{ role: 'user', content: 'b' }], options)).toBe('b 5');
  expect((await client.streamComplete('c', options).next()).value).toBe('c 5');
  expect((await client.stream('d', options).next()).value).toBe('d 5');
});
