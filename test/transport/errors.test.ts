import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { API_KEY, failureOf, MODEL, OPENAI_CHAT, PROTOCOLS, ROUTES, setUp } from '../support/protocols.js';

const answer = (status: number, body: unknown, headers: Record<string, string> = {}) => ({
  raw: { status, headers: { 'content-type': 'application/json', ...headers }, body: JSON.stringify(body) },
});

async function errorFor(status: number, body: unknown, headers?: Record<string, string>) {
  const { provider } = await setUp(OPENAI_CHAT, [answer(status, body, headers)]);
  return failureOf(provider.chat('Hello'));
}

describe.each(PROTOCOLS)('$protocol', (row) => {
  test('a status gives a code, says whether to retry, and keeps the request id', async () => {
    const { provider, server } = await setUp(row);
    for (const [status, code, retryable, effect] of [
      [400, 'request_rejected', false, 'known'],
      [401, 'unauthorized', false, 'known'],
      [402, 'quota_exceeded', false, 'known'],
      [403, 'unauthorized', false, 'known'],
      [408, 'timeout', true, 'known'],
      [409, 'server_error', true, 'known'],
      [413, 'request_rejected', false, 'known'],
      [429, 'rate_limited', true, 'known'],
      [500, 'server_error', true, 'unknown'],
      [529, 'server_error', true, 'unknown'],
    ] as const) {
      server.enqueue({ error: { status }, requestId: 'req_x' });
      const providerRequestId = row.protocol === 'gemini' ? undefined : 'req_x';
      expect(await failureOf(provider.chat('Hello'))).toMatchObject({
        status,
        code,
        retryable,
        effect,
        providerRequestId,
      });
    }
  });

  test("the vendor's own way of asking for a wait is read", async () => {
    const { provider } = await setUp(row, [{ error: { retryAfterMs: 34_400 } }]);
    expect(await failureOf(provider.stream('Hello'))).toMatchObject({ retryAfterMs: 34_400 });
  });
});

test.each([
  ['OpenAI', 404, { error: { message: 'No.', type: 'invalid_request_error', code: 'model_not_found' } }],
  ['Azure', 404, { error: { code: 'DeploymentNotFound', message: 'No such deployment.' } }],
  ['Anthropic', 404, { type: 'error', error: { type: 'not_found_error', message: 'model: x' } }],
  ['Gemini', 404, { error: { code: 404, status: 'NOT_FOUND', message: 'models/x is not found' } }],
  ['Ollama', 404, { error: "model 'x' not found" }],
  ['vLLM', 404, { object: 'error', message: 'The model `x` does not exist.', code: 404 }],
  ['DeepSeek', 400, { error: { message: 'Model Not Exist', code: 'invalid_request_error' } }],
  ['Mistral', 400, { object: 'error', message: 'Invalid model: x', type: 'invalid_model', code: '1500' }],
  ['OpenRouter', 400, { error: { message: 'x is not a valid model ID', code: 400 } }],
  ['Groq', 400, { error: { message: 'Retired.', code: 'model_decommissioned' } }],
  ['Z.AI', 400, { error: { code: '1211', message: 'Unknown Model' } }],
  ['xAI', 400, { code: 'Client specified an invalid argument', error: 'Model not found: x' }],
  ['a gateway', 400, { statusCode: 400, error: 'Bad Request', message: 'Unknown model x' }],
  ['FastAPI', 404, { detail: 'Model x was not found' }],
])('a wrong model is plain from the error alone, as %s says it', async (_, status, body) => {
  expect(await errorFor(status, body)).toMatchObject({
    code: 'model_not_found',
    retryable: false,
    message: expect.stringContaining(`no model "${MODEL}"`),
  });
});

test('a bare 404 or 413 says what to change', async () => {
  expect((await errorFor(404, null)).message).toMatch(/Check baseUrl.*and model/);
  expect((await errorFor(413, null)).message).toContain('Send less');
});

test.each([
  ['quota_exceeded', 429, { error: { code: 'organization_spend_limit_exceeded' } }],
  ['quota_exceeded', 429, { error: { code: '1113' } }],
  [
    'quota_exceeded',
    429,
    { error: { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } } },
  ],
  ['quota_exceeded', 400, { error: { message: 'Your credit balance is too low' } }],
  [
    'quota_exceeded',
    429,
    [{ error: { code: 429, details: [{ violations: [{ quotaId: 'RequestsPerDay' }] }] } }],
  ],
  [
    'rate_limited',
    429,
    { error: { code: 429, details: [{ violations: [{ quotaId: 'RequestsPerMinute' }] }] } },
  ],
  ['rate_limited', 200, { error: { code: '1302' } }],
  ['unauthorized', 400, { error: { code: 400, details: [{ reason: 'API_KEY_INVALID' }] } }],
  ['unauthorized', 400, { error: 'Incorrect API key provided' }],
  ['context_overflow', 400, { error: { code: 'context_length_exceeded' } }],
  ['context_overflow', 400, { error: { message: 'prompt is too long: 9 tokens > 8 maximum' } }],
  ['reply_failed', 200, { error: { message: 'Something odd' } }],
  ['server_error', 500, { error: { code: {}, message: [1], details: [null, 1] } }],
])('the body is read before the status: %s from %i %j', async (code, status, body) => {
  expect((await errorFor(status, body)).code).toBe(code);
});

describe.each(ROUTES.filter((row) => row.protocol === 'openai-chat'))('over $via', (row) => {
  const date = 'Sun, 06 Nov 1994 08:49:37 GMT';

  test.each<[Record<string, string>, number | undefined]>([
    [{ 'retry-after': '2' }, 2000],
    [{ 'retry-after': '0' }, 0],
    [{ 'retry-after': '1.5' }, 1500],
    [{ 'retry-after': '9', 'retry-after-ms': '250.5' }, 250.5],
    [{ 'retry-after': '9', 'retry-after-ms': 'soon' }, 9000],
    [{ date, 'retry-after': 'Sun, 06 Nov 1994 08:49:47 GMT' }, 10_000],
    [{ date, 'retry-after': 'Sunday, 06-Nov-94 08:49:47 GMT' }, 10_000],
    [{ date, 'retry-after': 'Sun Nov  6 08:49:47 1994' }, 10_000],
    [{ 'retry-after': date }, 0],
    [{ 'retry-after': '-1' }, undefined],
    [{ 'retry-after': 'Later 5' }, undefined],
    [{}, undefined],
  ])('the headers %j ask for a wait of %s', async (headers, waitMs) => {
    const { provider } = await setUp(row, [answer(429, {}, headers)]);
    expect((await failureOf(provider.chat('Hello'))).retryAfterMs).toBe(waitMs);
  });
});

test('x-should-retry overrides the status, but not an empty account', async () => {
  const [yes, no] = [{ 'x-should-retry': 'true' }, { 'x-should-retry': 'false' }];

  expect((await errorFor(400, {}, yes)).retryable).toBe(true);
  expect((await errorFor(503, {}, no)).retryable).toBe(false);
  expect((await errorFor(429, { error: { code: 'insufficient_quota' } }, yes)).retryable).toBe(false);
});

test('a code or a request id that holds the key or a sentence is dropped', async () => {
  for (const text of [API_KEY, 'my private question']) {
    const error = await errorFor(400, { error: { code: text } }, { 'x-request-id': text });
    expect(inspect(error)).not.toContain(text);
  }
});

test('a reply that is not JSON is not quoted, to the caller or to the observer', async () => {
  const raw = { headers: { 'content-type': 'application/json' }, body: '{"private' };
  const { provider, reports } = await setUp(OPENAI_CHAT, [{ raw }]);

  expect((await failureOf(provider.chat('Hello'))).code).toBe('malformed_reply');
  expect(reports).toHaveLength(1);
  expect(inspect(reports, { depth: 9 })).not.toContain('private');
});

test('the observer gets the raw body only with errorBodyBytes, cut after the key is removed', async () => {
  const { provider, another, reports } = await setUp(OPENAI_CHAT, () => answer(400, { error: API_KEY }));
  const error = await failureOf(provider.chat('Hello'));
  await failureOf(another({ errorBodyBytes: 18 }).chat('Hello'));

  expect(reports[0]).toEqual({ provider: provider.name, error, message: '[removed]' });
  expect(reports[1]!.body).toBe('{"error":"[removed');
});

test("the observer is not shown a key that JSON has escaped, nor a gateway's token", async () => {
  const body = String.raw`{"error":"abcd\/efgh== abcd/efgh\u003d\u003d gateway-0123456789"}`;
  const { provider, reports } = await setUp(OPENAI_CHAT, [{ raw: { status: 401, body } }], {
    apiKey: 'abcd/efgh==',
    headers: { 'x-gateway': 'Bearer gateway-0123456789' },
    errorBodyBytes: 1000,
  });
  await failureOf(provider.chat('Hello'));

  const message = '[removed] [removed] [removed]';
  expect(reports).toMatchObject([{ message, body: `{"error":"${message}"}` }]);
});

test('an observer that throws or rejects changes nothing', async () => {
  const { another } = await setUp(OPENAI_CHAT, () => ({ error: { status: 401 } }));
  const throwing = () => {
    throw new Error('Oops');
  };
  for (const onProviderError of [throwing, async () => throwing()])
    expect((await failureOf(another({ onProviderError }).chat('Hello'))).code).toBe('unauthorized');
});
