import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { isRecord } from '../runtime/check.js';
import { Delivery, rawOutput } from './wire/delivery.js';
import { Playback, type Scripted } from './playback.js';
import type { Protocol, ReplyContent, ReplyFaults, Script, ScriptedRequest } from './script.js';
import { render, type Rendered, type Target } from './wire/render.js';

/**
 * A loopback HTTP server that plays a model vendor from a script. It refuses, and does not list, a request
 * with an unknown path or no JSON object.
 */
export interface ScriptedServer
  extends Scripted<ScriptedRequest, ReplyContent & ReplyFaults>, AsyncDisposable {
  /** The `baseUrl` to give a provider of any protocol. It ends in `/v1`. */
  readonly baseUrl: string;
  /** How many sockets are open, idle ones included. */
  readonly connections: number;
  /** Stops listening and destroys every socket. */
  close(): Promise<void>;
}

const ROUTES: readonly (readonly [Protocol, RegExp])[] = [
  ['openai-chat', /^[^?]*\/chat\/completions(\?|$)/],
  ['openai-responses', /^[^?]*\/responses(\?|$)/],
  ['anthropic', /^[^?]*\/messages(\?|$)/],
  ['gemini', /^[^?]*\/models\/(?<model>[^?]+):generateContent(\?|$)/],
  ['gemini', /^[^?]*\/models\/(?<model>[^?]+):(?<stream>stream)GenerateContent\?(.*&)?alt=sse(&|$)/],
];

/** Starts a scripted server on a free port of 127.0.0.1. A script that runs out or throws answers 400. */
export async function createScriptedServer(script: Script = []): Promise<ScriptedServer> {
  const playback = new Playback(script);
  const { requests } = playback;
  const sockets = new Set<Socket>();
  const deliveries = new Set<Delivery>();
  let closing: Promise<void> | undefined;

  async function answer(incoming: IncomingMessage, delivery: Delivery): Promise<void> {
    const path = incoming.url ?? '';
    const target = route(path);
    try {
      if (!target || incoming.method !== 'POST') {
        return await delivery.send(
          refusal(404, `No protocol is served at ${incoming.method} ${path}.`, target),
        );
      }
      const body = await readBody(incoming);
      if (target.protocol !== 'gemini') target.stream = body.stream === true;
      if (typeof body.model === 'string') target.model ??= body.model;
      target.index = requests.length;

      const request: ScriptedRequest = {
        protocol: target.protocol,
        path,
        headers: incoming.headers,
        body,
        stream: target.stream,
        closed: delivery.closed,
        resume: () => delivery.resume(),
        ping: () => delivery.ping(),
      };
      const reply: ReplyContent & ReplyFaults = await playback.answer(request);
      const content = withholdsUsage(request) ? { ...reply, usage: null } : reply;
      const output = reply.raw ? rawOutput(reply.raw) : render(content, target);
      await delivery.send({ ...output, headers: { ...output.headers, ...reply.headers } }, reply);
    } catch (error) {
      if (delivery.started) throw error;
      await delivery.send(refusal(400, error instanceof Error ? error.message : String(error), target));
    }
  }

  // With no keep-alive timeout, a socket closes only when the script or the client says so.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    const delivery = new Delivery(response);
    deliveries.add(delivery);
    void delivery.closed.then(() => deliveries.delete(delivery));
    answer(incoming, delivery).catch(() => delivery.destroy());
  });
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  async function shutDown(): Promise<void> {
    const ends = [server.close(), ...sockets].map(
      (part) => new Promise((resolve) => part.once('close', resolve)),
    );
    for (const delivery of deliveries) delivery.destroy();
    for (const socket of sockets) socket.destroy();
    playback.close();
    await Promise.all(ends);
  }
  const close = (): Promise<void> => (closing ??= shutDown());

  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    get connections() {
      return sockets.size;
    },
    enqueue: playback.enqueue,
    request: playback.request,
    close,
    [Symbol.asyncDispose]: close,
  };
}

function route(path: string): Target | undefined {
  for (const [protocol, pattern] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return { protocol, stream: match.groups?.stream !== undefined, model: match.groups?.model };
  }
  return undefined;
}

async function readBody(incoming: IncomingMessage): Promise<Record<string, unknown>> {
  const body = await json(incoming).catch(() => undefined);
  if (isRecord(body)) return body;
  throw new Error('The request body is not a JSON object.');
}

/** Chat Completions streams usage only on request, and a client that forgets to ask should find out. */
function withholdsUsage({ protocol, stream, body }: ScriptedRequest): boolean {
  const options = body.stream_options as { include_usage?: unknown } | null | undefined;
  return protocol === 'openai-chat' && stream && options?.include_usage !== true;
}

/** The server's own errors have a code that no vendor has, since a client may hide a vendor's message. */
function refusal(status: number, message: string, target: Target | undefined): Rendered {
  const error = { status, code: 'scripted_server_error', message };
  return render({ error }, target ?? { protocol: 'openai-chat', stream: false });
}
