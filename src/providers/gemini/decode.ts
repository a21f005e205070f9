import type { Native } from '../../model/messages.js';
import { isCount, type OpenPart, type ReplyBuilder } from '../../model/reply-builder.js';
import type { FinishReason } from '../../model/reply.js';
import { setField, type Json, type JsonObject } from '../../runtime/json.js';
import type { Decoder } from '../http/codec.js';
import { itemsOf, malformed, objectOf, textOf } from '../http/fields.js';
import { VendorFailure } from '../http/vendor-failure.js';

const BLOCKED =
  /^(SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII|ESCALATION|MODEL_ARMOR|PUP_\w+|IMAGE_\w+)$/;
const FAILED =
  /^(MALFORMED_\w+|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|MISSING_THOUGHT_SIGNATURE|NO_IMAGE|OTHER)$/;

function finishReasonOf(raw: string): FinishReason {
  if (raw === 'STOP') return 'stop';
  if (raw === 'MAX_TOKENS' || raw === 'CONTINUATION') return 'length';
  return BLOCKED.test(raw) ? 'blocked' : 'unknown';
}

const native = (data: JsonObject): Native => ({ protocol: 'gemini', data });

/** Gemini omits a counter that is 0, so either of the two is enough for a sum. */
function sum(a: Json | undefined, b: Json | undefined): Json | undefined {
  if (!isCount(a)) return b;
  return isCount(b) ? a + b : a;
}

/** Overwrites `kept` with each field that has a value, bar one. */
function keepFields(kept: JsonObject, fields: Readonly<JsonObject>, except?: string): void {
  for (const name in fields)
    if (name !== except && fields[name] !== null) setField(kept, name, fields[name]!);
}

function providerToolName(part: Readonly<JsonObject>): string | undefined {
  if (part.executableCode || part.codeExecutionResult) return 'code_execution';
  const step = part.toolCall ?? part.toolResponse;
  return step ? textOf(objectOf(step).toolType).toLowerCase() : undefined;
}

/** Each event of a stream is a partial reply, so a buffered reply is read as a stream of one. */
export class GeminiDecoder implements Decoder {
  readonly #reply: ReplyBuilder;
  /** The latest of each field, without the content. Grounding and safety ratings come this way. */
  readonly #envelope: JsonObject = {};
  readonly #candidate: JsonObject = {};
  readonly #usage: JsonObject = {};
  /** The text or thinking that the next piece of its kind continues. */
  #running: OpenPart | undefined;

  constructor(reply: ReplyBuilder) {
    this.#reply = reply;
  }

  whole(body: JsonObject): void {
    this.frame(body);
    if (!this.#reply.finished && itemsOf(body.candidates).length === 0) throw malformed('has no candidates');
    this.#reply.metadata = body;
  }

  frame(event: JsonObject): void {
    const { candidates, usageMetadata, promptFeedback, responseId } = event;
    if (!candidates && !usageMetadata && !promptFeedback && !responseId) {
      this.#endRunning();
      return this.#reply.add({ type: 'opaque', native: native({ event }) });
    }
    keepFields(this.#envelope, event, 'candidates');
    this.#reply.providerRequestId ??= textOf(responseId) || undefined;

    const all = itemsOf(candidates);
    const candidate = objectOf(all[0]);
    if (all.length > 1 || candidate.index) throw malformed('has more than one candidate');
    keepFields(this.#candidate, candidate, 'content');
    for (const part of itemsOf(objectOf(candidate.content).parts)) this.#part(objectOf(part));
    if (usageMetadata) this.#count(objectOf(usageMetadata));

    const blockReason = textOf(objectOf(promptFeedback).blockReason);
    if (blockReason) this.#reply.finish('blocked', blockReason);
    else if (candidate.finishReason) this.#finish(textOf(candidate.finishReason), candidate.finishMessage);
  }

  end(): void {
    this.#reply.metadata ??= { ...this.#envelope, candidates: [this.#candidate] };
  }

  #part(part: Readonly<JsonObject>): void {
    if (part.functionCall) return this.#call(objectOf(part.functionCall), textOf(part.thoughtSignature));
    if (part.text != null) {
      return this.#text(
        part.thought === true ? 'thinking' : 'text',
        textOf(part.text),
        textOf(part.thoughtSignature),
      );
    }
    if (Object.keys(part).length === 0) return;
    this.#endRunning();
    const { inlineData, ...extras } = part;
    const name = providerToolName(part);
    if (inlineData) {
      const { mimeType, data } = objectOf(inlineData);
      this.#reply.add({
        type: 'media',
        mimeType: textOf(mimeType),
        base64: textOf(data),
        native: native(extras),
      });
    } else if (name === undefined) this.#reply.add({ type: 'opaque', native: native(part) });
    else this.#reply.add({ type: 'provider_tool', name, native: native(part) });
  }

  /** A stream signs any one piece of a text, often an empty last one, where a buffered reply signs the whole. */
  #text(type: 'text' | 'thinking', text: string, thoughtSignature: string): void {
    if (!text && !thoughtSignature) return;
    if (thoughtSignature && this.#running?.part.native?.data.thoughtSignature) this.#endRunning();
    const { part } = (this.#running = this.#reply.write(type, text));
    if (thoughtSignature) part.native = native({ thoughtSignature });
    else if (type === 'thinking') part.native ??= native({});
  }

  #call(call: Readonly<JsonObject>, thoughtSignature: string): void {
    const id = textOf(call.id);
    const name = textOf(call.name);
    if (!name) throw malformed('has a tool call with no name');
    if (call.willContinue || call.partialArgs) throw malformed('has a tool call in pieces');
    this.#endRunning();
    const open = this.#reply.startToolCall(id, name);
    // Set even if empty, since it tells Gemini's own unsigned calls from another vendor's.
    open.part.native = native({ ...(id && { id }), ...(thoughtSignature && { thoughtSignature }) });
    this.#reply.append(open, typeof call.args === 'string' ? call.args : JSON.stringify(call.args ?? {}));
    this.#reply.end(open);
  }

  #endRunning(): void {
    if (this.#running) this.#reply.end(this.#running);
    this.#running = undefined;
  }

  #finish(reason: string, message: Json | undefined): void {
    if (FAILED.test(reason)) throw new VendorFailure({ code: reason, message: message ?? reason });
    if (reason !== 'FINISH_REASON_UNSPECIFIED') this.#reply.finish(finishReasonOf(reason), reason);
  }

  #count(reported: Readonly<JsonObject>): void {
    const usage = this.#usage;
    keepFields(usage, reported);
    this.#reply.reportUsage({
      inputTokens: sum(usage.promptTokenCount, usage.toolUsePromptTokenCount),
      outputTokens: sum(usage.candidatesTokenCount, usage.thoughtsTokenCount),
      cacheReadTokens: usage.cachedContentTokenCount,
      thinkingTokens: usage.thoughtsTokenCount,
    });
  }
}
