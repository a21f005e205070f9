import type { ServerResponse } from 'node:http';
import { gzipSync } from 'node:zlib';
import { modelFor } from '../content.js';
import { answer } from '../work/answer.js';
import { orderCall, type ToolCall } from '../work/tools.js';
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

/** The server's side of one workload, with every byte rendered beforehand. */
export class Script {
  readonly #workload: Workload;
  readonly #idHeader: string;
  /** The reply to each step of a run, and last the answer. */
  readonly #buffered: readonly Buffer[];
  readonly #events: readonly Buffer[];
  readonly #eventsBeforeHold: number;
  readonly #waiting: ServerResponse[] = [];

  constructor(protocol: Protocol, workload: Workload) {
    const { steps = 0, toolCalls, gzip } = workload;
    const render = replies[protocol].bind(null, modelFor(protocol, workload));
    const text = answer(workload);
    const { buffered, opening, deltas, closing } = render(
      text,
      toolCalls ? spread(text, toolCalls) : undefined,
    );
    const asking = Array.from({ length: steps }, (_, step) => render(text, [orderCall(step)]).buffered);
    this.#workload = workload;
    this.#idHeader = protocol === 'anthropic' ? 'request-id' : 'x-request-id';
    this.#buffered = [...asking, buffered].map((json) => (gzip ? gzipSync(json) : Buffer.from(json)));
    this.#events = [...opening, ...deltas, ...closing].map((event) => Buffer.from(event));
    this.#eventsBeforeHold = opening.length + (workload.holdAfterDeltas ?? 0);
  }

  respond(response: ServerResponse, step: number): void {
    if (isStreamed(this.#workload)) this.#stream(response);
    else this.#gather(response, this.#buffered[step]!);
  }

  /** Ends the streams that are being held open. */
  release(): void {
    const rest = this.#events.slice(this.#eventsBeforeHold);
    for (const response of this.#waiting.splice(0)) write(response, rest).end();
  }

  #gather(response: ServerResponse, body: Buffer): void {
    if (this.#waiting.push(response) < (this.#workload.gather ?? 1)) return;
    const headers = {
      'content-type': 'application/json',
      'content-length': body.length,
      ...(this.#workload.gzip && { 'content-encoding': 'gzip' }),
      [this.#idHeader]: requestId,
    };
    for (const waiting of this.#waiting.splice(0)) waiting.writeHead(200, headers).end(body);
  }

  #stream(response: ServerResponse): void {
    const { paceMs, holdAfterDeltas } = this.#workload;
    response.writeHead(200, {
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-cache',
      [this.#idHeader]: requestId,
    });
    if (holdAfterDeltas !== undefined) {
      this.#waiting.push(write(response, this.#events.slice(0, this.#eventsBeforeHold)));
    } else if (paceMs !== undefined) {
      pace(response, this.#events, paceMs);
    } else {
      write(response, this.#events).end();
    }
  }
}

function spread(deltas: readonly string[], calls: number): ToolCall[] {
  const share = Math.ceil(deltas.length / calls);
  return Array.from({ length: calls }, (_, index) =>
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
