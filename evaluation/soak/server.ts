// The vendor, in a process of its own. It keeps its own count of requests and slots.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { renderReply, type Protocol, type ReplyContent } from 'sluice-ai/testing';
import { deltasOf, type Fault } from './plan.js';

/** What the server has seen since it was last asked. */
export interface Tally {
  /** How many requests came for each operation. */
  readonly requests: Map<number, number>;
  /** The most requests that one provider had open at once. */
  readonly peak: number;
  readonly sockets: number;
}

/** `tick` writes a delta to each held stream, and `finish` ends them. */
export type Command = 'tally' | 'tick' | 'finish';

const requests = new Map<number, number>();
const open = new Map<string, Set<ServerResponse>>();
const held = new Map<ServerResponse, { delta: string; rest: string }>();
let peak = 0;
let sockets = 0;

async function countSlots(provider: string, response: ServerResponse): Promise<void> {
  const responses = open.get(provider) ?? new Set();
  open.set(provider, responses.add(response));
  response.once('close', () => responses.delete(response));
  if (responses.size <= peak) return;
  // A hang-up that was sent before this request can be read a few turns after it.
  const together = [...responses];
  for (let turn = 0; turn < 4; turn++) await setImmediate();
  peak = Math.max(peak, together.filter((each) => responses.has(each)).length);
}

function contentOf(id: number, kind: string, request: number, body: string): ReplyContent {
  if (kind.startsWith('object')) return { text: ['{"id"', `:${id}`, '}'] };
  if (kind.startsWith('agent') && !body.includes('order-'))
    return { toolCalls: [{ name: 'charge', arguments: { order: `order-${id}` } }] };
  return { text: deltasOf(id, request) };
}

/** Splits a stream around the frame of its second delta. */
function split(body: string, marker: string): [string, string, string] {
  const start = body.lastIndexOf('\n\n', body.indexOf(marker)) + 2;
  const end = body.indexOf('\n\n', start) + 2;
  return [body.slice(0, start), body.slice(start, end), body.slice(end)];
}

async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const [, owner, protocol] = incoming.url!.split('/') as [string, string, Protocol];
  if (owner !== 'held') void countSlots(`${owner}/${protocol}`, response);
  const body = await text(incoming).catch(() => undefined);
  if (body === undefined) return;
  const [, digits, kind, faults] = /soak (\d+) (\w+) ([\w,]+)/.exec(body)!;
  const id = Number(digits);
  const request = requests.get(id) ?? 0;
  requests.set(id, request + 1);

  const fault = faults!.split(',')[request] as Fault | undefined;
  const stream = body.includes('"stream":true') || incoming.url!.includes('alt=sse');
  const failed = fault === '429' || fault === '500';
  const content = failed ? { error: { status: Number(fault) } } : contentOf(id, kind!, request, body);
  const reply = renderReply(protocol, content, { stream });
  const half = reply.body.slice(0, reply.body.length / 2);
  if (fault === 'cutEarly') return incoming.socket.resetAndDestroy();
  if (fault === 'stallEarly') return;
  response.writeHead(reply.status, reply.headers);
  if (owner === 'held') {
    const [first, delta, rest] = split(reply.body, deltasOf(id, request)[1]!);
    held.set(response, { delta, rest });
    return response.write(first);
  }
  if (fault === 'cutLate') return response.write(half, () => incoming.socket.resetAndDestroy());
  if (fault === 'stallLate') return response.write(half);
  if (fault === 'endEarly') return response.end(half);
  if (fault === 'garbage') return response.end('data: {"\n\n');
  if (fault !== 'slow') return response.end(reply.body);
  response.write(half);
  await setTimeout(25);
  return response.end(reply.body.slice(half.length));
}

const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => void answer(incoming, response));
server.on('connection', (socket) => {
  sockets++;
  socket.once('close', () => sockets--);
  // A reset spares the client's port its minute in TIME_WAIT, or the aborts would use up every port.
  socket.prependOnceListener('end', () => socket.resetAndDestroy());
});
server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }, () =>
  process.send!((server.address() as AddressInfo).port),
);

process.on('disconnect', () => process.exit());
process.on('message', (command: Command) => {
  if (command === 'tick') for (const [response, { delta }] of held) response.write(delta);
  if (command === 'finish') for (const [response, { rest }] of held) response.end(rest);
  process.send!({ requests, peak, sockets } satisfies Tally);
  requests.clear();
});
