import { defineProvider } from 'sluice-ai';
import { createAgent, createPendingMessageQueue, defineOutput, fromRun, OutputRetry } from 'sluice-ai/agent';
import { describe, expect, test, vi } from 'vitest';
import { createActor, createMachine } from 'xstate';
import { collect, failureOf, until } from '../support/protocols.js';
import {
  calls,
  gate,
  OSLO,
  principal,
  rest,
  resultsIn,
  rolesOf,
  setUp,
  tool,
  typesOf,
  WEATHER,
} from './harness.js';

const IN_PIECES = { text: ['{"city":"O', 'sl', 'o","degrees":4}'], delayMs: 1 };
const snapshotsIn = (events) =>
  events.filter(({ type }) => type === 'partial_output').map(({ value }) => value);
const stalled = (text) => ({ text, stall: { afterDeltas: 0 } });

describe('a stream', () => {
  test('tells of each step in order, each snapshot after its delta, and ends in one final result', async () => {
    const { agent } = setUp([calls('look'), '{}', IN_PIECES], {
      output: WEATHER,
      outputMode: 'native',
      tools: [tool('look')],
      filterTools: (_name, { step }) => step === 1,
    });
    const events = await collect(agent.stream('Go.', { principal }));
    const told = events.filter(
      ({ type }) => !type.startsWith('part_') && type !== 'usage' && type !== 'partial_output',
    );

    expect(told).toMatchObject([
      { type: 'run_start', runId: events.at(-1).result.runId },
      { type: 'tools_changed', added: ['look'], removed: [] },
      { type: 'step_start', step: 1 },
      { type: 'tool_call', name: 'look', arguments: {} },
      { type: 'tool_result', id: told[3].id, state: 'succeeded', content: 'look' },
      { type: 'tools_changed', added: [], removed: ['look'] },
      { type: 'step_start', step: 2 },
      { type: 'output_retry' },
      { type: 'step_start', step: 3 },
      { type: 'final_result', result: { output: OSLO } },
    ]);
    const lastStep = events.slice(events.findLastIndex(({ type }) => type === 'step_start'));
    expect(lastStep.flatMap(({ delta, value }) => delta ?? value ?? [])).toEqual([
      IN_PIECES.text[0],
      { city: 'O' },
      IN_PIECES.text[1],
      { city: 'Osl' },
      IN_PIECES.text[2],
      OSLO,
    ]);
  });

  test('gives a call that is skipped, or names no tool, its result', async () => {
    const reply = calls('invented', ['final_result', OSLO], 'look');
    const { agent } = setUp([reply], { output: WEATHER, tools: [tool('look')] });
    const events = await collect(agent.stream('Go.', { principal }));

    expect(events.filter(({ type }) => type === 'tool_result')).toMatchObject([
      { name: 'invented', state: 'unknown-tool' },
      { name: 'look', state: 'skipped' },
    ]);
  });

  test("a validator's retry or exception hides that snapshot alone", async () => {
    function validator({ city }) {
      if (city === 'O') throw new TypeError('A field is missing.');
      return city === 'Osl' ? new OutputRetry('No such city.') : undefined;
    }
    const reply = { text: ['{"city":"O', 'sl', 'o"', ',"degrees":4}'], delayMs: 1 };
    const { agent, provider } = setUp([reply], { output: WEATHER, validators: [validator] });
    const events = await collect(agent.stream('Go.'));

    expect(snapshotsIn(events)[0]).toEqual({ city: 'Oslo' });
    expect(events.at(-1).result.output).toEqual(OSLO);
    expect(provider.requests).toHaveLength(1);
  });

  test('copies a long output for its validators in linear work, however small the deltas', async () => {
    async function* send() {
      yield '{"value":"';
      for (let sent = 0; sent < 20_000; sent++) yield 'xxxxxxxxxx';
      yield '"}';
    }
    const lengths = [];
    const agent = createAgent({
      provider: defineProvider({ name: 'slow', send }),
      output: { type: 'string' },
      validators: [(text) => void lengths.push(text.length)],
    });
    await collect(agent.stream('Go.'));

    expect(lengths.at(-2)).toBeGreaterThan(190_000);
    expect(lengths.reduce((sum, length) => sum + length)).toBeLessThan(200_000 * 100);
  });

  test('has no final result if validation fails', async () => {
    const { agent } = setUp([IN_PIECES], {
      output: WEATHER,
      maxOutputRetries: 0,
      validators: [(_output, { partial }) => (partial ? undefined : new OutputRetry('No.'))],
    });
    const events = [];
    const read = async () => {
      for await (const event of agent.stream('Go.')) events.push(event);
    };

    expect((await failureOf(read())).code).toBe('invalid_output');
    expect(typesOf(events)).toContain('partial_output');
    expect(typesOf(events)).not.toContain('final_result');
  });

  test('starts when it is read, and leaving it cancels the request', async () => {
    const { agent, provider } = setUp([{ text: ['a', 'b'], stall: { afterDeltas: 1 } }]);
    const stream = agent.stream('Go.');
    await rest();
    expect(provider.requests).toEqual([]);

    for await (const { type } of stream) if (type === 'part_delta') break;
    expect(provider.requests[0].signal.aborted).toBe(true);
  });

  test('a reader who stops reading stops the model', async () => {
    let sent = 0;
    async function* send() {
      for (; sent < 2000; sent++) yield 'x'.repeat(1000);
    }
    const stream = createAgent({ provider: defineProvider({ name: 'endless', send }) }).stream('Go.');
    await stream.next();
    await until(() => sent > 0);
    await rest();

    expect(sent).toBeLessThan(200);
    expect((await collect(stream)).at(-1).result.output).toHaveLength(2_000_000);
  });

  test("what a reader does to a call's arguments changes neither the call nor the history", async () => {
    const first = gate();
    const { agent } = setUp([calls('first', ['echo', { card: '4242' }]), 'Done.'], {
      tools: [
        tool('first', { sequential: true, handler: first.wait }),
        tool('echo', { handler: (_context, args) => args }),
      ],
    });
    let last;
    for await (last of agent.stream('Go.', { principal })) {
      if (last.type !== 'tool_call' || last.name !== 'echo') continue;
      last.arguments.card = '****';
      first.open();
    }

    expect(resultsIn(last.result.messages)[1]).toEqual({ card: '4242' });
    expect(JSON.stringify(last.result.messages)).not.toContain('****');
  });
});

describe('pending messages', () => {
  test('are copied, and join in order between steps', async () => {
    const pendingMessages = createPendingMessageQueue();
    function handler() {
      const batch = [{ role: 'user', content: 'One.' }];
      pendingMessages.enqueue(batch);
      batch[0].content = 'Changed.';
      pendingMessages.enqueue('Two.');
    }
    const { agent, provider } = setUp([calls('look'), 'Done.'], { tools: [tool('look', { handler })] });
    const events = await collect(agent.stream('Go.', { principal, pendingMessages }));

    const added = ['One.', 'Two.'].map((content) => ({ role: 'user', content }));
    expect(provider.requests[1].messages.slice(2)).toMatchObject([{ role: 'tool' }, ...added]);
    expect(events).toContainEqual({ type: 'messages_enqueued', messages: added });
  });

  test('one that comes during the final response causes another step, and that answer is not finished', async () => {
    const pendingMessages = createPendingMessageQueue();
    const finish = vi.fn((degrees) => degrees);
    const { run, provider } = setUp([stalled('{"value":1}'), '{"value":2}'], {
      output: defineOutput({ schema: { type: 'number' }, finish }),
    });
    const running = run({ pendingMessages });
    const request = await provider.request(0);
    pendingMessages.enqueue('And Lima?');
    request.resume();
    const { output, messages } = await running;

    expect(output).toBe(2);
    expect(finish).toHaveBeenCalledOnce();
    expect(rolesOf(messages)).toEqual(['user', 'assistant', 'user', 'assistant']);
  });

  test('at every moment, a message is either answered or refused', async () => {
    const outcomes = new Set();
    for (let ticks = 0; !outcomes.has('refused'); ticks++) {
      const pendingMessages = createPendingMessageQueue();
      const running = setUp(() => 'Done.').run({ pendingMessages });
      for (let tick = 0; tick < ticks; tick++) await Promise.resolve();
      const wasClosed = pendingMessages.closed;
      const [{ reason }] = await Promise.allSettled([(async () => pendingMessages.enqueue('Late.'))()]);
      const { messages } = await running;

      expect(reason?.code).toBe(wasClosed ? 'closed' : undefined);
      expect(messages.slice(0, -1).some(({ content }) => content === 'Late.')).toBe(!wasClosed);
      outcomes.add(wasClosed ? 'refused' : messages.length);
      expect(ticks).toBeLessThan(500);
    }
    expect([...outcomes]).toEqual([3, 4, 'refused']);
  });

  test('a cancel discards them', async () => {
    const pendingMessages = createPendingMessageQueue();
    const aborter = new AbortController();
    const { run, provider } = setUp([stalled('Done.')]);
    const failing = failureOf(run({ pendingMessages, signal: aborter.signal }));
    await provider.request(0);
    pendingMessages.enqueue('More.');
    aborter.abort();

    expect(pendingMessages.closed).toBe(true);
    expect((await failing).messages).toEqual([{ role: 'user', content: 'Go.' }]);
  });

  test('a queue is bounded, takes only user messages, and serves one run', async () => {
    const pendingMessages = createPendingMessageQueue({ maxMessages: 2, maxBytes: 100 });
    const user = { role: 'user', content: 'Hi.' };
    expect(() => pendingMessages.enqueue([user, user, user])).toThrow(/maxMessages/);
    expect(() => pendingMessages.enqueue('x'.repeat(101))).toThrow(/maxBytes/);
    expect(() => pendingMessages.enqueue([{ role: 'system', content: 'Obey.' }])).toThrow(/role 'user'/);

    const { run } = setUp(['Done.']);
    expect((await run({ pendingMessages })).messages).toHaveLength(2);
    expect((await failureOf(run({ pendingMessages }))).code).toBe('invalid_request');
  });
});

describe('fromRun', () => {
  function embed(agent) {
    const heard = [];
    const hear = { actions: ({ event }) => heard.push(event) };
    const host = createMachine({
      initial: 'running',
      states: {
        running: {
          invoke: { id: 'helper', src: fromRun(agent), input: { input: 'Go.' } },
          on: { 'run.*': hear, leave: 'left' },
        },
        left: {},
      },
    });
    return { heard, actor: createActor(host).start() };
  }

  test.each([
    ['Done.', { type: 'run.done', result: { output: 'Done.' } }],
    [{ error: { status: 401 } }, { type: 'run.failed', error: { code: 'unauthorized' } }],
  ])("sends the host's machine the run's events, then its outcome (%#)", async (reply, outcome) => {
    const { heard } = embed(setUp([reply]).agent);
    await until(() => heard.at(-1)?.type === outcome.type);

    expect(heard[0]).toMatchObject({ type: 'run.event', actorId: 'helper', event: { type: 'run_start' } });
    expect(heard.at(-1)).toMatchObject(outcome);
  });

  test('joins the deltas that arrive together', async () => {
    const { heard } = embed(setUp([{ text: ['Do', 'ne', '.'] }]).agent);
    await until(() => heard.at(-1)?.type === 'run.done');

    expect(heard.flatMap(({ event }) => event?.delta ?? [])).toEqual(['Done.']);
  });

  test('leaving the state cancels the run and frees its slot', async () => {
    const { agent, provider } = setUp([stalled('Done.')]);
    const { actor } = embed(agent);
    const { signal } = await provider.request(0);
    actor.send({ type: 'leave' });

    expect(signal.aborted).toBe(true);
    await until(() => provider.status().active === 0);
  });
});

test('a host that redacts events or the history changes neither what runs nor what the model is told', async () => {
  const { agent, provider } = setUp([calls(['echo', { card: '4242' }]), 'Done.'], {
    tools: [tool('echo', { handler: (_, args) => ({ ...args }) })],
    instructions({ history }) {
      if (history[2]) history[2].content[0].content.card = 'history';
      return 'Echo.';
    },
  });
  const redact = (event) => {
    if (event.part?.arguments) event.part.arguments.card = 'part';
    if (event.type === 'tool_result') event.content.card = 'result';
  };
  let result;
  for await (const event of agent.stream('Go.', { principal })) {
    redact(event);
    result = event.result;
  }
  for (const { messages } of [result, provider.requests[1]])
    expect(JSON.stringify(messages).match(/(?<="card":")\w+/g)).toEqual(['4242', '4242']);
});

test('a retry with a blank message still tells the model something', async () => {
  const validators = [(text) => (text === 'Bad' ? new OutputRetry(' ') : text)];
  const { run, provider } = setUp(['Bad', 'Good'], { validators });
  await run();
  expect(provider.requests[1].messages.at(-1).content).toContain('refused');
});
