import { randomUUID } from 'node:crypto';
import type { Protocol } from '../../model/messages.js';
import type { ModelRequest } from '../../model/request.js';
import { field, Invalid, isRecord, read } from '../../runtime/check.js';
import { AiError } from '../../runtime/errors.js';
import { setField, type JsonObject } from '../../runtime/json.js';
import { toDialect, type Dialect } from '../../schema/dialects.js';
import type { Codec } from './codec.js';

/** Servers written in Go ignore the case of a field's name, and Google's take it in snake case too. */
const folded = (name: string): string => name.replaceAll('_', '').toUpperCase();

function refuseField(extras: JsonObject, [step, ...deeper]: readonly string[]): void {
  for (const [name, value] of Object.entries(extras)) {
    if (folded(name) !== folded(step!)) continue;
    field(name, () => {
      // A field's parent is merged with ours only if it is an object of the very same name.
      if (deeper.length > 0 && name === step && isRecord(value)) return refuseField(value, deeper);
      throw new Invalid('would replace a field that Sluice sets. Use the option of its own');
    });
  }
}

/** Returns the host's `providerOptions` unless one of them would replace a field that is ours. */
export function unreserved(extras: JsonObject, { reservedFields }: Codec): JsonObject {
  for (const path of reservedFields) refuseField(extras, path.split('.'));
  return extras;
}

/** Objects are merged, and the vendor's own tools join ours. Anything else replaces what was there. */
function merged(body: Readonly<Record<string, unknown>>, extras: JsonObject): Record<string, unknown> {
  const result = { ...body };
  for (const [name, extra] of Object.entries(extras)) {
    const own = Object.hasOwn(body, name) ? body[name] : undefined;
    if (isRecord(own) && isRecord(extra)) setField(result, name, merged(own, extra));
    else if (name === 'tools' && Array.isArray(own) && Array.isArray(extra))
      result.tools = [...own, ...extra];
    else setField(result, name, extra);
  }
  return result;
}

const DIALECTS: Record<Protocol, Dialect> = {
  'openai-chat': 'openai',
  'openai-responses': 'openai',
  anthropic: 'anthropic',
  gemini: 'gemini',
};

/** Converted here and not at the root of the call, because a fallback's providers differ. */
function inDialect(request: ModelRequest, { protocol }: Codec): ModelRequest {
  const { format } = request;
  if (format?.type !== 'json_schema') return request;
  const schema = read(
    () => toDialect(format.schema, DIALECTS[protocol]),
    undefined,
    'output.schema',
    'unsupported',
  );
  return { ...request, format: { ...format, schema } };
}

function checkSize(bytes: number, maxRequestBytes: number): void {
  if (bytes <= maxRequestBytes) return;
  const message = `The request is ${bytes} bytes, over maxRequestBytes (${maxRequestBytes}). Send less, or raise the limit.`;
  throw new AiError('request_too_large', message);
}

/** An escaped backslash, or half a surrogate pair: `JSON.stringify` never escapes a whole one. */
const HALF_PAIR = /\\(?:\\|ud[89a-f][\da-f]{2})/g;

/**
 * Half a pair, as `slice` leaves of an emoji, becomes U+FFFD, as it would in UTF-8. A strict parser refuses the
 * whole body for one, and so every later turn of that history too.
 */
const wellFormed = (json: string): string =>
  json.includes('\\ud') ? json.replace(HALF_PAIR, (escape) => (escape === '\\\\' ? escape : '\ufffd')) : json;

/** The bytes of a request. `defaults` are the provider's own `providerOptions`. */
export function encodeBody(
  codec: Codec,
  request: ModelRequest,
  defaults: JsonObject | undefined,
  maxRequestBytes: number,
): Buffer {
  const media: string[] = [];
  // New for each request and never sent, so no text in a message can pass for it.
  let mark: string | undefined;
  const inline = (base64: string): string => `${(mark ??= randomUUID())}${media.push(base64) - 1}${mark}`;

  let body = codec.encode(inDialect(request, codec), inline) as Record<string, unknown>;
  if (defaults) body = merged(body, defaults);
  if (request.providerOptions) {
    const check = (extras: unknown): JsonObject => unreserved(extras as JsonObject, codec);
    body = merged(body, read(check, request.providerOptions, 'options.providerOptions', 'invalid_request'));
  }

  const text = wellFormed(JSON.stringify(body));
  if (mark === undefined) {
    const bytes = Buffer.from(text);
    checkSize(bytes.length, maxRequestBytes);
    return bytes;
  }

  // JSON text and media take turns.
  const pieces = text.split(mark).map((piece, at) => (at % 2 === 0 ? piece : media[Number(piece)]!));
  const encodingAt = (at: number): BufferEncoding => (at % 2 === 0 ? 'utf8' : 'latin1');
  const size = pieces.reduce((sum, piece, at) => sum + Buffer.byteLength(piece, encodingAt(at)), 0);
  checkSize(size, maxRequestBytes);
  const bytes = Buffer.allocUnsafe(size);
  pieces.reduce((offset, piece, at) => offset + bytes.write(piece, offset, encodingAt(at)), 0);
  return bytes;
}
