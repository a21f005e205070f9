import type { Message } from 'sluice-ai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { collect, failureOf, PROTOCOLS, until, type Options } from '../support/protocols.js';

const { AI_BASE_URL: baseUrl, AI_API_KEY: apiKey, AI_MODEL: model } = process.env;
if (!baseUrl || !apiKey || !model) {
  throw new Error('The live tests need a llama.cpp server: set AI_BASE_URL, AI_API_KEY and AI_MODEL.');
}

// llama.cpp closes its socket after a stream though it advertises keep-alive, which can fail the next request.
const target = { baseUrl, apiKey, model, headers: { connection: 'close' } };

const toolOf = (city: object) => ({
  name: 'weather',
  schema: { type: 'object', properties: { city }, required: ['city'], additionalProperties: false },
});
const weather = toolOf({ type: 'string', enum: ['Oslo', 'Lima'] });

interface Slot {
  id: number;
  is_processing: boolean;
  params?: { n_predict: number };
  next_token: [{ n_decoded: number }];
}

async function slots(): Promise<Slot[]> {
  const headers = { ...target.headers, authorization: `Bearer ${apiKey}` };
  return (await fetch(new URL('/slots', baseUrl), { headers })).json() as Promise<Slot[]>;
}

describe.each(PROTOCOLS.filter(({ protocol }) => protocol !== 'gemini'))('$protocol', (row) => {
  function connect(options: Partial<Options> = {}) {
    const provider = row.create({ ...target, ...options });
    onTestFinished(() => provider.close());
    return provider;
  }

  describe.each(['buffered', 'streamed'])('%s', (mode) => {
    async function ask(messages: Message[], options: object = {}) {
      const all = { temperature: 0, maxTokens: 1000, ...options };
      if (mode === 'buffered') return connect().chatResult(messages, all);
      const events = await collect(connect().streamEvents(messages, all));
      const last = events.at(-1);
      if (last?.type !== 'finish') throw new Error('The stream did not end in finish.');
      const text = events.map((event) =>
        event.type === 'part_delta' && event.kind === 'text' ? event.delta : '',
      );
      expect(text.join('')).toBe(last.result.text);
      return last.result;
    }

    test('an answer has text, a finish reason and usage', async () => {
      const { text, finishReason, usage } = await ask([{ role: 'user', content: 'Say hello.' }]);

      expect(text).toMatch(/^[^\uFFFD]+$/);
      expect(finishReason).toBe('stop');
      expect(usage.outputTokens).toBeGreaterThan(0);
      expect(usage.totalTokens).toBe(usage.inputTokens! + usage.outputTokens!);
    });

    test('input that the server had cached is still counted', async () => {
      const messages: Message[] = [{ role: 'user', content: `${crypto.randomUUID()} `.repeat(10) }];
      const first = await ask(messages);
      const second = await ask(messages);

      expect(first.usage.inputTokens).toBeGreaterThan(50);
      expect(second.usage.inputTokens).toBe(first.usage.inputTokens);
    });

    test('a forced tool call is data, and the turn after it is accepted', async () => {
      const history: Message[] = [{ role: 'user', content: 'What is the weather?' }];
      const first = await ask(history, { tools: [weather], toolChoice: 'required' });
      expect(first.finishReason).toBe('tool');
      expect(first.toolCalls[0]).toEqual({
        id: expect.stringMatching(/./),
        name: 'weather',
        arguments: { city: expect.stringMatching(/^(Oslo|Lima)$/) },
      });

      const result = 'Sunny and dry. '.repeat(100);
      history.push(JSON.parse(JSON.stringify(first.message)), {
        role: 'tool',
        content: first.toolCalls.map(({ id }) => ({ type: 'tool_result', callId: id, content: result })),
      });
      const second = await ask(history, { tools: [weather] });
      expect(second.text).not.toBe('');
      // The model cannot use the result, but the count shows that it reached the prompt.
      expect(second.usage.inputTokens).toBeGreaterThan(first.usage.inputTokens! + 300);
    });

    test('input beyond the context is a context_overflow', async () => {
      const error = await failureOf(ask([{ role: 'user', content: 'Far too long. '.repeat(10_000) }]));
      expect(error).toMatchObject({
        code: 'context_overflow',
        status: 400,
        effect: 'known',
        retryable: false,
      });
    });
  });

  test('a wrong key is unauthorized, and is not in the error', async () => {
    const error = await failureOf(connect({ apiKey: 'not-the-right-key' }).chat('Hello'));

    expect(error).toMatchObject({ code: 'unauthorized', status: 401, effect: 'known', retryable: false });
    expect(error.message + JSON.stringify(error)).not.toContain('not-the-right-key');
  });

  test("a cancel frees our slot and the server's, long before the reply would have ended", async () => {
    // Messages has no `ignore_eos`, so a grammar makes the reply long: each character costs a token.
    const length = 3500;
    const maxTokens = 4321;
    const provider = connect();
    const cancel = new AbortController();
    const stream = provider.streamEvents('Go on.', {
      tools: [toolOf({ const: 'x'.repeat(length) })],
      toolChoice: 'required',
      temperature: 0,
      maxTokens,
      signal: cancel.signal,
    });
    await stream.next();
    const busy = (await slots()).find((slot) => slot.is_processing && slot.params?.n_predict === maxTokens);
    expect(busy).toBeDefined();

    cancel.abort();
    expect(await failureOf(stream)).toMatchObject({ code: 'cancelled', effect: 'unknown' });
    await until(() => provider.status().active === 0);
    const freed = await vi.waitUntil(
      async () => (await slots()).find((slot) => slot.id === busy!.id && !slot.is_processing),
      { interval: 100, timeout: 60_000 },
    );
    expect(freed.next_token[0].n_decoded).toBeLessThan(length);
  });
});
