import { isUtf8 } from 'node:buffer';
import { IncomingMessage } from 'node:http';
import { integer, read, readOptions, shape } from '../runtime/check.js';
import { AiError, withThrown } from '../runtime/errors.js';
import { boundedJson, parseJson } from '../runtime/json.js';
import { chatRequest, type ChatRequest } from './chat-request.js';

/** The options of `readChatRequest`. */
export interface ReadChatOptions {
  /** The bound on the body, which holds the whole chat and its files in base64: 8 MiB unless set. */
  readonly maxBytes?: number | undefined;
}

const readChatOptions = shape({}, { maxBytes: integer(1, 2 ** 28) });

const refusal = (problem: string): AiError => new AiError('invalid_request', `The request ${problem}.`);

async function collect(body: AsyncIterable<Uint8Array | string>, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of body) {
      if ((bytes += Buffer.byteLength(chunk)) > maxBytes) break;
      chunks.push(Buffer.from(chunk));
    }
  } catch (thrown) {
    throw withThrown(new AiError('cancelled', 'The request broke off before its body had arrived.'), thrown);
  }
  if (bytes > maxBytes) throw new AiError('request_too_large', `The request is over maxBytes (${maxBytes}).`);
  return Buffer.concat(chunks);
}

async function textOf(request: Request | IncomingMessage, maxBytes: number): Promise<string> {
  const isNode = request instanceof IncomingMessage;
  // Another site's form can post any other type with the user's cookies, and so could approve in their name.
  const type = isNode ? request.headers['content-type'] : request.headers.get('content-type');
  if (!/^application\/json\s*(;|$)/i.test(type ?? '')) throw refusal('must have the type application/json');
  if (isNode ? request.readableEnded : request.bodyUsed)
    throw refusal('was read already. Pass its parsed body');
  // Destroying Node's request would take the socket with it, and the host could not answer 413.
  const body = isNode ? request.iterator({ destroyOnReturn: false }) : request.body;
  if (!body) throw refusal('has no body');
  const bytes = await collect(body, maxBytes);
  if (!isUtf8(bytes)) throw refusal('is not UTF-8');
  return bytes.toString();
}

/**
 * Reads what `useChat` posts, from a web `Request`, Node's `IncomingMessage` or a parsed body. Nothing that it
 * gives is a system message, a tool call or a tool's result. It authenticates nobody.
 */
export async function readChatRequest(request: unknown, options?: ReadChatOptions): Promise<ChatRequest> {
  const { maxBytes = 8 * 2 ** 20 } = readOptions(readChatOptions, options, 'readChatRequest');
  const isRaw = request instanceof IncomingMessage || request instanceof Request;
  const text = isRaw ? await textOf(request, maxBytes) : undefined;
  const check = (): ChatRequest =>
    chatRequest(text === undefined ? boundedJson(request, maxBytes) : parseJson(text));
  return read(check, undefined, 'request', 'invalid_request');
}
