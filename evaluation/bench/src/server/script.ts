import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { modelFor } from '../content.js';
import { answer } from '../work/answer.js';
import { finalTool, orderCall, type ToolCall } from '../work/tools.js';
import { isStreamed, type Protocol, type Workload } from '../workload.js';
import { anthropicReply } from './replies/anthropic.js';
import { geminiReply } from './replies/gemini.js';
import { openAIChatReply } from './replies/openai-chat.js';
import { openAIResponsesReply } from './replies/openai-responses.js';
import type { Reply } from './replies/reply.js';

const replies: Record<
  Protocol,
  (model: string, deltas: readonly string[], calls?: readonly ToolCall[]) => Reply
> = {
  'openai-chat': openAIChatReply,
  'openai-responses': openAIResponsesReply,
  anthropic: anthropicReply,
  gemini: geminiReply,
};

const requestId = 'req_5f1c9a07e2b84d63a1c07be94d2f6a38';

interface Buffered {
  readonly status: number;
  readonly headers?: object;
  readonly body: Buffer;
}

const overloaded: Buffered = {
  status: 503,
  headers: { 'retry-after-ms': 1 },
  body: Buffer.from(JSON.stringify({ error: { message: 'The server is busy. Try again.' } })),
};

/** The server's side of one workload, with every byte rendered beforehand. */
export class Script {
  readonly #workload: Workload;
  readonly #idHeader: string;
  /** The reply to each step of a run, and last the answer. */
  readonly #buffered: readonly Buffered[];
  readonly #failure: Buffered | undefined;
  readonly #streamed: readonly (readonly Buffer[])[];
  readonly #eventsBeforeHold: number;
  readonly #waiting: ServerResponse[] = [];
  #batches = 0;

  constructor(protocol: Protocol, workload: Workload) {
    const { steps = 0, gzip, firstReply } = workload;
    const render = replies[protocol].bind(null, modelFor(protocol, workload));
    const text = answer(workload);
    const last = render(text, answeringCalls(text, workload));
    const all = [...Array.from({ length: steps }, (_, step) => render(text, [orderCall(step)])), last];
    const ok = ({ buffered }: Reply): Buffered => ({
      status: 200,
      body: gzip ? gzipSync(buffered) : Buffer.from(buffered),
    });
    this.#workload = workload;
    this.#idHeader = protocol === 'anthropic' ? 'request-id' : 'x-request-id';
    this.#buffered = all.map(ok);
    this.#failure = firstReply && { overloaded, invalid: ok(render(['{"tasks":"none"}'])) }[firstReply];
    this.#streamed = all.map(({ opening, deltas, closing }) =>
      [...opening, ...deltas, ...closing].map((event) => Buffer.from(event)),
    );
    this.#eventsBeforeHold = last.opening.length + (workload.holdAfterDeltas ?? 0);
  }

  respond(response: ServerResponse, step: number): void {
    if (isStreamed(this.#workload)) this.#stream(response, this.#streamed[step]!);
    else this.#gather(response, this.#buffered[step]!);
  }

  /** Ends the streams that are being held open. */
  release(): void {
    const rest = this.#streamed.at(-1)!.slice(this.#eventsBeforeHold);
    for (const response of this.#waiting.splice(0)) write(response, rest).end();
  }

  #gather(response: ServerResponse, reply: Buffered): void {
    if (this.#waiting.push(response) < (this.#workload.gather ?? 1)) return;
    // Every lane waits for the others, so batches of first and of second requests take turns.
    const { status, headers: own, body } = this.#failure && this.#batches++ % 2 === 0 ? this.#failure : reply;
    const headers = {
      ...own,
      'content-type': 'application/json',
      'content-length': body.length,
      ...(this.#workload.gzip && { 'content-encoding': 'gzip' }),
      [this.#idHeader]: requestId,
    };
    for (const waiting of this.#waiting.splice(0)) waiting.writeHead(status, headers).end(body);
  }

  #stream(response: ServerResponse, events: readonly Buffer[]): void {
    const { paceMs, holdAfterDeltas } = this.#workload;
    response.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache',
      [this.#idHeader]: requestId,
    });
    if (holdAfterDeltas !== undefined) {
      this.#waiting.push(write(response, events.slice(0, this.#eventsBeforeHold)));
    } else if (paceMs !== undefined) {
      pace(response, events, paceMs);
    } else {
      write(response, events).end();
    }
  }
}

/** The tool calls that carry the answer, unless it is a text. */
function answeringCalls(
  deltas: readonly string[],
  { toolCalls, byFinalTool, steps = 0 }: Workload,
): ToolCall[] | undefined {
  if (byFinalTool)
    return [{ ...orderCall(steps), name: finalTool.name, input: JSON.parse(deltas.join('')) as object }];
  if (!toolCalls) return undefined;
  const share = Math.ceil(deltas.length / toolCalls);
  return Array.from({ length: toolCalls }, (_, index) =>
    orderCall(index, deltas.slice(index * share, (index + 1) * share).join('')),
  );
}

/** Each event is an HTTP chunk of its own, as from a server that flushes every token. */
function write(response: ServerResponse, events: readonly Buffer[]): ServerResponse {
  for (const event of events) response.write(event);
  return response;
}

function pace(response: ServerResponse, events: readonly Buffer[], paceMs: number): void {
  let sent = 0;
  const timer = setInterval(() => {
    const event = events[sent++];
    if (sent < events.length) {
      response.write(event);
    } else {
      clearInterval(timer);
      response.end(event);
    }
  }, paceMs);
}
