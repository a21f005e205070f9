import type { ServerResponse } from 'node:http';
import { read, readOptions, withMethods } from '../runtime/check.js';
import { ChatEncoder } from './chat-encoder.js';
import type { Ending, RelayEvent, RelayResult, RelaySource } from './events.js';
import {
  chatOptions,
  relaySource,
  textOptions,
  type ChatRelayOptions,
  type RelayOptions,
} from './options.js';
import { PlainEncoder } from './plain-encoder.js';
import { Relay, type Encoder, type Outlet } from './relay.js';

/** How much of a web response may wait unread. */
const HIGH_WATER_BYTES = 65_536;

interface Plan {
  readonly name: string;
  readonly source: RelaySource<RelayEvent>;
  readonly encoder: Encoder;
  readonly options: RelayOptions;
}

function plan(name: string, format: 'chat' | 'text', source: unknown, given: unknown): Plan {
  const options = readOptions(format === 'chat' ? chatOptions : textOptions, given, name);
  const encoder = format === 'chat' ? new ChatEncoder(options) : new PlainEncoder();
  return { name, source: read(relaySource, source, `${name}: source`, 'invalid_options'), encoder, options };
}

const serverResponse = withMethods<ServerResponse>("a response of Node's http", 'writeHead', 'write', 'on');

function pipe<Result>({ name, source, encoder, options }: Plan, given: unknown): Promise<Ending<Result>> {
  const response = read(serverResponse, given, `${name}: response`, 'invalid_options');
  const outlet: Outlet = {
    write: (text) => response.write(text),
    end: (text) => void response.end(text),
    break: () => void response.destroy(),
  };
  const relay = new Relay(source, encoder, outlet, options);
  if (response.destroyed) relay.disconnect();
  else if (!response.headersSent) response.writeHead(200, encoder.headers);
  response.on('drain', () => relay.resume()).on('close', () => relay.disconnect());
  return relay.run() as Promise<Ending<Result>>;
}

function respond({ source, encoder, options }: Plan): Response {
  const utf8 = new TextEncoder();
  let body: ReadableStreamDefaultController<Uint8Array>;
  const outlet: Outlet = {
    write(text) {
      body.enqueue(utf8.encode(text));
      return body.desiredSize! > -HIGH_WATER_BYTES;
    },
    end(text) {
      if (text) body.enqueue(utf8.encode(text));
      body.close();
    },
    break: (error) => body.error(error),
  };
  const relay = new Relay(source, encoder, outlet, options);
  const stream = new ReadableStream<Uint8Array>(
    {
      start: (controller) => void (body = controller),
      pull() {
        relay.resume();
        void relay.run();
      },
      cancel() {
        relay.disconnect();
        void relay.run();
      },
    },
    // With no room of its own the stream waits for a reader, so a response that nobody reads starts nothing.
    { highWaterMark: 0, size: (chunk) => chunk.byteLength },
  );
  return new Response(stream, { headers: encoder.headers });
}

// `Event` defaults to `never` so that a typed `onEnd` passes while the source function is yet to be inferred.

/** Writes a stream to a Node response for `useChat`. A failure of the stream is in the ending, and is not thrown. */
export async function pipeChat<Event extends RelayEvent = never>(
  source: RelaySource<Event>,
  response: ServerResponse,
  options?: ChatRelayOptions<RelayResult<Event>>,
): Promise<Ending<RelayResult<Event>>> {
  return pipe(plan('pipeChat', 'chat', source, options), response);
}

/** Writes a stream's text to a Node response. A failure breaks the connection, and is in the ending. */
export async function pipeText<Event extends RelayEvent = never>(
  source: RelaySource<Event>,
  response: ServerResponse,
  options?: RelayOptions<RelayResult<Event>>,
): Promise<Ending<RelayResult<Event>>> {
  return pipe(plan('pipeText', 'text', source, options), response);
}

/** A web `Response` for `useChat`. Nothing starts until its body is read. */
export const toChatResponse = <Event extends RelayEvent = never>(
  source: RelaySource<Event>,
  options?: ChatRelayOptions<RelayResult<Event>>,
): Response => respond(plan('toChatResponse', 'chat', source, options));

/** A web `Response` of a stream's text, whose body fails if the stream does. Nothing starts until it is read. */
export const toTextResponse = <Event extends RelayEvent = never>(
  source: RelaySource<Event>,
  options?: RelayOptions<RelayResult<Event>>,
): Response => respond(plan('toTextResponse', 'text', source, options));
