import type { Protocol, ReplyContent, ScriptedError } from '../script.js';
import { anthropic } from './anthropic.js';
import { gemini } from './gemini.js';
import { openAIChat } from './openai-chat.js';
import { openAIResponses } from './openai-responses.js';
import type { Answer, Failure, Wire, WireEvent } from './wire.js';

/** What a reply is rendered for. */
export interface Target {
  protocol: Protocol;
  stream: boolean;
  model?: string | undefined;
  /** The request's place in the server's order, which keeps made-up ids apart. */
  index?: number;
}

/** A response in the pieces between which a fault can fall. */
export interface Rendered<Deltas = string[]> {
  status: number;
  headers: Record<string, string>;
  opening: string;
  deltas: Deltas;
  closing: string;
  ping: string;
}

const WIRES: Record<Protocol, Wire> = {
  'openai-chat': openAIChat,
  'openai-responses': openAIResponses,
  anthropic,
  gemini,
};

/**
 * Renders a reply as the scripted server would send it, streamed unless `stream` is false.
 * The result fits a reply's `raw`, so a test can re-split, re-terminate or compress the body first.
 */
export function renderReply(
  protocol: Protocol,
  reply: string | ReplyContent,
  { stream = true, model }: { stream?: boolean; model?: string } = {},
): { status: number; headers: Record<string, string>; body: string } {
  const content = typeof reply === 'string' ? { text: reply } : reply;
  const { status, headers, opening, deltas, closing } = render(content, { protocol, stream, model });
  return { status, headers: { ...headers, ...content.headers }, body: opening + deltas.join('') + closing };
}

/** Spells a reply's content in the target's protocol. */
export function render(content: ReplyContent, target: Target): Rendered {
  const wire = WIRES[target.protocol];
  const answer = toAnswer(content, target);
  const failure = content.error && toFailure(content.error);
  const headers = wire.headers(answer, failure);

  if (failure && failure.afterDeltas === undefined) {
    return buffered(failure.status, headers, wire.errorBody(failure, answer));
  }
  if (!target.stream) {
    const body = failure ? (wire.failedBody ?? wire.errorBody)(failure, answer) : wire.body(answer);
    return buffered(200, headers, body);
  }

  let sequence = 0;
  const frames = (events: WireEvent[]): string =>
    events.map((event) => wire.frame(event, sequence++)).join('');
  const { opening, deltas, closing } = wire.stream(answer);
  return {
    status: 200,
    headers: { 'content-type': 'text/event-stream', ...headers },
    opening: frames(opening),
    deltas: deltas.slice(0, failure?.afterDeltas).map(frames),
    closing: failure
      ? frames(wire.failedEvents?.(failure, answer) ?? [wire.errorBody(failure, answer)])
      : frames(closing) + (wire.terminator ?? ''),
    ping: wire.ping,
  };
}

/** JSON allows white space before the closing brace, so a body that stalls there can still be pinged. */
function buffered(status: number, headers: Record<string, string>, body: object): Rendered {
  return {
    status,
    headers: { 'content-type': 'application/json', ...headers },
    opening: '',
    deltas: [JSON.stringify(body).slice(0, -1)],
    closing: '}',
    ping: '\n',
  };
}

/** Fills in a reply's defaults. */
export function toAnswer(
  content: ReplyContent,
  { model = 'scripted-model', index = 0 }: Partial<Target>,
): Answer {
  const { text = [], thinking = [], toolCalls = [], usage = { inputTokens: 10, outputTokens: 5 } } = content;
  return {
    requestId: content.requestId ?? `req_${index}`,
    model,
    thinking: [thinking].flat(),
    text: [text].flat(),
    toolCalls: toolCalls.map((call, position) => ({
      id: call.id ?? `call_${index}_${position}`,
      idIsScripted: call.id !== undefined,
      name: call.name,
      json: typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments),
    })),
    finishReason: content.finishReason ?? (toolCalls.length > 0 ? 'tool' : 'stop'),
    usage: usage ?? undefined,
  };
}

function toFailure(error: ScriptedError): Failure {
  const status = error.status ?? (error.noCredit || error.retryAfterMs !== undefined ? 429 : 500);
  return { ...error, status, message: error.message ?? `Scripted error with status ${status}.` };
}
