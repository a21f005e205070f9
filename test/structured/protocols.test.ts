import { Type } from 'typebox';
import { withFallback } from 'sluice-ai';
import { createStructuredClient } from 'sluice-ai/structured';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { collect, failureOf, PROTOCOLS, setUp } from '../support/protocols.js';
import { city, FLAT, OSLO, priced, statesOf } from './rig.js';

const SCHEMA_IN = {
  'openai-chat': (body) => body.response_format?.json_schema?.schema,
  'openai-responses': (body) => body.text?.format.schema,
  anthropic: (body) => body.output_config?.format.schema,
  gemini: (body) => body.generationConfig?.responseJsonSchema,
};
const schemaOf = ({ protocol, body }) => SCHEMA_IN[protocol](body);

const Person = Type.Object({ name: Type.String(), age: Type.Optional(Type.Integer({ minimum: 0 })) });

describe.each(PROTOCOLS)('$protocol', (row) => {
  async function connect(script, options = {}, providerOptions = {}) {
    const rig = await setUp(row, script, providerOptions);
    return { ...rig, client: createStructuredClient({ provider: rig.provider, ...options }) };
  }

  test('a large schema arrives whole, with or without providerOptions', async () => {
    const { client, server } = await connect(() => '{"name":"Ada"}');
    const description = 'é "😀" '.repeat(200);
    const schema = Type.Object({ name: Type.String({ description }) });
    await client.generate('Who?', { schema });
    await client.generate('Who?', { schema }, { providerOptions: { seed: 1 } });

    const [plain, merged] = server.requests.map(schemaOf);
    expect(plain.properties.name.description).toBe(description);
    expect(merged).toEqual(plain);
  });

  test('the vendor gets the schema in the form that it accepts', async () => {
    const { client, server } = await connect(['{"name":"Ada","age":36}']);
    const { data } = await client.generate('Who?', { schema: Person });

    const name = { type: 'string' };
    const age = { type: 'integer', minimum: 0 };
    const closed = { type: 'object', additionalProperties: false };
    const openai = {
      ...closed,
      properties: { name, age: { anyOf: [age, { type: 'null' }] } },
      required: ['name', 'age'],
    };
    const described = { type: 'integer', description: expect.stringContaining('minimum') };
    const expected = {
      'openai-chat': openai,
      'openai-responses': openai,
      anthropic: { ...closed, properties: { name, age: described }, required: ['name'] },
      gemini: { type: 'object', properties: { name, age }, required: ['name'] },
    };
    expect(schemaOf(server.requests[0])).toEqual(expected[row.protocol]);
    expect(data).toEqual({ name: 'Ada', age: 36 });
  });

  test('a bound is enforced here, whether or not the vendor was given it', async () => {
    const { client } = await connect(['{"name":"Ada","age":-1}']);
    expect(await failureOf(client.generate('Who?', { schema: Person }))).toMatchObject({
      code: 'invalid_output',
      effect: 'known',
    });
  });

  test.each([
    ['a scalar', z.int(), 7],
    ['an array', Type.Array(Type.String()), ['a', 'b']],
    ['a union', z.union([z.object({ a: z.int() }), z.object({ b: z.int() })]), { b: 1 }],
  ])('%s at the root is sent wrapped, and comes back bare', async (_kind, schema, value) => {
    const { client, server } = await connect(() => JSON.stringify({ value }));

    expect((await client.generate('Go', { schema })).data).toEqual(value);
    expect((await collect(client.stream('Go', { schema }))).at(-1).data).toEqual(value);
    for (const request of server.requests)
      expect(schemaOf(request)).toMatchObject({ type: 'object', required: ['value'] });
  });

  test('a null for an optional field is dropped, and one for a nullable field is kept', async () => {
    const schema = z.object({ rows: z.array(z.object({ a: z.int().optional(), b: z.int().nullable() })) });
    const { client } = await connect(['{"rows":[{"a":null,"b":null}]}']);
    expect((await client.generate('Go', { schema })).data).toStrictEqual({ rows: [{ b: null }] });
  });

  test('a stream gives snapshots as the text comes, then the validated value and the ledger', async () => {
    const { client, server } = await connect([{ text: ['{"name":"Os', 'lo"}'], stall: { afterDeltas: 1 } }]);
    const stream = client.stream('Where?', city);

    expect((await stream.next()).value).toEqual({
      type: 'partial_output',
      value: { name: 'Os' },
      attempt: 1,
    });
    server.requests[0].resume();
    expect((await collect(stream)).at(-1)).toMatchObject({
      type: 'final_result',
      data: { name: 'Oslo' },
      ledger: { requests: 1, accountedTokens: 15, unknownTokens: 0, outputBytes: OSLO.length },
    });
  });

  test('a repair adds a fixed instruction, and nothing of the invalid output', async () => {
    const { client, server } = await connect(['{"name":["STEER"]}', 'STEER', OSLO], { maxAttempts: 3 });
    const { data, ledger } = await client.generate('Where?', city);

    const [first, second, third] = server.requests.map(({ body }) => JSON.stringify(body));
    expect(second).not.toBe(first);
    expect(third).toBe(second);
    expect(second).not.toContain('STEER');
    expect(data).toEqual({ name: 'Oslo' });
    expect(ledger).toMatchObject({ attempts: 3, requests: 3, accountedTokens: 45 });
  });

  test('without native JSON, text-json puts the schema in the prompt and validates all the same', async () => {
    const { client, server } = await connect(
      [OSLO, '{"name":1}'],
      { fallback: 'text-json' },
      { capabilities: { jsonOutput: false } },
    );

    expect((await client.generate('Where?', city)).data).toEqual({ name: 'Oslo' });
    expect((await failureOf(client.generate('Where?', city))).code).toBe('invalid_output');
    expect(schemaOf(server.requests[0])).toBeUndefined();
    expect(JSON.stringify(server.requests[0].body)).toContain(String.raw`\"required\":[\"name\"]`);
  });

  test('chatResult sets data from a wrapped root', async () => {
    const { provider, server } = await setUp(row, ['{"value":[{"name":"Ada","age":null}]}']);
    const { data } = await provider.chatResult('Who?', { output: { schema: Type.Array(Person) } });

    expect(data).toStrictEqual([{ name: 'Ada' }]);
    expect(schemaOf(server.requests[0]).required).toEqual(['value']);
  });

  test.each([
    ['truncated', { text: OSLO, finishReason: 'length' }],
    ['blocked', { text: OSLO, finishReason: 'blocked' }],
    ['malformed_output', `\`\`\`json\n${OSLO}\n\`\`\``],
    ['malformed_output', '{"name":"Oslo",}'],
    ['invalid_output', '{"name":1}'],
  ])('chatResult, generate and stream all refuse with %s: %j', async (code, reply) => {
    const { client, provider } = await connect(() => reply);

    expect((await failureOf(provider.chatResult('Where?', { output: city }))).code).toBe(code);
    for (const method of ['generate', 'stream']) {
      const error = await failureOf(client[method]('Where?', city));
      expect(error).toMatchObject({ name: 'StructuredResponseError', code, ledger: { accountedTokens: 15 } });
    }
  });

  test('chatResult gives no data for a turn that asks for a tool', async () => {
    const { provider } = await setUp(row, [{ toolCalls: [{ name: 'look', arguments: {} }] }]);
    const result = await provider.chatResult('Where?', {
      output: city,
      tools: [{ name: 'look', schema: Person }],
    });

    expect(result.toolCalls).toHaveLength(1);
    expect(result).not.toHaveProperty('data');
  });

  test('streamEvents asks for the schema, and claims nothing of the answer', async () => {
    const { provider, server } = await setUp(row, ['not JSON']);
    const { result } = (await collect(provider.streamEvents('Where?', { output: city }))).at(-1);

    expect(schemaOf(server.requests[0]).required).toEqual(['name']);
    expect(result.text).toBe('not JSON');
    expect(result).not.toHaveProperty('data');
  });
});

test('across vendors, each gets its own form of the schema and is counted at its own price', async () => {
  const { server, registry } = await setUp(PROTOCOLS[0], [
    { error: { status: 429 } },
    { error: { status: 500 } },
    { error: { status: 401 } },
    '{"name":"Ada"}',
  ]);
  const members = PROTOCOLS.map(({ create }, at) =>
    create({
      baseUrl: server.baseUrl,
      model: 'm',
      registry,
      pricing: priced(at + 1, 10 * (at + 1), { version: `v${at}` }),
    }),
  );
  const client = createStructuredClient({ provider: withFallback(members), budget: FLAT });
  const { data, ledger } = await client.generate('Who?', { schema: Person });

  expect(data).toEqual({ name: 'Ada' });
  expect(server.requests.map((request) => schemaOf(request).required)).toEqual([
    ['name', 'age'],
    ['name', 'age'],
    ['name'],
    ['name'],
  ]);
  expect(statesOf(ledger)).toEqual(['released', 'unknown', 'released', 'reported']);
  expect(
    ledger.entries.map(({ provider, pricing, costMicros }) => [provider, pricing.version, costMicros]),
  ).toEqual([
    ['openai-chat/m', 'v0', 0],
    ['openai-responses/m', 'v1', 100 * 2 + 50 * 20],
    ['anthropic/m', 'v2', 0],
    ['gemini/m', 'v3', 10 * 4 + 5 * 40],
  ]);
  expect(ledger).toMatchObject({ attempts: 1, requests: 4, costMicros: 1440, currency: 'USD' });
});

test('a schema that one vendor cannot take is refused unsent, and a fallback passes it to one that can', async () => {
  const { server, registry, provider } = await setUp(PROTOCOLS[2], ['{"children":[{"children":[]}]}']);
  const schema = Type.Object({ children: Type.Array(Type.This()) });
  const error = await failureOf(createStructuredClient({ provider }).generate('Go', { schema }));
  expect(error).toMatchObject({ code: 'unsupported', effect: 'none', ledger: { requests: 0 } });

  const openai = PROTOCOLS[0].create({ baseUrl: server.baseUrl, model: 'm', registry });
  const { data } = await createStructuredClient({ provider: withFallback([provider, openai]) }).generate(
    'Go',
    { schema },
  );
  expect(data).toEqual({ children: [{ children: [] }] });
  expect(server.requests.map(({ protocol }) => protocol)).toEqual(['openai-chat']);
});
