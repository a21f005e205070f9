import { gzipSync } from 'node:zlib';
import { renderReply } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { failureOf, OPENAI_CHAT, PROTOCOLS, ROUTES, setUp, textOf } from '../support/protocols.js';

// Two bytes a character, so that a bound that counted characters would show.
const TEXT = '\u00e9'.repeat(500);
const tooLarge = (option: string) => ({ code: 'reply_too_large', message: expect.stringContaining(option) });

describe.each(ROUTES)('$protocol over $via', (row) => {
  const buffered = renderReply(row.protocol, TEXT, { stream: false });
  const streamed = renderReply(row.protocol, TEXT);

  test('a buffered reply may have maxResponseBytes after decompression, and no more', async () => {
    const size = Buffer.byteLength(buffered.body);
    const reply = {
      raw: { ...buffered, body: gzipSync(buffered.body) },
      headers: { 'content-encoding': 'gzip' },
    };
    const { another } = await setUp(row, () => reply);

    expect(await another({ maxResponseBytes: size }).chat('Hello')).toBe(TEXT);
    expect(await failureOf(another({ maxResponseBytes: size - 1 }).chat('Hello'))).toMatchObject(
      tooLarge('maxResponseBytes'),
    );
  });

  test('a stream may have maxStreamBytes, and no more', async () => {
    const size = Buffer.byteLength(streamed.body);
    const { another } = await setUp(row, () => ({ raw: streamed }));

    expect(await textOf(another({ maxStreamBytes: size }).stream('Hello'))).toBe(TEXT);
    expect(await failureOf(another({ maxStreamBytes: size - 1 }).stream('Hello'))).toMatchObject(
      tooLarge('maxStreamBytes'),
    );
  });
});

describe.each(PROTOCOLS)('$protocol', (row) => {
  test("a frame's data may have maxFrameBytes, and no more, wherever it is split", async () => {
    const streamed = renderReply(row.protocol, 'x'.repeat(1000));
    const size = Math.max(...streamed.body.match(/(?<=^data: ).*/gm)!.map((data) => data.length));
    const { another, server } = await setUp(row);
    for (const body of [streamed.body, streamed.body.split(/(?=[\r\n])/)]) {
      server.enqueue({ raw: { ...streamed, body } }, { raw: { ...streamed, body } });
      expect(await textOf(another({ maxFrameBytes: size }).stream('Hello'))).toHaveLength(1000);
      expect(await failureOf(another({ maxFrameBytes: size - 1 }).stream('Hello'))).toMatchObject(
        tooLarge('maxFrameBytes'),
      );
    }
    server.enqueue('\u00e9'.repeat(1000));
    expect(await failureOf(another({ maxFrameBytes: size + 100 }).stream('Hello'))).toMatchObject(
      tooLarge('maxFrameBytes'),
    );
  });

  test('a call may narrow its bound, and never widen it', async () => {
    const { provider, another } = await setUp(row, () => TEXT);
    const tight = another({ maxResponseBytes: 900, maxStreamBytes: 900 });
    for (const method of ['chat', 'stream'] as const) {
      const narrowed = await failureOf(provider[method]('Hello', { maxResponseBytes: 800 }));
      expect(narrowed.message).toMatch(/over 800 bytes.*maxResponseBytes/);
      const widened = await failureOf(tight[method]('Hello', { maxResponseBytes: 1_000_000 }));
      expect(widened.message).toContain('over 900 bytes');
    }
  });

  test.each([
    ['text', TEXT],
    [
      'base64',
      [
        { type: 'text', text: TEXT },
        { type: 'image', mimeType: 'image/png', data: new Uint8Array(3000) },
      ],
    ],
  ] as const)('a request with %s may have maxRequestBytes, and no more', async (_, content) => {
    const messages = [{ role: 'user', content }] as const;
    const { provider, another, server } = await setUp(row, () => 'Hi');
    await provider.chat(messages);
    const size = Number(server.requests[0]!.headers['content-length']);

    expect(await another({ maxRequestBytes: size }).chat(messages)).toBe('Hi');
    expect(await failureOf(another({ maxRequestBytes: size - 1 }).chat(messages))).toMatchObject({
      code: 'request_too_large',
      effect: 'none',
    });
    expect(server.requests).toHaveLength(2);
  });

  test("a reply's JSON may be nested 64 deep, and no more", async () => {
    const nested = (depth: number, stream: boolean) => {
      const reply = renderReply(row.protocol, 'Hi', { stream });
      const extra = `{"extra":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)},`;
      return { raw: { ...reply, body: reply.body.replace('{', extra) } };
    };
    const { provider } = await setUp(row, [
      nested(64, false),
      nested(64, true),
      nested(65, false),
      nested(65, true),
    ]);

    expect(await provider.chat('Hello')).toBe('Hi');
    expect(await textOf(provider.stream('Hello'))).toBe('Hi');
    expect(await failureOf(provider.chat('Hello'))).toMatchObject(tooLarge('maxJsonDepth'));
    expect(await failureOf(provider.stream('Hello'))).toMatchObject(tooLarge('maxJsonDepth'));
  });
});

test("a reply's JSON may have maxJsonNodes values, and brackets in its text do not count", async () => {
  const text = '[{,\\"'.repeat(100);
  const raw = renderReply('openai-chat', text, { stream: false });
  let nodes = 0;
  JSON.parse(raw.body, (_, value) => (nodes++, value));
  const { another } = await setUp(OPENAI_CHAT, () => ({ raw }));

  expect(await another({ maxJsonNodes: nodes }).chat('Hello')).toBe(text);
  expect(await failureOf(another({ maxJsonNodes: nodes - 1 }).chat('Hello'))).toMatchObject(
    tooLarge('maxJsonNodes'),
  );
});
