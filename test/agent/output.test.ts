import { createAgent, defineOutput, OutputRetry } from 'sluice-ai/agent';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, failureOf, PROTOCOLS, setUp as setUpServer } from '../support/protocols.js';
import { calls, objectOf, OSLO, resultsIn, rolesOf, setUp, tool, WEATHER } from './harness.js';

const MODES = ['native', 'prompted', 'tool'];
const TREE = {
  $ref: '#/$defs/node',
  $defs: {
    node: objectOf({
      leaf: { type: 'string' },
      children: { type: 'array', items: { $ref: '#/$defs/node' } },
    }),
  },
};
// Its definition has the same name as the tree's, and another meaning.
const COUNT = { ...objectOf({ count: { $ref: '#/$defs/node' } }), $defs: { node: { type: 'integer' } } };
const tree = { leaf: 'a', children: [{ leaf: 'b', children: [] }] };
const json = (value) => JSON.stringify(value);

describe.each(PROTOCOLS)('$protocol', (row) => {
  describe.each(MODES.flatMap((mode) => ['buffered', 'streamed'].map((how) => [mode, how])))(
    '%s, %s',
    (outputMode, how) => {
      const answer = (value) => (outputMode === 'tool' ? calls(['final_result', value]) : json(value));
      const choose = (name, value) =>
        outputMode === 'tool' ? calls([`final_${name}`, value]) : json({ value: { [name]: value } });

      async function run(script, options) {
        const { provider, server } = await setUpServer(row, script);
        const agent = createAgent({ provider, outputMode, ...options });
        const principal = { tenant: 'acme', subject: 'ada' };
        const events = how === 'streamed' ? await collect(agent.stream('Go.', { principal })) : [];
        const result = events.at(-1)?.result ?? (await agent.run('Go.', { principal }));
        expect(server.requests.map(({ stream }) => stream)).toEqual(script.map(() => how === 'streamed'));
        return { result, events, bodies: server.requests.map(({ body }) => json(body)) };
      }

      test('a tool is called, invalid output is mended, and the value is typed', async () => {
        const { result, events, bodies } = await run(
          [calls('look'), answer({ city: 'Oslo', degrees: 'four' }), answer(OSLO)],
          { output: WEATHER, tools: [tool('look', { handler: () => 'a grey sky' })] },
        );

        expect(result).toMatchObject({ status: 'completed', outputName: 'result', outputJson: json(OSLO) });
        expect(result.output).toEqual(OSLO);
        expect(result.ledger).toMatchObject({ requests: 3, usage: { inputTokens: 30, outputTokens: 15 } });
        expect({
          native: /json_schema|responseJsonSchema|responseFormat/.test(bodies[0]),
          prompted: bodies[0].includes('\\"degrees\\"'),
          tool: bodies[0].includes('"name":"final_result"'),
        }).toEqual(Object.fromEntries(MODES.map((mode) => [mode, mode === outputMode])));
        expect(bodies[0]).not.toMatch(/tool_choice|toolConfig/);
        expect(bodies[1]).toContain('a grey sky');
        expect(bodies[2]).toMatch(/degrees: must be number/);
        const snapshot = events.findLast(({ type }) => type === 'partial_output');
        expect(snapshot?.value).toEqual(how === 'streamed' ? OSLO : undefined);
      });

      test('the model picks one of several choices, each held to its own references', async () => {
        const { result } = await run([choose('count', { count: tree }), choose('count', { count: 2 })], {
          output: { choices: { count: COUNT, weather: WEATHER } },
        });
        expect(result).toMatchObject({
          outputName: 'count',
          output: { count: 2 },
          outputJson: '{"count":2}',
        });
      });

      test('a scalar is wrapped for the model and unwrapped for the caller', async () => {
        const { result } = await run([answer({ value: 7 })], { output: { type: 'integer' } });
        expect(result).toMatchObject({ output: 7, outputJson: '7' });
      });
    },
  );
});

test.each(MODES)('a recursive choice is validated to its depth in the mode %s', async (outputMode) => {
  const choose = (value) =>
    outputMode === 'tool' ? calls(['final_tree', { value }]) : json({ value: { tree: value } });
  const { run, provider } = setUp(
    [choose({ leaf: 'a', children: [{ leaf: 1, children: [] }] }), choose(tree)],
    {
      outputMode,
      output: { choices: { count: COUNT, tree: TREE } },
    },
  );

  expect(await run()).toMatchObject({ outputName: 'tree', output: tree });
  expect(json(provider.requests[1].messages.at(-1))).toContain('leaf: must be string');
});

test('a null that a strict vendor writes for an optional field is dropped, and bounds are checked here', async () => {
  const script = [json({ seats: 0, note: null }), json({ seats: 2, note: null })];
  const { provider } = await setUpServer(PROTOCOLS[0], script);
  const output = z.object({ seats: z.number().min(1), note: z.string().optional() });

  expect((await createAgent({ provider, output }).run('Go.')).output).toStrictEqual({ seats: 2 });
});

test('without an output the answer is text, and instructions stay out of the history', async () => {
  const { run, provider } = setUp(['Hello.'], { instructions: ({ deps }) => `Speak ${deps}.` });
  const result = await run({ deps: 'Norwegian' });

  expect(result).toMatchObject({ outputName: 'text', output: 'Hello.', outputJson: '"Hello."' });
  expect(json(provider.requests[0].messages[0])).toContain('Speak Norwegian.');
  expect(rolesOf(result.messages)).toEqual(['user', 'assistant']);
});

test.each([
  ['native', {}, [], { format: { type: 'json_schema' } }],
  ['tool', {}, [tool('look')], { tools: [{ name: 'look' }, { name: 'final_result' }] }],
  ['tool', { jsonOutput: false }, [], { tools: [{ name: 'final_result' }] }],
  ['prompted', { jsonOutput: false, tools: false }, [], { messages: [{ role: 'system' }, { role: 'user' }] }],
])('the default mode is %s for a provider of %j', async (mode, capabilities, tools, request) => {
  const reply = mode === 'tool' ? calls(['final_result', OSLO]) : json(OSLO);
  const { run, provider } = setUp([reply], { output: WEATHER, tools }, { capabilities });

  expect((await run()).output).toEqual(OSLO);
  expect(provider.requests[0]).toMatchObject(request);
});

test('the prompted mode uses JSON-object mode and a template that can be replaced', async () => {
  const { run, provider } = setUp([json(OSLO)], {
    output: WEATHER,
    outputMode: 'prompted',
    outputTemplate: (schema) => `JSON with ${schema.required.join(' and ')}`,
  });
  await run();

  expect(provider.requests[0].format).toEqual({ type: 'json_object' });
  expect(json(provider.requests[0].messages[0])).toContain('JSON with city and degrees');
});

test.each([
  [{ output: WEATHER, outputMode: 'native' }, { capabilities: { jsonOutput: false } }, /jsonOutput/],
  [{ output: { choices: {} } }, {}, /must have a choice/],
  [{ output: { choices: { 'a b': WEATHER } } }, {}, /named with/],
  [{ output: { type: 'nothing' } }, {}, /output/],
  [{ output: WEATHER, tools: [tool('final_result')] }, {}, /Rename it/],
  [{ tools: [tool('pay', { execution: 'external' })] }, {}, /store: await sqliteStore\(db\)/],
])('an agent that could not work is refused when it is made (%#)', (options, providerOptions, message) => {
  expect(() => setUp([], options, providerOptions)).toThrow(message);
});

test('text in place of an output tool sends the model back', async () => {
  const { run, provider } = setUp(['It is cold.', calls(['final_result', OSLO])], {
    output: WEATHER,
    outputMode: 'tool',
  });

  expect((await run()).output).toEqual(OSLO);
  expect(provider.requests[1].messages.at(-1).content).toContain('calling final_result');
});

test.each([
  ['malformed_output', 'Cold.', {}],
  ['invalid_output', '{}', {}],
  ['invalid_output', json(OSLO), { validators: [() => new OutputRetry('No.')] }],
  [
    'invalid_output',
    json(OSLO),
    { output: defineOutput({ schema: WEATHER, finish: () => new OutputRetry('No.') }) },
  ],
])('after maxOutputRetries the run fails with %s (%#)', async (code, reply, options) => {
  const { run, provider } = setUp(() => reply, { output: WEATHER, maxOutputRetries: 1, ...options });

  expect(await failureOf(run())).toMatchObject({ code, effect: 'known', attempts: 2 });
  expect(provider.requests).toHaveLength(2);
});

test('validators run in order, transform, and see the run', async () => {
  const seen = [];
  const { run } = setUp([json({ value: { weather: OSLO } })], {
    output: { choices: { weather: WEATHER, count: COUNT } },
    validators: [
      async (output) => ({ ...output, degrees: output.degrees + 1 }),
      (_output, { deps, history, usage, outputName, partial }) =>
        void seen.push({ deps, history, tokens: usage.inputTokens, outputName, partial }),
      (output) => ({ ...output, degrees: output.degrees * 10 }),
    ],
  });

  expect(await run({ deps: 'db' })).toMatchObject({ output: { degrees: 50 }, outputJson: json(OSLO) });
  expect(seen).toEqual([
    {
      deps: 'db',
      history: [{ role: 'user', content: 'Go.' }],
      tokens: 10,
      outputName: 'weather',
      partial: false,
    },
  ]);
});

test("a validator's retry stops those after it, and the model reads a bounded, well-formed message", async () => {
  const later = vi.fn();
  function refuseFirst(text) {
    if (text === 'First.') throw new OutputRetry(`!${'😀'.repeat(5000)}`);
  }
  const { run, provider } = setUp(['First.', 'Second.'], { validators: [refuseFirst, later] });

  expect((await run()).output).toBe('Second.');
  expect(later).toHaveBeenCalledOnce();
  expect(provider.requests[1].messages.at(-1).content).toBe(`!${'😀'.repeat(999)}`);
});

test('an output function gets validated output, can send the model back, and gives the final value', async () => {
  const finish = ({ degrees }) =>
    degrees > 60 ? new OutputRetry('Use Celsius.') : new Map([['c', degrees]]);
  const { run } = setUp(
    [calls(['final_weather', { degrees: '90' }]), calls(['final_weather', { degrees: '32' }])],
    {
      outputMode: 'tool',
      output: {
        choices: {
          weather: defineOutput({ schema: z.object({ degrees: z.string().transform(Number) }), finish }),
        },
      },
    },
  );
  const result = await run();

  expect(result.output).toEqual(new Map([['c', 32]]));
  expect(resultsIn(result.messages)).toEqual(['Use Celsius.', 'The final answer was accepted.']);
});

test.each([
  ['early', []],
  ['graceful', ['before']],
  [undefined, ['before']],
  ['exhaustive', ['before', 'after']],
])('the end strategy %s runs %j, and tells the rest that they were skipped', async (endStrategy, ran) => {
  const reply = calls('before', ['final_result', OSLO], 'after', ['final_result', { ...OSLO, degrees: 9 }]);
  const { run } = setUp([reply], { output: WEATHER, tools: [tool('before'), tool('after')], endStrategy });
  const { output, receipts, messages } = await run();

  const skipped = expect.stringMatching(/^Skipped/);
  const told = (name) => (ran.includes(name) ? name : skipped);
  expect(output).toEqual(OSLO);
  expect(receipts.map(({ name }) => name)).toEqual(ran);
  expect(resultsIn(messages)).toEqual([
    told('before'),
    'The final answer was accepted.',
    told('after'),
    skipped,
  ]);
});

test.each([
  ['early', 4, 0],
  ['graceful', 5, 1],
])('under %s, JSON text beside a call gives %d degrees', async (endStrategy, degrees, executions) => {
  const { run } = setUp([{ text: json(OSLO), ...calls('look') }, json({ ...OSLO, degrees: 5 })], {
    output: WEATHER,
    outputMode: 'native',
    tools: [tool('look')],
    endStrategy,
  });
  expect(await run()).toMatchObject({ output: { degrees }, receipts: { length: executions } });
});

test('an output tool that repeats a key is asked again, so no snapshot is silently taken back', async () => {
  const twice = '{"city":"Rome","degrees":4,"city":"Oslo"}';
  const { agent } = setUp([calls(['final_result', twice]), calls(['final_result', OSLO])], {
    output: WEATHER,
    outputMode: 'tool',
  });
  const events = await collect(agent.stream('Go.'));
  const { output, messages } = events.at(-1).result;

  expect(events.filter(({ type }) => type === 'output_retry')).toHaveLength(1);
  expect([output, resultsIn(messages)[0]]).toEqual([OSLO, expect.stringContaining('repeats a key')]);
});

test('a tool is not run with arguments that repeat a key', async () => {
  const handler = vi.fn();
  const { run } = setUp([calls(['pay', '{"to":"a","to":"b"}'], ['pay', '{"to":"c:\\":d"}']), 'Done.'], {
    tools: [tool('pay', { handler })],
  });
  await run();

  expect(handler.mock.calls.map(([, args]) => args)).toEqual([{ to: 'c:":d' }]);
});

test('a model that never calls the output tool fails with that cause, even if its text is JSON', async () => {
  const { run } = setUp(() => json(OSLO), { output: WEATHER, outputMode: 'tool' });
  expect((await failureOf(run())).message).toContain('not as a call of an output tool');
});

test("a run's error has what its schema or its validator found", async () => {
  const { run } = setUp(['{"city":"Oslo"}', json(OSLO)], {
    output: WEATHER,
    maxOutputRetries: 0,
    validators: [() => new OutputRetry('Too cold.')],
  });

  expect((await failureOf(run())).issues).toEqual([
    { path: '$', message: expect.stringContaining('degrees') },
  ]);
  expect((await failureOf(run())).issues).toEqual([{ path: '$', message: 'Too cold.' }]);
});
