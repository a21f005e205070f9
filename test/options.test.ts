import { inspect } from 'node:util';
import { createOpenAICompatibleProvider } from 'sluice-ai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { API_KEY, failureOf, MODEL, OPENAI_CHAT, PROTOCOLS, setUp } from './support/protocols.js';

const refusal = (code: string, text: string) =>
  expect.objectContaining({ code, effect: 'none', message: expect.stringContaining(text) });

describe.each(PROTOCOLS)('making a provider for $protocol', (row) => {
  // A provider sends nothing until it is called, and these never are.
  const make = (options: object) =>
    row.create({ apiKey: API_KEY, baseUrl: 'http://127.0.0.1/v1', model: MODEL, ...options });

  test('a base URL may be HTTPS, or HTTP on a loopback address', () => {
    for (const baseUrl of [
      'https://example.test/v1',
      'http://localhost:1',
      'http://[::1]/v1',
      new URL('http://127.9.0.1'),
    ])
      expect(make({ baseUrl }).name).toBe(`${row.protocol}/${MODEL}`);
  });

  test.each([
    'http://example.test/v1',
    'http://127.0.0.1.example.test/v1',
    'http://localhost.example.test/v1',
    'ftp://127.0.0.1/v1',
    'https://user:private@example.test/v1',
    'https://example.test/v1?key=private',
    'https://example.test/v1#private',
    'example.test/v1',
    '',
    undefined,
  ])('the base URL %j is refused, and not quoted', (baseUrl) => {
    expect(() => make({ baseUrl })).toThrow(refusal('invalid_options', 'options.baseUrl'));
    expect(() => make({ baseUrl })).not.toThrow(/private/);
  });

  test('a header cannot set a credential or break the framing', () => {
    for (const name of ['Authorization', 'X-API-Key', 'api-key', 'x-goog-api-key', 'Host', 'content-length'])
      expect(() => make({ headers: { [name]: 'x' } })).toThrow(refusal('invalid_options', `headers.${name}`));
    expect(() => make({ headers: { note: 'a\r\nb: c' } })).toThrow(
      refusal('invalid_options', 'headers.note'),
    );
  });

  test('a bad or unknown option is refused by name', () => {
    const bad = {
      baseURL: 'https://example.test',
      apiKey: 'two words',
      model: ' ',
      maxConcurrent: 0,
      maxQueued: -1,
      timeoutMs: Infinity,
      idleTimeoutMs: '5',
      maxResponseBytes: 1.5,
      errorBodyBytes: 2 ** 20,
      dispatcher: {},
      fetch: true,
      registry: {},
      allowedInputs: ['zip'],
    };
    for (const [name, value] of Object.entries(bad))
      expect(() => make({ [name]: value })).toThrow(refusal('invalid_options', `options.${name}`));
    expect(() => make({ fetch, dispatcher: { dispatch() {} } })).toThrow(/not both/);
  });

  test('it refuses to run in a browser', () => {
    vi.stubGlobal('window', { document: {} });
    onTestFinished(() => void vi.unstubAllGlobals());
    expect(() => make({})).toThrow(refusal('unsupported', 'browser'));
  });

  test('a provider does not show its key', () => {
    const provider = make({});
    expect(inspect(provider, { showHidden: true, depth: 9 }) + JSON.stringify(provider)).not.toContain(
      API_KEY,
    );
  });

  test('only a loopback server is assumed to have no key', async () => {
    const { server } = await setUp(row, ['Hi']);
    await using keyless = row.create({ baseUrl: server.baseUrl, model: MODEL });
    await keyless.chat('Hello');

    expect(server.requests[0]!.headers).not.toHaveProperty(row.credential[0]);
    const remote = { baseUrl: 'https://example.test/v1', model: MODEL };
    expect(() => row.create(remote)).toThrow(refusal('invalid_options', 'apiKey'));
    expect(() => row.create({ ...remote, apiKey: null })).not.toThrow();
  });
});

test('the compatible provider has no default base URL', () => {
  const options = { apiKey: API_KEY, model: MODEL } as never;
  expect(() => createOpenAICompatibleProvider(options)).toThrow(refusal('invalid_options', 'baseUrl'));
});

test("the host's headers, in any usual form, and the caller's request id are sent", async () => {
  const { another, server } = await setUp(OPENAI_CHAT, () => 'Hi');
  const entries: [string, string][] = [['X-Team', 'blue\n']];
  for (const headers of [Object.fromEntries(entries), new Headers(entries), new Map(entries)] as never[]) {
    await another({ headers }).chat('Hello', { requestId: 'trace-1' });
    expect(server.requests.at(-1)!.headers).toMatchObject({
      'x-team': 'blue',
      'x-client-request-id': 'trace-1',
    });
  }
});

test.each([
  ['https://api.openai.com/v1', {}, 'max_completion_tokens'],
  ['https://api.deepseek.com/v1', {}, 'max_tokens'],
  ['http://127.0.0.1/v1', {}, 'max_tokens'],
  ['http://127.0.0.1/v1', { maxTokensField: 'max_completion_tokens' }, 'max_completion_tokens'],
])('the output cap for %s with %j is %s', async (baseUrl, options, field) => {
  const { another, server } = await setUp(OPENAI_CHAT, ['Hi']);
  const toServer = (_: string, init: RequestInit) => fetch(`${server.baseUrl}/chat/completions`, init);
  await another({ baseUrl, fetch: toServer, ...options }).chat('Hello', { maxTokens: 7 });

  expect(Object.entries(server.requests[0]!.body).filter(([name]) => name.startsWith('max'))).toEqual([
    [field, 7],
  ]);
});

const user = { role: 'user', content: 'private' };
const call = { type: 'tool_call', id: 'a', name: 'f', arguments: {} };
const asking = (...content: object[]) => ({ role: 'assistant', content });
const answering = (callId: string) => ({
  role: 'tool',
  content: [{ type: 'tool_result', callId, content: 1 }],
});
const tool = { name: 'f', schema: { type: 'object' } };

test.each<[string, unknown, unknown?]>([
  ['messages must', undefined],
  ['messages must', user],
  ['messages must', []],
  ['messages[1] must', [user, null]],
  ['messages[0].role', [{ ...user, role: 'private' }]],
  ['messages[0].content', [{ role: 'user' }]],
  ['messages[0].content', [{ role: 'user', content: null }]],
  ['messages[0].content', [{ role: 'user', content: [] }]],
  ['messages[0].content[0]', [{ role: 'user', content: ['private'] }]],
  ['messages[0].name', [{ ...user, name: 'private' }]],
  ['messages[0].content', [{ role: 'tool', content: 'private' }]],
  ['messages[1] has a tool call with no result', [user, asking(call), user]],
  ['messages[1].content[1]', [user, asking(call, call), answering('a')]],
  ['messages[2].content[0]', [user, asking(call), answering('b')]],
  ['messages[3].content[0]', [user, asking(call), answering('a'), answering('a')]],
  ['options must', 'private', 'private'],
  ['options.max_tokens', 'private', { max_tokens: 5 }],
  ['options.maxTokens', 'private', { maxTokens: 0 }],
  ['options.temperature', 'private', { temperature: NaN }],
  ['options.topP', 'private', { topP: 1.1 }],
  ['options.signal', 'private', { signal: new AbortController() }],
  ['options.stop[1]', 'private', { stop: ['private', ''] }],
  ['options.requestId', 'private', { requestId: 'private\r\nx: y' }],
  ['options.tools', 'private', { tools: [tool, tool] }],
  ['options.tools[0].schema', 'private', { tools: [{ name: 'f', schema: { type: 'array' } }] }],
  ['options.toolChoice', 'private', { tools: [tool], toolChoice: { name: 'g' } }],
  ['options.providerOptions.seed', 'private', { providerOptions: { seed: 1n } }],
])('a bad call is refused before sending, naming the field: %s (%#)', async (field, messages, options) => {
  const { provider, server } = await setUp(OPENAI_CHAT);
  for (const method of ['chat', 'stream', 'chatResult', 'streamEvents'] as const) {
    const error = await failureOf(provider[method](messages as never, options as never));
    expect(error).toEqual(refusal('invalid_request', field));
    expect(error.message).not.toContain('private');
  }
  expect(server.connections).toBe(0);
});

const OUR_FIELDS = {
  'openai-chat': [{ messages: [] }, { max_tokens: 9 }, { max_completion_tokens: 9 }, { MAX_TOKENS: 9 }],
  'openai-responses': [{ input: [] }, { max_output_tokens: 9 }],
  anthropic: [{ messages: [] }, { max_tokens: 9 }],
  gemini: [
    { contents: [] },
    { generationConfig: { maxOutputTokens: 9 } },
    { generationConfig: { max_output_tokens: 9 } },
    { generation_config: {} },
    { generationConfig: null },
  ],
};

describe.each(PROTOCOLS)('$protocol', (row) => {
  test("providerOptions join the body, a call's over the provider's", async () => {
    const { provider, server } = await setUp(row, () => 'Hi', { providerOptions: { extra: { a: 1, b: 1 } } });
    await provider.chat('Hello', { providerOptions: { extra: { b: 2 } } });
    await provider.chat('Hello');

    expect(server.requests.map(({ body }) => body.extra)).toEqual([
      { a: 1, b: 2 },
      { a: 1, b: 1 },
    ]);
  });

  test('providerOptions cannot replace the model, messages, stream flag or cap, in any spelling', async () => {
    const { provider, another, server } = await setUp(row);
    for (const providerOptions of [
      { model: 'x' },
      { Model: 'x' },
      { stream: null },
      ...OUR_FIELDS[row.protocol],
    ]) {
      const field = `providerOptions.${Object.keys(providerOptions)[0]}`;
      expect(await failureOf(provider.chat('Hello', { providerOptions }))).toEqual(
        refusal('invalid_request', field),
      );
      expect(() => another({ providerOptions })).toThrow(refusal('invalid_options', field));
    }
    expect(server.connections).toBe(0);
  });

  test('__proto__ in providerOptions is inert data', async () => {
    const providerOptions = JSON.parse('{"__proto__":{"polluted":1}}');
    const { provider, server } = await setUp(row, ['Hi'], { providerOptions });
    await provider.chat('Hello', { providerOptions });

    expect(JSON.stringify(server.requests[0]!.body)).toContain('"__proto__":{"polluted":1}');
    expect({}).not.toHaveProperty('polluted');
  });

  test('capabilities can be narrowed, and what is then lacking is refused before sending', async () => {
    const { provider, another, server } = await setUp(row);
    expect(provider.capabilities).toMatchObject({
      usage: true,
      tools: true,
      jsonOutput: true,
      singleAttempt: true,
    });
    const narrow = another({ capabilities: { tools: false } });

    expect(narrow.capabilities).toEqual({ ...provider.capabilities, tools: false });
    expect(await failureOf(narrow.chat('Hello', { tools: [tool] }))).toEqual(
      refusal('unsupported', 'options.tools'),
    );
    expect(server.connections).toBe(0);
  });

  test("providerMetadata holds the vendor's reply, and stays out of logs", async () => {
    const { provider } = await setUp(row, ['Hi']);
    const result = await provider.chatResult('Hello');

    expect(JSON.stringify(result.providerMetadata)).toContain(MODEL);
    expect(inspect(result, { depth: 9 }) + JSON.stringify({ ...result })).not.toContain(MODEL);
  });
});

test('capabilities cannot be widened', async () => {
  const { another } = await setUp(OPENAI_CHAT);
  expect(() => another({ capabilities: { inputs: ['video'] } })).toThrow(refusal('invalid_options', 'video'));
});

test.each([
  [PROTOCOLS[0], '/chat/completions'],
  [PROTOCOLS[1], '/responses'],
  [PROTOCOLS[2], '/messages'],
  [PROTOCOLS[3], '/models'],
  [PROTOCOLS[3], '/models/m'],
  [PROTOCOLS[3], '/models/m:generateContent'],
  [PROTOCOLS[3], '/models/other:streamGenerateContent'],
])('a baseUrl that runs on into an endpoint is refused, naming what to leave out (%#)', (row, path) => {
  expect(() => row.create({ baseUrl: `http://127.0.0.1:9/v1${path}/`, model: 'm' })).toThrow(
    `options.baseUrl is the root of the API. Leave out '${path}'`,
  );
});

test.each(['/models/v1beta', '/models/google', '/my-models'])(
  "a gateway's root at %s is not taken for Gemini's endpoint",
  (path) => {
    expect(() => PROTOCOLS[3].create({ baseUrl: `http://127.0.0.1:9${path}`, model: 'm' })).not.toThrow();
  },
);
