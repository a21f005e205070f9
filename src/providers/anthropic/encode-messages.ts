import type { AssistantPart, CacheMark, TextPart } from '../../model/messages.js';
import type { RequestMedia, RequestMessage, RequestToolResult } from '../../model/request.js';
import type { Inline } from '../http/codec.js';
import {
  acceptedCallId,
  argumentsObject,
  nativeData,
  requireMimeType,
  resultText,
  unsupported,
} from '../http/encoding.js';

type Content = string | object[];

const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];
const CALL_ID = /^[\w-]+$/;

/** Anthropic refuses a text that is empty or all white space. */
const isBlank = (text: string): boolean => !/\S/.test(text);

export function cacheControl(mark: CacheMark | undefined): object | undefined {
  if (!mark) return undefined;
  if (mark === true) return { type: 'ephemeral' };
  if (mark.ttl !== '5m' && mark.ttl !== '1h')
    throw unsupported('anthropic', "a cache ttl other than '5m' or '1h'");
  return { type: 'ephemeral', ttl: mark.ttl };
}

/** Anthropic wants each id once in a whole history, while some servers number the calls of every turn from 0. */
class CallIds {
  readonly #uses = new Map<string, number>();

  ofCall(id: string): string {
    this.#uses.set(id, (this.#uses.get(id) ?? 0) + 1);
    return this.ofResult(id);
  }

  ofResult(id: string): string {
    const uses = this.#uses.get(id);
    return acceptedCallId(uses === 1 ? id : `${id} ${uses}`, CALL_ID);
  }
}

const textBlock = ({ text, cache }: Pick<TextPart, 'text' | 'cache'>, extras?: object): object | undefined =>
  isBlank(text) ? undefined : { ...extras, type: 'text', text, cache_control: cacheControl(cache) };

function inputBlock(part: TextPart | RequestMedia, inline: Inline): object | undefined {
  if (part.type === 'text') return textBlock(part);
  if (part.type !== 'pdf') requireMimeType('anthropic', part, IMAGE_TYPES);
  return {
    type: part.type === 'pdf' ? 'document' : 'image',
    source: { type: 'base64', media_type: part.mimeType, data: inline(part.base64) },
    cache_control: cacheControl(part.cache),
  };
}

function assistantBlock(part: AssistantPart, ids: CallIds): object | undefined {
  const data = nativeData('anthropic', part);
  switch (part.type) {
    case 'text':
    case 'speech':
      return textBlock(part, data);
    case 'tool_call':
      return {
        ...data,
        type: 'tool_use',
        id: ids.ofCall(part.id),
        name: part.name,
        input: argumentsObject(part),
      };
    case 'thinking':
      return data?.type === 'redacted_thinking'
        ? data
        : data && { ...data, type: 'thinking', thinking: part.text };
    case 'compaction':
      return data && { ...data, type: 'compaction', content: part.text || null };
    default:
      // A block was kept whole. An unknown event has no `type` at this level, and is not the model's to see.
      return data?.type === undefined ? undefined : data;
  }
}

const resultBlock = (result: RequestToolResult, ids: CallIds): object => ({
  type: 'tool_result',
  tool_use_id: ids.ofResult(result.callId),
  // An error with no content is refused.
  content: resultText(result) || (result.isError ? 'The tool failed.' : ''),
  is_error: result.isError || undefined,
  cache_control: cacheControl(result.cache),
});

function encodeContent(message: RequestMessage, ids: CallIds, inline: Inline): Content {
  if (typeof message.content === 'string') return isBlank(message.content) ? '' : message.content;
  if (message.role === 'tool') return message.content.map((result) => resultBlock(result, ids));
  const blocks =
    message.role === 'assistant'
      ? message.content.map((part) => assistantBlock(part, ids))
      : message.content.map((part) => inputBlock(part, inline));
  return blocks.filter((block) => block !== undefined);
}

const asBlocks = (content: Content): object[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

/** A history as the fields `system` and `messages`. */
export function encodeMessages(
  history: readonly RequestMessage[],
  inline: Inline,
): { system: Content | undefined; messages: object[] } {
  const ids = new CallIds();
  const leading: Content[] = [];
  const messages: { role: string; content: Content }[] = [];
  let results: object[] | undefined;

  for (const message of history) {
    const { role } = message;
    const content = encodeContent(message, ids, inline);
    if (role === 'tool') {
      if (!results) messages.push({ role: 'user', content: (results = []) });
      for (const block of asBlocks(content)) results.push(block);
    } else if (content.length > 0) {
      results = undefined;
      if (role === 'system' && messages.length === 0) leading.push(content);
      else messages.push({ role, content });
    }
  }
  if (messages.length === 0)
    throw unsupported('anthropic', 'a conversation that is empty or all system text');
  return { system: leading.length > 1 ? leading.flatMap(asBlocks) : leading[0], messages };
}
