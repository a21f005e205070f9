import { createHash } from 'node:crypto';
import type { Native, Protocol, ToolCall } from '../../model/messages.js';
import type { RequestMedia, RequestToolResult } from '../../model/request.js';
import { isRecord } from '../../runtime/check.js';
import { AiError } from '../../runtime/errors.js';
import type { JsonObject } from '../../runtime/json.js';

/* What the codecs share in writing a request. */

/** The refusal of something that a protocol cannot say. `what` is a noun phrase with no caller's text in it. */
export const unsupported = (protocol: Protocol, what: string): AiError =>
  new AiError('unsupported', `The ${protocol} protocol does not take ${what}. Nothing was sent.`);

/** Refuses media unless its type is one of those that the protocol takes. */
export function requireMimeType(protocol: Protocol, media: RequestMedia, allowed: readonly string[]): void {
  if (allowed.includes(media.mimeType)) return;
  throw unsupported(protocol, `${media.mimeType}, only ${allowed.join(', ')}`);
}

/** A tool's result for a protocol that takes only text. */
export const resultText = ({ content }: RequestToolResult): string =>
  typeof content === 'string' ? content : JSON.stringify(content);

/** A call's arguments for a protocol that takes only an object. Its result tells the model what was wrong. */
export const argumentsObject = (call: ToolCall): JsonObject =>
  isRecord(call.arguments) ? call.arguments : {};

/** What the vendor needs back with a part, if this protocol made the part. */
export const nativeData = (protocol: Protocol, { native }: { native?: Native }): JsonObject | undefined =>
  native?.protocol === protocol ? native.data : undefined;

/**
 * A call's id, or a stand-in if it came from another vendor and this one would refuse it. The stand-in is
 * `length` hex digits of a hash, so a call and its result agree, and a cached prefix stays the same.
 */
export const acceptedCallId = (id: string, accepted: RegExp, length = 32): string =>
  accepted.test(id) ? id : createHash('sha256').update(id).digest('hex').slice(0, length);
