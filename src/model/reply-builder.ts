import { randomUUID } from 'node:crypto';
import { Invalid } from '../runtime/check.js';
import { overflows, tryParseJson, type Json, type JsonLimits, type JsonObject } from '../runtime/json.js';
import { repeatsKey } from '../schema/repeated-keys.js';
import type { AssistantPart, ToolCall, ToolCallPart } from './messages.js';
import type { ChatResult, FinishReason, PartEvent } from './reply.js';
import type { Usage } from '../runtime/spending.js';

/** Counts as a vendor reported them. Whatever is not a count is ignored. */
export type ReportedUsage = { readonly [Name in keyof Usage]?: unknown };

/** Where a stream's events go. */
export interface Emitter {
  emit(event: PartEvent): void;
}

/** A part that is still being written. A decoder may set its fields, such as `native`, until it ends. */
export interface OpenPart<P extends AssistantPart = AssistantPart> {
  readonly index: number;
  readonly part: P;
  /** A tool call's arguments so far. */
  json: string;
  ended: boolean;
}

export const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value) && (value as number) >= 0;

/** Builds one reply from its pieces. Buffered and streamed replies both pass through it, so they agree. */
export class ReplyBuilder {
  /** Set by the decoder: the vendor's id for the reply, if no header gave one. */
  providerRequestId: string | undefined;
  /** Set by the decoder: becomes `providerMetadata`. */
  metadata: JsonObject | undefined;
  /** Set by the decoder when a stream says that it has no more to send. */
  terminated = false;
  readonly #emitter: Emitter | undefined;
  readonly #limits: JsonLimits | undefined;
  readonly #parts: OpenPart[] = [];
  #callIds: Set<string> | undefined;
  #usage: Usage = {};
  #finishReason: FinishReason | undefined;
  #rawFinishReason: string | undefined;

  /** A buffered reply has no emitter. */
  constructor(emitter?: Emitter, limits?: JsonLimits) {
    this.#emitter = emitter;
    this.#limits = limits;
  }

  get finished(): boolean {
    return this.#finishReason !== undefined;
  }

  /** Opens a part. Its text starts empty and comes through `append`. */
  start<P extends AssistantPart>(part: P): OpenPart<P> {
    const open = { index: this.#parts.length, part, json: '', ended: false };
    this.#parts.push(open);
    this.#emitter?.emit({ type: 'part_start', index: open.index, part: { ...part } });
    return open;
  }

  /** Opens a tool call. One with no id, or with another call's, gets an id of our own. */
  startToolCall(id: string | undefined, name: string): OpenPart<ToolCallPart> {
    const taken = (this.#callIds ??= new Set());
    const unique = id && !taken.has(id) ? id : `call_${randomUUID().replaceAll('-', '')}`;
    taken.add(unique);
    return this.start({ type: 'tool_call', id: unique, name });
  }

  /** Adds to a part's text, or to a tool call's arguments. */
  append(open: OpenPart, delta: string): void {
    if (delta === '') return;
    if (open.ended) throw new Invalid('has a delta after the end of its part');
    const { part, index } = open;
    if ('text' in part) part.text += delta;
    else open.json += delta;
    this.#emitter?.emit({ type: 'part_delta', index, kind: part.type, delta });
  }

  /** Adds to the last part if it is open and of this type, and otherwise starts one. */
  write(type: 'text' | 'thinking', delta: string): OpenPart {
    let last = this.#parts.at(-1);
    if (!last || last.ended || last.part.type !== type) {
      if (last?.part.type === 'text' || last?.part.type === 'thinking') this.end(last);
      last = this.start({ type, text: '' });
    }
    this.append(last, delta);
    return last;
  }

  /** Ends a part. Those that are left open end with the reply. */
  end(open: OpenPart): void {
    // Whether empty arguments mean `{}` or were cut off is not known until the finish reason is.
    if (open.part.type !== 'tool_call' || open.json.trim() !== '') this.#end(open, false);
  }

  /** Ends a tool call that the vendor broke off. Its arguments are invalid, even if they happen to parse. */
  cutOff(open: OpenPart): void {
    if (open.ended || open.part.type !== 'tool_call') return;
    open.part.invalidArguments = open.json;
    this.#seal(open);
  }

  /** Parses JSON text that the vendor sent in pieces, within the provider's limits. */
  tryParse(json: string): Json | undefined {
    const parsed = tryParseJson(json, this.#limits);
    return parsed === undefined || overflows(parsed) ? undefined : parsed;
  }

  /** Adds a part that arrives whole. */
  add(part: AssistantPart): void {
    this.end(this.start(part));
  }

  /** Vendors report running totals, so a count replaces the one before it. */
  reportUsage(reported: ReportedUsage): void {
    let usage: Usage | undefined;
    for (const name in reported) {
      const count = reported[name as keyof ReportedUsage];
      if (isCount(count) && count !== this.#usage[name as keyof Usage]) {
        (usage ??= { ...this.#usage })[name as keyof Usage] = count;
      }
    }
    if (!usage) return;
    const { inputTokens, outputTokens } = usage;
    if (inputTokens !== undefined && outputTokens !== undefined && !isCount(reported.totalTokens)) {
      usage.totalTokens = inputTokens + outputTokens;
    }
    this.#usage = usage;
    this.#emitter?.emit({ type: 'usage', usage: { ...usage } });
  }

  finish(reason: FinishReason, raw?: string): void {
    this.#finishReason = reason;
    this.#rawFinishReason = raw;
  }

  result(): ChatResult {
    const reason = this.#finishReason ?? 'unknown';
    const clean = reason === 'stop' || reason === 'tool';
    const content: AssistantPart[] = [];
    const toolCalls: ToolCall[] = [];
    let text = '';
    let thinking = '';
    // An unknown event may follow the part that was being written.
    const cutShort = clean ? undefined : this.#parts.findLast(({ part }) => part.type !== 'opaque');
    for (const open of this.#parts) {
      this.#end(open, open === cutShort);
      const { part } = open;
      content.push(part);
      if (part.type === 'text') text += part.text;
      else if (part.type === 'thinking') thinking += part.text;
      else if (part.type === 'tool_call') toolCalls.push(toolCallOf(part));
    }
    const result = {
      text,
      thinking,
      toolCalls,
      message: { role: 'assistant', content },
      finishReason: clean ? (toolCalls.length > 0 ? 'tool' : 'stop') : reason,
      rawFinishReason: this.#rawFinishReason,
      usage: this.#usage,
      providerRequestId: this.providerRequestId,
    };
    return Object.defineProperty(result, 'providerMetadata', { value: this.metadata }) as ChatResult;
  }

  #end(open: OpenPart, mayBeCut: boolean): void {
    if (open.ended) return;
    const { part, json } = open;
    if (part.type === 'tool_call') {
      const parsed = json.trim() === '' && !mayBeCut ? {} : this.tryParse(json);
      // A repeated key's later value would win, and take back what a stream has shown of the earlier.
      if (parsed === undefined || repeatsKey(json, parsed)) part.invalidArguments = json;
      else part.arguments = parsed;
    }
    this.#seal(open);
  }

  /** A message must be plain JSON, or it could not go back as history. */
  #seal(open: OpenPart): void {
    open.ended = true;
    const { part, index } = open;
    const { native } = part;
    if (native && overflows(native.data)) native.data = JSON.parse(JSON.stringify(native.data)) as JsonObject;
    this.#emitter?.emit({ type: 'part_end', index, part });
  }
}

function toolCallOf({ type: _type, native: _native, ...call }: ToolCallPart): ToolCall {
  return call;
}
