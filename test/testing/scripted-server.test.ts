import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { createScriptedServer, renderReply } from 'sluice-ai/testing';
import { describe, expect, onTestFinished, test } from 'vitest';

const usage = { inputTokens: 30, outputTokens: 20, cacheReadTokens: 8, thinkingTokens: 6 };
const text = ['<one>', '<two>', '<three>'];

const PROTOCOLS = [
  {
    protocol: 'openai-chat',
    path: () => '/chat/completions',
    finish: '"finish_reason":"stop"',
    reasons: { length: '"length"', blocked: '"content_filter"' },
    ping: ': keep-alive\n\n',
    noCredit: 'insufficient_quota',
    whole: {
      choices: [
        {
          message: {
            content: 'Hi',
            reasoning_content: 'Hm',
            tool_calls: [{ id: 'c1', function: { name: 'add', arguments: '{"a":1}' } }],
          },
          finish_reason: 'tool_calls',
        },
      ],
      usage: { prompt_tokens: 30, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 8 } },
    },
  },
  {
    protocol: 'openai-responses',
    path: () => '/responses',
    finish: 'response.completed',
    reasons: { length: '"max_output_tokens"', blocked: '"content_filter"' },
    ping: ': keep-alive\n\n',
    noCredit: 'insufficient_quota',
    whole: {
      output: [
        { summary: [{ text: 'Hm' }], encrypted_content: expect.any(String) },
        { content: [{ text: 'Hi' }] },
        { call_id: 'c1', name: 'add', arguments: '{"a":1}' },
      ],
      usage: { input_tokens: 30, output_tokens: 20, output_tokens_details: { reasoning_tokens: 6 } },
    },
  },
  {
    protocol: 'anthropic',
    path: () => '/messages',
    finish: '"end_turn"',
    reasons: { length: '"max_tokens"', blocked: '"refusal"' },
    ping: 'event: ping\n',
    noCredit: 'enforced_spend_limit_reached',
    whole: {
      content: [
        { thinking: 'Hm', signature: expect.any(String) },
        { text: 'Hi' },
        { id: 'c1', name: 'add', input: { a: 1 } },
      ],
      stop_reason: 'tool_use',
      usage: { input_tokens: 22, cache_read_input_tokens: 8, output_tokens: 20 },
    },
  },
  {
    protocol: 'gemini',
    path: (stream) => `/models/m:${stream ? 'streamGenerateContent?alt=sse' : 'generateContent'}`,
    finish: '"STOP"',
    reasons: { length: '"MAX_TOKENS"', blocked: '"SAFETY"' },
    ping: ': keep-alive\n\n',
    noCredit: 'PerDay',
    whole: {
      candidates: [
        {
          content: {
            parts: [
              { text: 'Hm', thought: true },
              { text: 'Hi' },
              {
                functionCall: { id: 'c1', name: 'add', args: { a: 1 } },
                thoughtSignature: expect.any(String),
              },
            ],
          },
        },
      ],
      usageMetadata: { promptTokenCount: 30, candidatesTokenCount: 14, thoughtsTokenCount: 6 },
    },
  },
] as const;

async function start(script?) {
  const server = await createScriptedServer(script);
  onTestFinished(() => server.close());
  return server;
}

/** Posts with node:http, which keeps the bytes that arrived before a cut. */
function open(server, path = '/messages', body: object = { stream: true }) {
  const client = httpRequest(server.baseUrl + path, { method: 'POST' }).end(JSON.stringify(body));
  return { client, response: once(client, 'response').then(([response]) => response.setEncoding('utf8')) };
}

/** Collects a body as it arrives. */
function watch(response) {
  const body = {
    text: '',
    complete: new Promise((resolve) => response.on('close', () => resolve(response.complete))),
    async until(piece) {
      while (!body.text.includes(piece)) await once(response, 'data');
    },
  };
  response.on('data', (chunk) => (body.text += chunk));
  return body;
}

const post = (server, path = '/messages', body: object = {}) =>
  fetch(server.baseUrl + path, { method: 'POST', headers: { 'X-Key': 'k' }, body: JSON.stringify(body) });

describe.each(PROTOCOLS)('$protocol', ({ protocol, path, finish, reasons, ping, noCredit, whole }) => {
  const ask = (server, stream) =>
    post(server, path(stream), { model: 'm', stream, stream_options: { include_usage: true } });
  const read = async (server, stream) => (await ask(server, stream)).text();
  const follow = async (server) => watch(await open(server, path(true)).response);

  test('a buffered reply has the content and usage in the vendor’s shape', async () => {
    const toolCalls = [{ id: 'c1', name: 'add', arguments: { a: 1 } }];
    const server = await start([{ thinking: 'Hm', text: ['H', 'i'], toolCalls, usage }]);
    expect(await (await ask(server, false)).json()).toMatchObject(whole);
  });

  test('a stream is what renderReply gives, and its request is recorded', async () => {
    const server = await start([{ text }]);
    const body = await read(server, true);
    expect(body).toBe(renderReply(protocol, { text }, { model: 'm' }).body);
    expect(body).toMatch(new RegExp(`<one>.*\n\n.*<two>.*\n\n.*<three>.*${finish}`, 's'));
    expect(server.requests).toMatchObject([
      { protocol, path: `/v1${path(true)}`, stream: true, body: { model: 'm' }, headers: { 'x-key': 'k' } },
    ]);
    expect(await server.requests[0].closed).toBe('end');
  });

  test.each([true, false])('finish reasons and absent usage are spelled out (stream: %s)', async (stream) => {
    const server = await start([
      { finishReason: 'length' },
      { finishReason: 'blocked' },
      {},
      { usage: null },
    ]);
    expect(await read(server, stream)).toContain(reasons.length);
    expect(await read(server, stream)).toContain(reasons.blocked);
    expect(await read(server, stream)).toMatch(/tokens|TokenCount/);
    expect(await read(server, stream)).not.toMatch(/tokens|TokenCount/);
  });

  test('a throttle carries its wait, and differs from having no credit', async () => {
    const server = await start([{ error: { retryAfterMs: 1500 } }, { error: { noCredit: true } }]);
    const [throttled, spent] = [await ask(server, true), await ask(server, true)];
    expect([throttled.status, spent.status]).toEqual([429, 429]);
    const body = await throttled.text();
    const wait = throttled.headers.get('retry-after-ms') ?? JSON.parse(body).error.details[0].retryDelay;
    expect(wait).toBe(protocol === 'gemini' ? '1.5s' : '1500');
    expect(body).not.toContain(noCredit);
    expect(await spent.text()).toContain(noCredit);
  });

  test('an error can arrive inside a 200, streamed or buffered', async () => {
    const server = await start(() => ({ text, error: { message: 'Boom', afterDeltas: 1 } }));
    const [streamed, buffered] = [await ask(server, true), await ask(server, false)];
    expect([streamed.status, buffered.status]).toEqual([200, 200]);
    const body = await streamed.text();
    expect(body).toMatch(/<one>.*Boom/s);
    expect(body).not.toMatch(new RegExp(`<two>|${finish}|DONE`));
    expect(await buffered.json()).toMatchObject({ error: { message: 'Boom' } });
  });

  test('a stall holds the stream, takes pings, and goes on when resumed', async () => {
    const server = await start([{ text, stall: { afterDeltas: 1 } }]);
    const body = await follow(server);
    server.requests[0].ping();
    await body.until(ping);
    expect(body.text).toContain('<one>');
    expect(body.text).not.toContain('<two>');
    server.requests[0].resume();
    expect(await body.complete).toBe(true);
    expect(body.text).toContain(finish);
  });

  test.each([
    ['cut', 0, false, 'server'],
    ['cut', 2, false, 'server'],
    ['end', 2, true, 'end'],
    ['end', 99, true, 'end'],
  ])('%s after %i deltas delivers those, and no finish', async (fault, afterDeltas, complete, closedBy) => {
    const server = await start([{ text, [fault]: { afterDeltas } }]);
    const body = await follow(server);
    expect(await body.complete).toBe(complete);
    expect(body.text.match(/<\w+>/g) ?? []).toEqual(text.slice(0, afterDeltas));
    expect(body.text).not.toContain(finish);
    expect(await server.requests[0].closed).toBe(closedBy);
  });
});

test('replies are used in order, and a script that runs out says so with a 400', async () => {
  const server = await start(['first']);
  server.enqueue({ text: 'second', requestId: 'r2', headers: { 'x-extra': 'yes' } });
  expect(await (await post(server)).text()).toContain('first');
  expect(Object.fromEntries((await post(server)).headers)).toMatchObject({
    'request-id': 'r2',
    'x-extra': 'yes',
  });
  const third = await post(server);
  expect([third.status, (await third.json()).error.message]).toEqual([
    400,
    'The script has no reply for request 2.',
  ]);
});

test('a script function sees the request, after enqueued replies are spent', async () => {
  const server = await start(async ({ body }) => `Hello, ${body.name}`);
  server.enqueue('queued');
  expect(await (await post(server)).text()).toContain('queued');
  expect(await (await post(server, '/responses', { name: 'Ada' })).text()).toContain('Hello, Ada');
});

test.each([
  ['a script that throws', () => Promise.reject(new Error('Oops')), '/messages', {}, 400, 'Oops'],
  ['a misspelt fault', [{ stall: 2 }], '/messages', {}, 400, 'afterDeltas'],
  ['a body that is no object', ['Hi'], '/messages', [], 400, 'not a JSON object'],
  ['an unknown path', ['Hi'], '/embeddings', {}, 404, 'POST /v1/embeddings'],
])('%s gets an error that names the cause', async (_, script, path, body, status, cause) => {
  const response = await post(await start(script), path, body);
  expect(response.status).toBe(status);
  expect((await response.json()).error.message).toContain(cause);
});

test('a Chat Completions stream has no usage unless the request asks for it', async () => {
  const response = await post(await start(['Hi']), '/chat/completions', { stream: true });
  const body = await response.text();
  expect(body).not.toContain('usage');
  expect(body).toMatch(/data: \[DONE]\n\n$/);
});

test('a cut before the headers gives no response', async () => {
  const server = await start([{ cut: 'before-headers' }]);
  await expect(open(server).response).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('a client that leaves a stall before the headers is seen to leave', async () => {
  const server = await start([{ stall: 'before-headers' }]);
  const { client, response } = open(server);
  const request = await server.request(0);
  expect(server.connections).toBe(1);
  client.destroy();
  await expect(response).rejects.toMatchObject({ code: 'ECONNRESET' });
  expect(await request.closed).toBe('client');
  expect(server.connections).toBe(0);
});

test('a buffered reply that was stalled and pinged is still JSON', async () => {
  const server = await start([{ text: 'Hi', stall: { afterDeltas: 1 } }]);
  const body = watch(await open(server, '/messages', {}).response);
  server.requests[0].ping();
  await body.until('\n');
  server.requests[0].resume();
  await body.complete;
  expect(JSON.parse(body.text).content).toEqual([{ type: 'text', text: 'Hi' }]);
});

test('a rendered reply can be compressed and served raw, a byte at a time', async () => {
  const { headers, body } = renderReply('gemini', 'Héllo');
  const bytes = Array.from(gzipSync(body), (byte) => Uint8Array.of(byte));
  const server = await start([
    { raw: { status: 201, headers: { ...headers, 'content-encoding': 'gzip' }, body: bytes } },
  ]);
  const response = await post(server);
  expect([response.status, await response.text()]).toEqual([201, body]);
});

test('an endless raw body waits for its reader, and stops when the client leaves', async () => {
  const megabyte = new Uint8Array(1 << 20);
  let pulled = 0;
  let stop;
  const stopped = new Promise((resolve) => (stop = resolve));
  function* endless() {
    try {
      for (; ; pulled++) yield megabyte;
    } finally {
      stop();
    }
  }
  const server = await start([{ raw: { body: endless() } }]);
  const response = await open(server).response;
  for (let turn = 0; turn < 500; turn++) await setImmediate();
  expect(pulled).toBeLessThan(50);
  response.destroy();
  await stopped;
  expect(await server.requests[0].closed).toBe('client');
});

test('disposing ends a delayed stream, its socket and the wait for a request', async () => {
  const server = await start([{ text, delayMs: 3_600_000 }]);
  const body = watch(await open(server).response);
  await body.until('<one>');
  for (let turn = 0; turn < 20; turn++) await setImmediate();
  const unanswered = server.request(1).catch((error) => error.message);

  await server[Symbol.asyncDispose]();
  expect(server.connections).toBe(0);
  expect(await server.requests[0].closed).toBe('server');
  expect(await unanswered).toContain('closed before request 1');
  expect(await body.complete).toBe(false);
  expect(body.text).not.toContain('<two>');
});
