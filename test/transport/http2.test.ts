// An undici dispatcher of the host's takes HTTP/2 wherever a server offers it.
import { once } from 'node:events';
import { constants, createServer } from 'node:http2';
import { renderReply } from 'sluice-ai/testing';
import { Client } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { failureOf, OPENAI_CHAT, setUp, textOf } from '../support/protocols.js';

async function overHttp2(text, respond) {
  const { headers, body } = renderReply('openai-chat', { text });
  const streams = [];
  const server = createServer().on('stream', (stream) => {
    streams.push(stream.on('error', () => {}).resume());
    stream.respond(headers);
    respond(stream, body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const dispatcher = new Client(origin, { useH2c: true });
  onTestFinished(() => dispatcher.destroy().finally(() => server.close()));
  const { provider } = await setUp(OPENAI_CHAT, [], { baseUrl: `${origin}/v1`, dispatcher });
  return { provider, streams };
}

const upTo = (body, word) => body.slice(0, body.indexOf(word));

test('streams that share a connection come whole, though one reader is far behind', async () => {
  const text = Array.from({ length: 3000 }, (_, at) => `${at} `.repeat(20));
  const { provider } = await overHttp2(text, (stream, body) => stream.end(body));
  const behind = provider.stream('Hello');
  const { value: first } = await behind.next();

  expect(await textOf(provider.stream('Hello'))).toBe(text.join(''));
  expect(first + (await textOf(behind))).toBe(text.join(''));
});

test('a reader that leaves resets its own stream', async () => {
  const { provider, streams } = await overHttp2(['One', 'Two'], (stream, body) =>
    stream.write(upTo(body, 'Two')),
  );
  const reading = provider.stream('Hello');
  await reading.next();
  const closed = new Promise((resolve) => streams[0].on('close', resolve));
  await reading.return();
  await closed;

  expect(await provider.stream('Hello').next()).toMatchObject({ value: 'One' });
  expect(streams.map(({ closed }) => closed)).toEqual([true, false]);
});

test.each(['NGHTTP2_INTERNAL_ERROR', 'NGHTTP2_CANCEL', 'NGHTTP2_REFUSED_STREAM'])(
  'a stream that is reset with %s after its first text is incomplete, and is not sent again',
  async (code) => {
    const { provider, streams } = await overHttp2(['One', 'Two'], (stream, body) =>
      stream.write(upTo(body, 'Two')),
    );
    const reading = provider.stream('Hello');
    await reading.next();
    streams[0].close(constants[code]);

    expect(await failureOf(reading)).toMatchObject({ code: 'incomplete_stream' });
    expect(streams).toHaveLength(1);
  },
);
