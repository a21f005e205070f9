import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { renderReply } from 'sluice-ai/testing';
import { describe, expect, test } from 'vitest';
import { failureOf, ROUTES, setUp, textOf } from '../support/protocols.js';

const PIECE = 'x'.repeat(16_384);

/** Returns once `progress` has stood still for many turns of the loop that both ends of the socket share. */
async function standstill(progress: () => number) {
  for (let still = 0, last = progress(); still < 200; still++) {
    await setImmediate();
    if (progress() !== last) [still, last] = [0, progress()];
  }
}

describe.each(ROUTES)('$protocol over $via', (row) => {
  const { headers, body } = renderReply(row.protocol, { text: ['First', PIECE, 'Last'] });
  const frames = body.split(/(?<=\n\r?\n)/);
  const at = frames.findIndex((frame) => frame.includes(PIECE));
  const [opening, delta, closing] = [
    frames.slice(0, at).join(''),
    frames[at]!,
    frames.slice(at + 1).join(''),
  ];

  test('a slow reader pauses the socket, and its own slowness is not silence', async () => {
    let sent = 0;
    function* endless() {
      for (yield opening; ; sent++) yield delta;
    }
    const { provider, server, clock } = await setUp(row, [{ raw: { headers, body: endless() } }], {
      idleTimeoutMs: 1000,
    });
    const stream = provider.stream('Hello');
    await stream.next();
    await standstill(() => sent);
    // What was sent fills the kernel's buffers. Unpaused, it would have run on to the stream's 64 MiB.
    expect(sent * PIECE.length).toBeLessThan(32 * 2 ** 20);
    clock.increment(60_000);
    expect(provider.status().active).toBe(1);

    for (const before = sent; ;) {
      expect((await stream.next()).value).toHaveLength(PIECE.length);
      if (sent > before) break;
    }
    await stream.return!();
    expect(await server.requests[0]!.closed).toBe('client');
  });

  const long = opening + delta.repeat(12) + closing;

  test.each([
    ['keeps the socket', {}, long],
    ['closes the socket', { connection: 'close' }, long],
    ['gives a length and closes', { connection: 'close', 'content-length': `${long.length}` }, long],
    ['compresses', { 'content-encoding': 'gzip' }, gzipSync(long)],
    ['compresses and closes', { 'content-encoding': 'gzip', connection: 'close' }, gzipSync(long)],
  ])('a paused reader loses nothing from a server that finishes and %s', async (_, extra, bytes) => {
    const { provider, server } = await setUp(row, [
      { raw: { headers: { ...headers, ...extra }, body: bytes } },
      'Next',
    ]);
    const stream = provider.stream('Hello');
    await stream.next();
    await server.requests[0]!.closed;
    await standstill(() => 0);

    expect(await textOf(stream)).toHaveLength(12 * PIECE.length + 'Last'.length);
    expect(await provider.chat('Hello')).toBe('Next');
  });

  test('a socket that is cut while paused is an incomplete stream', async () => {
    const raw = { headers, body: opening + delta.repeat(12) };
    const { provider, server } = await setUp(row, [{ raw, cut: { afterDeltas: 1 } }]);
    const stream = provider.stream('Hello');
    await stream.next();
    await server.requests[0]!.closed;
    await standstill(() => 0);

    expect(await failureOf(stream)).toMatchObject({ code: 'incomplete_stream' });
  });
});
