import { once } from 'node:events';
import { createServer } from 'node:http2';
import { setImmediate as turn } from 'node:timers/promises';
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { renderReply } from 'sluice-ai/testing';
import { H2CClient } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { failureOf, OPENAI_CHAT, setUp, textOf, until } from '../support/protocols.js';

const { headers, body } = renderReply('openai-chat', { text: ['One', 'Two'] });
const UNFINISHED = body.slice(0, body.indexOf('\n\n', body.indexOf('Two')) + 2);

/** Each compresses as a server does that has more to send: all is flushed, and there is no trailer. */
const ENCODINGS = [
  ['identity', (text) => Buffer.from(text)],
  ['gzip', (text) => gzipSync(text, { finishFlush: constants.Z_SYNC_FLUSH })],
  ['br', (text) => brotliCompressSync(text, { finishFlush: constants.BROTLI_OPERATION_FLUSH })],
];

/** A stream whose socket the test plays, since a real one does not say what falls into one read. */
async function played(encoding = 'identity', options = {}) {
  const controller = { abort: vi.fn(), pause: vi.fn(), resume: vi.fn() };
  let handler;
  const dispatcher = { dispatch: (_, given) => (handler = given) };
  const { provider } = await setUp(OPENAI_CHAT, [], { dispatcher, ...options });
  const aborter = new AbortController();
  const seen = [];
  const outcome = (async () => {
    for await (const text of provider.stream('Hello', { signal: aborter.signal })) seen.push(text);
  })().then(
    () => 'whole',
    (error) => error.code,
  );
  handler.onResponseStart(controller, 200, { ...headers, 'content-encoding': encoding });
  return {
    provider,
    controller,
    aborter,
    seen,
    outcome,
    send: (...chunks) => chunks.forEach((chunk) => handler.onResponseData(controller, Buffer.from(chunk))),
    end: () => handler.onResponseEnd(controller, {}),
    cut: () => handler.onResponseError(controller, new Error('reset')),
  };
}

describe.each(ENCODINGS)('in %s', (encoding, pack) => {
  test('text is delivered without waiting for more', async () => {
    const { send, seen, cut } = await played(encoding);
    send(pack(UNFINISHED));
    await until(() => seen.length === 2);
    cut();

    expect(seen).toEqual(['One', 'Two']);
  });

  test.each([
    ['a whole stream', 'cut', body, 'whole'],
    ['a whole stream', 'end', body, 'whole'],
    ['half a stream', 'cut', UNFINISHED, 'incomplete_stream'],
    ['half a stream', 'end', UNFINISHED, 'incomplete_stream'],
  ])("%s loses nothing to its body's %s in the same read", async (_, ending, text, expected) => {
    const rig = await played(encoding);
    rig.send(pack(text));
    rig[ending]();

    expect([await rig.outcome, rig.seen]).toEqual([expected, ['One', 'Two']]);
    expect(rig.provider.status().active).toBe(0);
  });

  test.each(['open', 'cut'])('an abort drops what a socket that is %s has just read', async (state) => {
    const { send, cut, aborter, outcome, provider, controller, seen } = await played(encoding);
    send(pack(UNFINISHED));
    if (state === 'cut') cut();
    aborter.abort();

    expect(await outcome).toMatch(state === 'cut' ? /cancelled|incomplete_stream/ : 'cancelled');
    await turn();
    expect([provider.status().active, seen.includes('Two')]).toEqual([0, false]);
    expect(controller.abort).toHaveBeenCalledTimes(state === 'open' ? 1 : 0);
  });

  test('a paused reader gets a whole stream whose socket was then closed', async () => {
    const pieces = Array.from({ length: 40 }, () => 'x'.repeat(16_384));
    const long = renderReply('openai-chat', { text: pieces }).body;
    const raw = { headers: { ...headers, 'content-encoding': encoding }, body: pack(long) };
    const { provider, server } = await setUp(OPENAI_CHAT, [{ raw, cut: { afterDeltas: 1 } }]);
    const stream = provider.stream('Hello');
    await stream.next();
    if (encoding !== 'identity') await server.requests[0].closed;
    for (let turns = 0; turns < 200; turns++) await turn();

    expect(await textOf(stream)).toHaveLength(39 * 16_384);
  });
});

test('the socket waits for an inflater that is behind', async () => {
  const { send, end, controller, outcome } = await played('gzip');
  send(gzipSync(': ping\n'.repeat(20_000) + body, { level: 0 }));
  await Promise.resolve();
  expect([controller.pause.mock.calls.length, controller.resume.mock.calls.length]).toEqual([1, 0]);

  await until(() => controller.resume.mock.calls.length > 0);
  end();
  expect(await outcome).toBe('whole');
});

test('of a header that comes twice, the first counts', async () => {
  const twice = { 'content-type': ['text/event-stream', 'text/html'] };
  const { provider } = await setUp(OPENAI_CHAT, [{ raw: { headers: twice, body } }]);

  expect(await textOf(provider.stream('Hello'))).toBe('OneTwo');
});

describe.each([
  ['more than maxStreamBytes', ': x\n'.repeat(2000), { maxStreamBytes: 4000 }, 'reply_too_large'],
  ['more than maxFrameBytes', 'x'.repeat(2000), { maxFrameBytes: 1000 }, 'reply_too_large'],
  ['bytes that are not UTF-8', Buffer.from([0xff, 0x0a]), {}, 'malformed_reply'],
])('%s', (_, junk, options, code) => {
  test.each([
    ['after the last event change nothing', body, 'whole'],
    ['before it fail the stream, after the text ahead of them', UNFINISHED, code],
  ])('%s, in the same read or the next', async (_name, text, expected) => {
    for (const apart of [true, false]) {
      const { send, end, outcome, seen } = await played('identity', options);
      send(text);
      if (apart) await turn();
      send(junk);
      end();
      expect([await outcome, seen]).toEqual([expected, ['One', 'Two']]);
    }
  });
});

test('over HTTP/2, a reader that leaves frees the session, and one that pauses loses nothing', async () => {
  const piece = 'x'.repeat(16_384);
  const long = renderReply('openai-chat', { text: Array.from({ length: 100 }, () => piece) }).body;
  const server = createServer((_, response) => response.writeHead(200, headers).end(long));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const dispatcher = new H2CClient(origin);
  onTestFinished(() => dispatcher.destroy().then(() => void server.close()));
  const { provider } = await setUp(OPENAI_CHAT, [], { baseUrl: `${origin}/v1`, dispatcher });

  const aborter = new AbortController();
  const left = provider.stream('Hello', { signal: aborter.signal });
  await left.next();
  aborter.abort();
  expect(await failureOf(left)).toMatchObject({ code: 'cancelled' });

  const slow = provider.stream('Hello');
  await slow.next();
  for (let turns = 0; turns < 200; turns++) await turn();
  expect(provider.status().active).toBe(1);
  expect(await textOf(slow)).toHaveLength(99 * piece.length);
});
