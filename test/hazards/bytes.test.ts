import { brotliCompressSync, constants, deflateSync, gzipSync } from 'node:zlib';
import { renderReply } from 'sluice-ai/testing';
import type { Dispatcher } from 'undici';
import { describe, expect, test } from 'vitest';
import { collect, failureOf, MODEL, PROTOCOLS, ROUTES, setUp, textOf } from '../support/protocols.js';

const PIECES = ['Gr\u00fc\u00df ', '\u4e16\u754c \u{1f30d}'];
const TEXT = PIECES.join('');

const bytewise = (text: string | Buffer) => [...Buffer.from(text)].map((byte) => Uint8Array.of(byte));
const withLineEnd = (body: string, end: string) => body.replaceAll(/\r?\n/g, end);

function* endless(start: string) {
  for (yield start; ;) yield 'x'.repeat(16_384);
}

const BOMB = Buffer.alloc(32 * 2 ** 20, ' ');
const BOMBS = [
  ['gzip', gzipSync(BOMB)],
  ['br', brotliCompressSync(BOMB, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } })],
] as const;

describe.each(ROUTES)('$protocol over $via', (row) => {
  const streamed = renderReply(row.protocol, { text: PIECES });
  const buffered = renderReply(row.protocol, TEXT, { stream: false });

  test('a reply that comes a byte at a time gives the same result', async () => {
    const { provider } = await setUp(row, [
      { raw: { ...streamed, body: bytewise(`\ufeff${withLineEnd(streamed.body, '\r\n')}`) } },
      { raw: { ...buffered, body: bytewise(`\ufeff${buffered.body}`) } },
    ]);
    expect(await collect(provider.stream('Hello'))).toEqual(PIECES);
    expect(await provider.chat('Hello')).toBe(TEXT);
  });

  test('any line ending, comments and a charset give the same result', async () => {
    const { provider, server } = await setUp(row);
    const headers = { 'content-type': 'Text/Event-Stream; charset=utf-8' };
    const commented = `: hello\n\nretry: 5\nid: 1\n\n${streamed.body.replaceAll(/^data: /gm, ': note\ndata:')}`;
    for (const end of ['\n', '\r', '\r\n']) {
      server.enqueue({ raw: { headers, body: withLineEnd(commented, end) } });
      expect(await collect(provider.stream('Hello'))).toEqual(PIECES);
    }
    server.enqueue({ text: TEXT, headers: { 'content-type': 'application/json; charset=utf-8' } });
    expect(await provider.chat('Hello')).toBe(TEXT);
  });

  test('invalid UTF-8 is an error', async () => {
    const spoiled = (reply: typeof streamed) => ({
      raw: { ...reply, body: Buffer.from(reply.body, 'latin1') },
    });
    const { provider } = await setUp(row, [spoiled(streamed), spoiled(buffered)]);
    const error = { code: 'malformed_reply', message: expect.stringContaining('UTF-8') };

    expect(await failureOf(provider.stream('Hello'))).toMatchObject(error);
    expect(await failureOf(provider.chat('Hello'))).toMatchObject(error);
  });

  test.each([
    ['is empty', { raw: { ...streamed, body: '' } }],
    ['has only comments', { raw: { ...streamed, body: ': ping\n\n' } }],
    ['ends before any output', { text: PIECES, end: { afterDeltas: 0 } }],
    ['ends with no finish reason', { text: [...PIECES, '!'], end: { afterDeltas: 2 } }],
    ['ends inside a frame', { raw: { ...streamed, body: streamed.body.slice(0, -20) } }],
    ['is cut', { text: PIECES, cut: { afterDeltas: 1 } }],
  ])('a stream that %s is incomplete', async (_, reply) => {
    const { provider } = await setUp(row, [reply]);
    expect(await failureOf(provider.stream('Hello'))).toMatchObject({
      code: 'incomplete_stream',
      effect: 'unknown',
    });
  });

  test('a buffered reply that is empty, unfinished or cut is an error', async () => {
    const { provider } = await setUp(row, [
      { text: TEXT, end: { afterDeltas: 0 } },
      { text: TEXT, end: { afterDeltas: 1 } },
      { text: TEXT, cut: { afterDeltas: 1 } },
    ]);
    for (const code of ['malformed_reply', 'malformed_reply', 'connection_failed'])
      expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code, retryable: true });
  });

  test.each(['data: ', ': ', ''])(
    'an endless line that starts with %j is refused at the limit',
    async (start) => {
      const raw = { ...streamed, body: endless(start) };
      const { provider, server } = await setUp(row, [{ raw }], { maxFrameBytes: 100_000 });

      expect((await failureOf(provider.stream('Hello'))).message).toContain('maxFrameBytes');
      expect(await server.requests[0]!.closed).toBe('client');
    },
  );

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('a reply in %s is decompressed', async (encoding, compress) => {
    const packed = (reply: typeof streamed) => ({
      raw: { ...reply, body: compress(reply.body) },
      headers: { 'content-encoding': encoding },
    });
    const failed = renderReply(row.protocol, { error: { noCredit: true } });
    const { provider } = await setUp(row, [streamed, buffered, failed].map(packed));

    expect(await textOf(provider.stream('Hello'))).toBe(TEXT);
    expect(await provider.chat('Hello')).toBe(TEXT);
    expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code: 'quota_exceeded' });
  });

  test('a body that does not decompress is a malformed reply', async () => {
    const { provider, server } = await setUp(row);
    for (const encoding of ['gzip', 'br']) {
      server.enqueue({ raw: buffered, headers: { 'content-encoding': encoding } });
      expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code: 'malformed_reply' });
    }
  });

  test.each(BOMBS)('a small %s body that inflates past the limit is refused', async (encoding, body) => {
    const bomb = (reply: object) => ({ raw: { ...reply, body }, headers: { 'content-encoding': encoding } });
    const limits = { maxResponseBytes: 200_000, maxStreamBytes: 200_000 };
    const { provider } = await setUp(row, [buffered, streamed, { status: 502 }].map(bomb), limits);
    expect(body.length).toBeLessThan(200_000);

    expect(await failureOf(provider.chat('Hello'))).toMatchObject({
      code: 'reply_too_large',
      retryable: false,
    });
    expect(await failureOf(provider.stream('Hello'))).toMatchObject({ code: 'reply_too_large' });
    expect(await failureOf(provider.chat('Hello'))).toMatchObject({ code: 'server_error', status: 502 });
  });

  test('a page from a proxy is an error that names its type or status, and is not read to its end', async () => {
    const page = (status: number) => ({
      raw: { status, headers: { 'content-type': 'text/html' }, body: endless('<html>') },
    });
    const { provider, server } = await setUp(row, [page(200), page(200), page(502)]);
    const wrongType = { code: 'unexpected_content_type', message: expect.stringContaining('text/html') };

    expect(await failureOf(provider.chat('Hello'))).toMatchObject(wrongType);
    expect(await failureOf(provider.stream('Hello'))).toMatchObject(wrongType);
    expect(await failureOf(provider.chat('Hello'))).toMatchObject({
      code: 'server_error',
      message: expect.stringContaining('502'),
    });
    for (const request of server.requests) expect(await request.closed).toBe('client');
  });
});

// A socket may join what was written apart, so only an injected transport can place a split exactly.
describe.each(PROTOCOLS)('$protocol', (row) => {
  const { headers, body } = renderReply(row.protocol, { text: PIECES });
  const bytes = Buffer.from(withLineEnd(body, '\r\n'));

  function read(...chunks: Buffer[]) {
    const dispatch = (_: unknown, handler: Required<Dispatcher.DispatchHandler>) => {
      const controller = { aborted: false, paused: false, reason: null, abort() {}, pause() {}, resume() {} };
      queueMicrotask(() => {
        handler.onResponseStart(controller, 200, headers);
        for (const chunk of chunks) handler.onResponseData(controller, chunk);
        handler.onResponseEnd(controller, {});
      });
      return true;
    };
    return textOf(
      row.create({ baseUrl: 'http://127.0.0.1/v1', model: MODEL, dispatcher: { dispatch } }).stream('Hello'),
    );
  }

  test('a stream split at any byte gives the same text', async () => {
    const texts = new Set();
    for (let at = 1; at < bytes.length; at++)
      texts.add(await read(bytes.subarray(0, at), bytes.subarray(at)));
    expect([...texts]).toEqual([TEXT]);
  });

  test('a stream that ends at any byte inside a frame is incomplete', async () => {
    const codes = new Set();
    for (let at = 1; at < bytes.length; at++) {
      const start = bytes.subarray(0, at);
      if (/(\r\n\r\n?|\[DONE]\s*)$/.test(start.toString())) continue;
      codes.add(await read(start).catch((error) => error.code));
    }
    expect([...codes]).toEqual(['incomplete_stream']);
  });
});

test.each(PROTOCOLS)('$protocol reads a fetch that fills one buffer again for each read', async (row) => {
  async function fetchOf(stream: boolean) {
    const { headers, body } = renderReply(row.protocol, TEXT, { stream });
    function* reads() {
      const whole = Buffer.from(body);
      const buffer = new Uint8Array(16);
      for (let at = 0; at < whole.length; at += buffer.length)
        yield buffer.subarray(0, whole.copy(buffer, 0, at));
    }
    return new Response(ReadableStream.from(reads()), { headers });
  }
  const { another } = await setUp(row);

  expect(await textOf(another({ fetch: () => fetchOf(true) }).stream('Hello'))).toBe(TEXT);
  expect(await another({ fetch: () => fetchOf(false) }).chat('Hello')).toBe(TEXT);
});
