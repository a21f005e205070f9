import type { ReplyContent, ScriptedError, ScriptedUsage } from '../script.js';

/** A reply with its defaults filled in. */
export interface Answer {
  requestId: string;
  model: string;
  thinking: readonly string[];
  text: readonly string[];
  toolCalls: readonly ToolCall[];
  finishReason: NonNullable<ReplyContent['finishReason']>;
  usage: ScriptedUsage | undefined;
}

/** A tool call whose arguments are text. */
export interface ToolCall {
  id: string;
  idIsScripted: boolean;
  name: string;
  json: string;
}

/** An error with its defaults filled in. */
export type Failure = ScriptedError & { status: number; message: string };

/** The data of one server-sent event. */
export type WireEvent = Record<string, unknown>;

/** A stream's events, grouped so that it can be broken off after any delta. */
export interface WireStream {
  opening: WireEvent[];
  deltas: WireEvent[][];
  closing: WireEvent[];
}

/** How one protocol spells a reply. */
export interface Wire {
  headers: (answer: Answer, failure: Failure | undefined) => Record<string, string>;
  body: (answer: Answer) => object;
  stream: (answer: Answer) => WireStream;
  errorBody: (failure: Failure, answer: Answer) => WireEvent;
  /** The body of a buffered 200 that failed, where it is not the error body. */
  failedBody?: (failure: Failure, answer: Answer) => object;
  /** The last events of a stream that failed, where they are not the error body. */
  failedEvents?: (failure: Failure, answer: Answer) => WireEvent[];
  frame: (event: WireEvent, sequence: number) => string;
  /** The frame that follows the last event of a stream that did not fail. */
  terminator?: string;
  ping: string;
}

/** A block of content, with the events that open it, carry each delta and close it. */
export interface Block {
  start: WireEvent[];
  deltas: WireEvent[][];
  stop: WireEvent[];
}

/** Lays blocks end to end. A block opens with its first delta, and closes with whatever follows its last. */
export function streamOfBlocks(opening: WireEvent[], blocks: Block[], closing: WireEvent[]): WireStream {
  const deltas = blocks.flatMap((block, index) => {
    const lead = [...(blocks[index - 1]?.stop ?? []), ...block.start];
    return block.deltas.map((events, position) => (position === 0 ? [...lead, ...events] : events));
  });
  return { opening, deltas, closing: [...(blocks.at(-1)?.stop ?? []), ...closing] };
}

/** An event with data alone. */
export function dataFrame(event: WireEvent): string {
  return `data: ${JSON.stringify(event)}\n\n`;
}

/** An event that is named after its `type`. */
export function namedFrame(event: WireEvent): string {
  return `event: ${String(event.type)}\n${dataFrame(event)}`;
}

/** The headers that ask a client to wait. */
export function retryHeaders(failure: Failure | undefined): Record<string, string> {
  const waitMs = failure?.retryAfterMs;
  if (waitMs === undefined) return {};
  return { 'retry-after': String(Math.ceil(waitMs / 1000)), 'retry-after-ms': String(waitMs) };
}

/** A call's arguments in two pieces, so that a client has to join them as it would a vendor's. */
export function argumentPieces({ json }: ToolCall): string[] {
  const head = /^.{0,4}/su.exec(json)?.[0] ?? '';
  return [head, json.slice(head.length)];
}

/** A call's arguments as a value; text that does not parse stays text. */
export function argumentValue({ json }: ToolCall): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

/** An opaque signature that differs from reply to reply. Gemini's must be base64. */
export function signature({ requestId }: Answer): string {
  return Buffer.from(`signature:${requestId}`).toString('base64');
}

/** A fixed creation time, so that the same reply always renders the same bytes. */
export const CREATED_AT_SECONDS = 1_700_000_000;

/** The keep-alive of protocols that have no event for it. */
export const COMMENT_PING = ': keep-alive\n\n';
