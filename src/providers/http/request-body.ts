import type { Protocol } from '../../model/messages.js';
import type { ModelRequest } from '../../model/request.js';
import { field, Invalid, isRecord, read } from '../../runtime/check.js';
import { AiError } from '../../runtime/errors.js';
import { setField, type JsonObject } from '../../runtime/json.js';
import type { Dialect } from '../../schema/dialect-rules.js';
import { toDialect } from '../../schema/to-dialect.js';
import { thawed } from '../../schema/written.js';
import type { Codec } from './codec.js';
import { jsonSlices } from './json-slices.js';
import { Splicer } from './splicer.js';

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
const inDialect = (schema: JsonObject, { protocol }: Codec): JsonObject =>
  read(() => toDialect(schema, DIALECTS[protocol]), undefined, 'output.schema', 'unsupported');

/** The request with its schemas as the codec should write them. */
function withSchemas(request: ModelRequest, codec: Codec, splicer: Splicer, isMerged: boolean): ModelRequest {
  const tools = request.tools?.map((tool) => ({ ...tool, schema: splicer.schema(tool.schema) }));
  const withTools = tools ? { ...request, tools } : request;
  const { format } = request;
  if (format?.type !== 'json_schema') return withTools;
  const schema = inDialect(format.schema, codec);
  // `providerOptions` may add to the schema, which they could not do to a stand-in.
  return { ...withTools, format: { ...format, schema: isMerged ? thawed(schema) : splicer.schema(schema) } };
}

function checkSize(bytes: number, maxRequestBytes: number): void {
  if (bytes <= maxRequestBytes) return;
  const message = `The request is ${bytes} bytes, over maxRequestBytes (${maxRequestBytes}). Send less, or raise the limit.`;
  throw new AiError('request_too_large', message);
}

/** The bytes of a request. `defaults` are the provider's own `providerOptions`. */
export function encodeBody(
  codec: Codec,
  request: ModelRequest,
  defaults: JsonObject | undefined,
  maxRequestBytes: number,
): Buffer {
  const splicer = new Splicer();
  const isMerged = (defaults ?? request.providerOptions) !== undefined;
  let body = codec.encode(withSchemas(request, codec, splicer, isMerged), splicer.media) as Record<
    string,
    unknown
  >;
  if (defaults) body = merged(body, defaults);
  if (request.providerOptions) {
    const check = (extras: unknown): JsonObject => unreserved(extras as JsonObject, codec);
    body = merged(body, read(check, request.providerOptions, 'options.providerOptions', 'invalid_request'));
  }
  return splicer.join(jsonSlices(body), (bytes) => checkSize(bytes, maxRequestBytes));
}
