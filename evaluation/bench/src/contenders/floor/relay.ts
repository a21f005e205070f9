// The floor parses the request without looking at it, and writes the deltas of one socket read as one.
import { json } from 'node:stream/consumers';
import { serveChat, serveWebChat } from '../backend.js';
import type { Served, Setup } from '../contender.js';
import { stream } from './calls.js';

const event = (chunk: object): string => `data: ${JSON.stringify(chunk)}\n\n`;

const chatFormat = {
  opening: event({ type: 'start' }) + event({ type: 'text-start', id: '0' }),
  delta: (delta: string) => event({ type: 'text-delta', id: '0', delta }),
  closing: `${event({ type: 'text-end', id: '0' })}${event({ type: 'finish' })}data: [DONE]\n\n`,
};
const textFormat = { opening: '', delta: (delta: string) => delta, closing: '' };

function relayer(setup: Setup): (write: (text: string) => void) => Promise<void> {
  const ask = stream(setup);
  const { opening, delta, closing } = setup.workload.plainText ? textFormat : chatFormat;
  return async (write) => {
    let waiting = '';
    const flush = (): void => {
      write(delta(waiting));
      waiting = '';
    };
    if (opening) write(opening);
    await ask((text) => {
      if (text && !waiting) queueMicrotask(flush);
      waiting += text;
    });
    if (closing) write(closing);
  };
}

export function relay(setup: Setup): Promise<Served> {
  const relayTo = relayer(setup);
  return serveChat(setup, async (request, response) => {
    await json(request);
    await relayTo((text) => response.write(text));
    response.end();
  });
}

export function webRelay(setup: Setup): Promise<Served> {
  const relayTo = relayer(setup);
  const start = (body: ReadableStreamDefaultController<Uint8Array>): void =>
    void relayTo((text) => body.enqueue(Buffer.from(text))).then(() => body.close());
  return serveWebChat(setup, async (request) => {
    await request.json();
    return new Response(new ReadableStream({ start }));
  });
}
