import { execFile } from 'node:child_process';
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as turn } from 'node:timers/promises';
import { inspect, promisify } from 'node:util';
import { createRegistry, defineProvider, withRetry } from 'sluice-ai';
import { createStructuredClient, StructuredResponseError } from 'sluice-ai/structured';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { findLeaks } from '../support/leaks.js';
import { API_KEY, collect, failureOf, PROTOCOLS, setUp } from '../support/protocols.js';
import { city, FLAT, OSLO, scripted } from './rig.js';

const custom = (capabilities) => defineProvider({ name: 'custom', capabilities, send: () => OSLO });
const qualifiedProvider = { singleAttempt: true, sideEffects: 'none' };
const unsupported = expect.objectContaining({ code: 'unsupported' });

test('a provider with no native JSON is refused, naming the way out', () => {
  expect(() => createStructuredClient({ provider: custom({ singleAttempt: true }) })).toThrow(/text-json/);
});

test('the host can vouch for a custom provider, but not overrule what it declares', async () => {
  const silent = custom({ jsonOutput: true });
  const retrying = custom({ jsonOutput: true, singleAttempt: false });
  expect(() => createStructuredClient({ provider: silent })).toThrow(unsupported);
  expect(() => createStructuredClient({ provider: withRetry(silent) })).toThrow(unsupported);
  expect(() => createStructuredClient({ provider: retrying, qualifiedProvider })).toThrow(unsupported);

  const { data } = await createStructuredClient({ provider: silent, qualifiedProvider }).generate(
    'Where?',
    city,
  );
  expect(data).toEqual({ name: 'Oslo' });
});

test.each([
  { maxAttempts: 5 },
  { maxAttempts: 0 },
  { fallback: 'yaml' },
  { budget: { maxCostMicros: 0.5 } },
  { tools: [] },
])('the options %j are refused by name', (options) =>
  expect(() => scripted([], options)).toThrow(Object.keys(options)[0]),
);

const toolHistory = [
  { role: 'user', content: 'Where?' },
  { role: 'assistant', content: [{ type: 'tool_call', id: 'a', name: 'look', arguments: {} }] },
  { role: 'tool', content: [{ type: 'tool_result', callId: 'a', content: 'Oslo' }] },
];

test.each([
  ['an unknown keyword', 'Go', { schema: { type: 'string', maxLenght: 3 } }],
  ['a remote reference', 'Go', { schema: { $ref: 'https://schemas.invalid/city.json' } }],
  ['no schema', 'Go', {}],
  ['tool messages', toolHistory, city],
  ['tools', 'Go', city, { tools: [] }],
  ["a vendor's own tools", 'Go', city, { providerOptions: { tools: [{ type: 'web_search' }] } }],
])('a call with %s is refused before any request, with an empty ledger', async (_what, ...args) => {
  const { client, provider } = scripted();
  for (const method of ['generate', 'stream']) {
    const error = await failureOf(client[method](...args));
    expect(error).toBeInstanceOf(StructuredResponseError);
    expect(error).toMatchObject({
      code: 'invalid_request',
      effect: 'none',
      ledger: { requests: 0, attempts: 0 },
    });
  }
  expect(provider.requests).toEqual([]);
});

test('chatResult refuses a schema that it cannot check before any request', async () => {
  const { provider } = scripted();
  const error = await failureOf(provider.chatResult('Go', { output: { schema: { maxLenght: 3 } } }));
  expect([error.code, provider.requests.length]).toEqual(['invalid_request', 0]);
});

test('a draft-07 schema is validated by its own rules', async () => {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    properties: { pair: { type: 'array', items: [{ $ref: '#/definitions/n' }], additionalItems: false } },
    definitions: { n: { type: 'integer' } },
  };
  const { client } = scripted(['{"pair":[1]}', '{"pair":[1,2]}']);
  expect((await client.generate('Go', { schema })).data).toEqual({ pair: [1] });
  expect((await failureOf(client.generate('Go', { schema }))).code).toBe('invalid_output');
});

test("data is the validator's output, made in the caller's async context", async () => {
  const tenant = new AsyncLocalStorage();
  const schema = z.object({
    name: z.string().transform(async (name) => `${String(tenant.getStore())}/${name}`),
  });
  const { client } = scripted(() => OSLO, { maxConcurrent: 1, maxQueued: 1 });
  const results = await Promise.all(
    ['a', 'b'].map((id) => tenant.run(id, () => client.generate('Where?', { schema }))),
  );
  expect(results.map(({ data }) => data.name)).toEqual(['a/Oslo', 'b/Oslo']);
});

test('__proto__ in the output is inert data', async () => {
  const { client } = scripted(['{"__proto__":{"admin":true},"a":null}']);
  const { data } = await client.generate('Go', {
    schema: { type: 'object', properties: { a: { type: 'string' } } },
  });
  expect([Object.keys(data), data.admin]).toEqual([['__proto__'], undefined]);
});

test('there is no repair unless it is asked for', async () => {
  const { client, provider } = scripted(['no', OSLO]);
  expect((await failureOf(client.generate('Where?', city))).code).toBe('malformed_output');
  expect(provider.requests).toHaveLength(1);
});

test.each([
  ['server_error', { error: { status: 500 } }],
  ['truncated', { text: '{"na', finishReason: 'length' }],
  ['blocked', { finishReason: 'blocked' }],
  ['invalid_output', { text: OSLO, toolCalls: [{ name: 'look', arguments: {} }] }],
])('a reply that does not stop cleanly is %s, and is not repaired', async (code, reply) => {
  const { client, provider } = scripted([reply, OSLO], { maxAttempts: 4 });
  expect((await failureOf(client.generate('Where?', city))).code).toBe(code);
  expect(provider.requests).toHaveLength(1);
});

test("a provider's failure is the cause, with its hint", async () => {
  const { client } = scripted([{ error: { status: 429, retryAfterMs: 2000 } }]);
  expect((await failureOf(client.generate('Where?', city))).cause).toMatchObject({
    status: 429,
    retryAfterMs: 2000,
  });
});

test('maxOutputBytes bounds all attempts together', async () => {
  const options = (maxOutputBytes) => ({ maxAttempts: 2, maxOutputBytes });
  const { ledger } = await scripted(['éé', OSLO], options(19)).client.generate('Where?', city);
  expect(ledger.outputBytes).toBe(19);
  const error = await failureOf(scripted(['éé', OSLO], options(18)).client.generate('Where?', city));
  expect(error).toMatchObject({ code: 'output_too_large', ledger: { attempts: 2, outputBytes: 19 } });
});

test('a stream is stopped as soon as its bytes, not its characters, pass the bound', async () => {
  const { client, provider } = scripted(
    [{ text: ['{"name":"', '語'.repeat(10), '"}'], stall: { afterDeltas: 2 } }],
    { maxOutputBytes: 30 },
  );
  expect(await failureOf(client.stream('Where?', city))).toMatchObject({
    code: 'output_too_large',
    effect: 'unknown',
  });
  expect(provider.requests[0].signal.aborted).toBe(true);
});

test('output deeper than maxJsonDepth is malformed', async () => {
  const { client } = scripted(['{"a":[[1]]}', '{"a":[[[1]]]}'], { maxJsonDepth: 3 });
  const output = { schema: { type: 'object' } };
  expect((await client.generate('Go', output)).data).toEqual({ a: [[1]] });
  expect(await failureOf(client.generate('Go', output))).toMatchObject({
    code: 'malformed_output',
    message: expect.stringContaining('is nested over 3 deep'),
  });
});

test('one deadline covers a repair too, and a timeout keeps the reservation', async () => {
  const script = [{ text: 'no', stall: 'before-headers' }, { stall: 'before-headers' }];
  const { client, provider, clock } = scripted(script, { maxAttempts: 2, timeoutMs: 1000, budget: FLAT });
  const failure = failureOf(client.generate('Where?', city));
  clock.increment(600);
  (await provider.request(0)).resume();
  await provider.request(1);
  clock.increment(400);

  expect(await failure).toMatchObject({
    code: 'timeout',
    effect: 'unknown',
    ledger: { accountedTokens: 165, unknownTokens: 150 },
  });
});

test('closing the client ends its calls, and leaves the provider open', async () => {
  const { client, provider } = scripted([{ stall: 'before-headers' }, 'Hi']);
  const failure = failureOf(client.generate('Where?', city));
  await provider.request(0);
  await client.close();

  expect(await failure).toMatchObject({ code: 'closed', effect: 'unknown' });
  expect(await failureOf(client.generate('Where?', city))).toMatchObject({ code: 'closed', effect: 'none' });
  expect(await provider.chat('Hi')).toBe('Hi');
});

test('a stream sends nothing until it is read, and stops when its reader leaves', async () => {
  const { client, provider } = scripted([{ text: ['{"name":"Os', 'lo"}'], stall: { afterDeltas: 1 } }]);
  const stream = client.stream('Where?', city);
  await turn();
  expect(provider.requests).toEqual([]);

  await stream.next();
  await stream.return();
  expect(provider.requests[0].signal.aborted).toBe(true);
});

test('a reader that is behind gets only the latest snapshot', async () => {
  const { client } = scripted([{ text: ['{"name":"', ...'abcdefghij'.split(''), '"}'] }]);
  const stream = client.stream('Where?', city);
  await stream.next();
  await turn();
  expect(await collect(stream)).toMatchObject([{ value: { name: 'abcdefghij' } }, { type: 'final_result' }]);
});

test('snapshots stop at what no later byte can mend, and begin again with the repair', async () => {
  const schema = z.object({ name: z.string().min(4).max(5) });
  const pieces = (name) => ({ text: ['{"name":"', ...name.split(''), '"}'], delayMs: 1 });
  const { client } = scripted([pieces('Trondheim'), pieces('Oslo')], { maxAttempts: 2 });
  const events = await collect(client.stream('Where?', { schema }));
  const names = (attempt) =>
    events.filter((event) => event.attempt === attempt).map(({ value }) => value.name);

  expect(names(1).at(-1)).toBe('Trond');
  expect(names(2)).toEqual(expect.arrayContaining(['O', 'Oslo']));
  expect(events.at(-1).data).toEqual({ name: 'Oslo' });
});

test.each(PROTOCOLS)(
  '$protocol: no error, ledger or inspection event holds a prompt, an answer or a key',
  async (row) => {
    const events = [];
    const registry = createRegistry({ inspect: (event) => events.push(event) });
    const { provider, server } = await setUp(row, [], { registry });
    const client = createStructuredClient({ provider, maxAttempts: 2, maxConcurrent: 1 });
    const throwing = (text) => {
      throw new Error(text);
    };
    const failures = [];
    const cases = [
      [['ANSWER', '{"ANSWER":1}'], city],
      [[{ error: { status: 400, message: `PROMPT ${API_KEY}` } }], city],
      [['{"name":"ANSWER"}'], { schema: z.object({ name: z.string().refine(throwing) }) }],
      [
        [],
        city,
        { budget: { estimator: { id: 'odd', estimate: ({ messages }) => throwing(messages[0].content) } } },
      ],
    ];
    for (const [replies, ...args] of cases) {
      for (const method of ['generate', 'stream']) {
        server.enqueue(...replies);
        failures.push(await failureOf(client[method]('PROMPT', ...args)));
      }
    }
    server.enqueue('{"name":"ANSWER"}', '{"ANSWER":1}');
    const { ledger } = await client.generate('PROMPT', city);
    failures.push(await failureOf(provider.chatResult('PROMPT', { output: city, budget: {} })));
    await registry.close();

    const codes = ['invalid_output', 'request_rejected', 'callback_failed', 'invalid_options'];
    expect(new Set(failures.map(({ code }) => code))).toEqual(new Set(codes));
    expect(failures[4].thrown.message).toBe('ANSWER');
    expect(events.some(({ actorRef }) => actorRef.id === 'attempt')).toBe(true);
    expect(findLeaks([...failures, ledger, ...events], ['PROMPT', 'ANSWER', API_KEY])).toEqual([]);
  },
);

test('the root entry loads Ajv only when a call has output to validate', async () => {
  const program = `
    import { createRequire } from 'node:module';
    import { defineProvider } from './src/index.ts';
    const { cache } = createRequire(import.meta.url);
    const hasAjv = () => Object.keys(cache).some((path) => /node_modules.ajv./.test(path));
    const capabilities = { jsonOutput: true, singleAttempt: true };
    const provider = defineProvider({ name: 'local', capabilities, send: () => '{}' });
    await provider.chat('Hi', { budget: {} });
    const before = hasAjv();
    await provider.chatResult('Hi', { output: { schema: { type: 'object' } } });
    console.log(JSON.stringify([before, hasAjv()]));`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--import',
    'tsx',
    '--input-type=module',
    '-e',
    program,
  ]);
  expect(JSON.parse(stdout)).toEqual([false, true]);
});

test.each([
  '{"a":1,"a":2}',
  '{"a":1,"\\u0061":1}',
  '{"b":[{"a":{"c":1},"a":null}]}',
  '{"__proto__":1,"__proto__":2}',
])('%s repeats a key, so it is malformed and no snapshot is taken back', async (text) => {
  const { client } = scripted([text, text]);
  const output = { schema: { type: 'object' } };
  expect((await failureOf(client.generate('Go.', output))).code).toBe('malformed_output');
  expect((await failureOf(collect(client.stream('Go.', output)))).code).toBe('malformed_output');
});

test('one key in two objects, or inside a string, is no repeat', async () => {
  const value = { a: { a: '"a":\\' }, 'b:': [{ a: 1 }, { a: ':' }] };
  const { client } = scripted([JSON.stringify(value)]);
  expect((await client.generate('Go.', { schema: { type: 'object' } })).data).toEqual(value);
});

test("data is the validator's own output, which need not be JSON", async () => {
  const schema = z.object({ on: z.iso.date().transform((day) => new Date(day)) });
  const { data } = await scripted(['{"on":"2020-01-02"}']).client.generate('When?', { schema });
  expect(data).toEqual({ on: new Date('2020-01-02') });
});

test('an error says where the output was wrong, and no log of it shows that', async () => {
  const { client, provider } = scripted(() => '{"SECRET":1}');
  const output = { schema: { type: 'object', additionalProperties: { type: 'string' } } };

  for (const failing of [client.generate('Where?', output), provider.chatResult('Where?', { output })]) {
    const error = await failureOf(failing);
    expect(error.issues).toEqual([{ path: '$.SECRET', message: 'must be string' }]);
    expect(inspect(error, { depth: null }) + JSON.stringify(error)).not.toContain('SECRET');
  }
});

test.each([
  [`\`\`\`json\n${OSLO}\n\`\`\``, 'is not valid JSON'],
  ['{"name":"a","name":"b"}', 'repeats a key'],
])('malformed output is named for what it is (%#)', async (text, problem) => {
  const { client } = scripted([text]);
  expect((await failureOf(client.generate('Where?', city))).message).toContain(problem);
});
