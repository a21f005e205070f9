import type { IncomingHttpHeaders } from 'node:http';
import type { Protocol } from '../model/messages.js';
import type { ScriptOf } from './playback.js';

export type { Protocol };

/** Replies to use in order, or a function that answers each request. */
export type Script = ScriptOf<ScriptedRequest, ReplyContent & ReplyFaults>;

/** One reply, for any protocol. A string is short for `{ text }`. */
export type ScriptedReply = string | (ReplyContent & ReplyFaults);

/** What a reply says. Its deltas are, in order, each piece of thinking, each piece of text and each tool call. */
export interface ReplyContent {
  /** The answer, whole or as deltas. */
  text?: string | readonly string[];
  /** The thinking, whole or as deltas. It is signed where the protocol has signatures. */
  thinking?: string | readonly string[];
  /** The tools that the model asks for. */
  toolCalls?: readonly ScriptedToolCall[];
  /** Defaults to `tool` if there are tool calls, otherwise `stop`. */
  finishReason?: 'stop' | 'length' | 'blocked' | 'tool';
  /** Defaults to 10 tokens in and 5 out; `null` reports none. A Chat Completions stream must ask for it. */
  usage?: ScriptedUsage | null;
  /** The vendor's id for the request. Defaults to `req_0`, `req_1` and so on. */
  requestId?: string;
  /** Response headers, which override the protocol's own. */
  headers?: Readonly<Record<string, string>>;
  /** Fails in the protocol's own terms. */
  error?: ScriptedError;
}

/** How a reply is delivered. The fields combine; at the same point, a stall comes first. */
export interface ReplyFaults {
  /** Waits here until `request.resume()`, or until the client leaves. */
  stall?: 'before-headers' | AfterDeltas;
  /** Destroys the socket here. */
  cut?: 'before-headers' | AfterDeltas;
  /** Ends the HTTP response cleanly here, with no finish reason or terminal marker. */
  end?: AfterDeltas;
  /** Real time to wait between deltas. */
  delayMs?: number;
  /** Sends exactly this, in place of the reply's content. Each chunk counts as a delta. */
  raw?: RawResponse;
}

/** A point in a response's body. A buffered body counts as one delta: all of it but the closing brace. */
export interface AfterDeltas {
  /** 0 is after the headers and opening events. A count past the last delta means after the last. */
  afterDeltas: number;
}

/** A tool call that the model makes. */
export interface ScriptedToolCall {
  /** Made up if absent, except on Gemini, whose calls may have none. */
  id?: string;
  name: string;
  /** An object, or JSON text. Where a protocol needs a JSON value, text that does not parse goes as a string. */
  arguments: object | string;
}

/** Billed tokens. Each protocol spreads them over its own counters. */
export interface ScriptedUsage {
  /** All input, cache reads included. */
  inputTokens: number;
  /** All output, thinking included. */
  outputTokens: number;
  /** The part of the input that was read from a cache. */
  cacheReadTokens?: number;
  /** The part of the output that was thinking. */
  thinkingTokens?: number;
}

/** A vendor's error. */
export interface ScriptedError {
  /** Defaults to 429 with `retryAfterMs` or `noCredit`, otherwise 500. */
  status?: number;
  /** OpenAI's `code`, Anthropic's `type` or Gemini's `status`. Defaults to the vendor's word for the status. */
  code?: string;
  message?: string;
  /** The wait that the vendor asks for: in headers, or in the body on Gemini. */
  retryAfterMs?: number;
  /** Says that credit or quota is spent, so that waiting will not help. */
  noCredit?: boolean;
  /** Sends the error inside a 200, after this many deltas if streamed. `status` then only picks its kind. */
  afterDeltas?: number;
}

/** A piece of a response's body. */
export type RawChunk = string | Uint8Array;

/** An HTTP response, spelled out. */
export interface RawResponse {
  /** Defaults to 200. */
  status?: number;
  /** No content type is implied. */
  headers?: Readonly<Record<string, string>>;
  /** An iterable may be endless: it is pulled as the client reads, until it leaves. If it throws, the socket is cut. */
  body?: RawChunk | Iterable<RawChunk> | AsyncIterable<RawChunk>;
}

/** How a response finished: written to its end, dropped by the client, or destroyed by `cut` or `close()`. */
export type ClosedBy = 'end' | 'client' | 'server';

/** A request that the server received. */
export interface ScriptedRequest {
  /** The protocol that the path picked. */
  readonly protocol: Protocol;
  /** The path, with its query. */
  readonly path: string;
  /** The headers, with names in lower case. */
  readonly headers: IncomingHttpHeaders;
  /** The parsed JSON body. */
  readonly body: Readonly<Record<string, unknown>>;
  /** Whether it asked for a stream. */
  readonly stream: boolean;
  /** Resolves when the response is over, and says how. */
  readonly closed: Promise<ClosedBy>;
  /** Releases the reply's `stall`, even one that has not been reached yet. */
  resume(): void;
  /** Writes a keep-alive during the reply's `stall`, once it is reached. Before the headers, none can be sent. */
  ping(): void;
}
