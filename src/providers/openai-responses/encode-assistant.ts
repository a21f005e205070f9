import type { AssistantPart } from '../../model/messages.js';
import { isRecord } from '../../runtime/check.js';
import type { JsonObject } from '../../runtime/json.js';
import { acceptedCallId, nativeData } from '../http/encoding.js';
import { argumentsText } from '../openai/encoding.js';
import { blockFiller } from '../openai/reasoning-blocks.js';
import { PROTOCOL } from './protocol.js';

type Item = Readonly<Record<string, unknown>>;

export const callId = (id: string): string => acceptedCallId(id, /^.{1,64}$/);

function messageItem(text: string, data?: JsonObject): Item | undefined {
  if (text === '') return undefined;
  // OpenAI can do without `type` here, but llama.cpp cannot.
  if (!data?.id) return { type: 'message', role: 'assistant', content: text, phase: data?.phase };
  const { annotations = [], ...fields } = data;
  return {
    ...fields,
    type: 'message',
    role: 'assistant',
    content: [{ type: 'output_text', text, annotations }],
  };
}

function reasoningItem(text: string, data: JsonObject, stored: boolean): Item | undefined {
  const fill = blockFiller(text);
  const content = fill(data.content);
  // All that is left of such an item is its id, and the vendor refuses an id that it did not store.
  if (!stored && !data.encrypted_content && !content?.length) return undefined;
  return { ...data, type: 'reasoning', content, summary: fill(data.summary) ?? [] };
}

function itemOf(part: AssistantPart, stored: boolean): Item | undefined {
  const data = nativeData(PROTOCOL, part);
  switch (part.type) {
    case 'text':
    case 'speech':
      return messageItem(part.text, data);
    case 'tool_call': {
      const { id, name } = part;
      return { ...data, type: 'function_call', call_id: callId(id), name, arguments: argumentsText(part) };
    }
    case 'thinking':
      return data && reasoningItem(part.text, data, stored);
    case 'media':
      return data && { ...data, result: part.base64 };
    case 'opaque':
      // An unknown event or content block is no item, and so cannot be input.
      return isRecord(data?.item) ? data.item : undefined;
    default:
      return data;
  }
}

/** An earlier reply as the output items that it was made of. */
export function assistantItems(content: string | readonly AssistantPart[], stored: boolean): Item[] {
  const all =
    typeof content === 'string' ? [messageItem(content)] : content.map((part) => itemOf(part, stored));
  const items = all.filter((item) => item !== undefined);
  // OpenAI refuses reasoning that nothing follows, which is what a reply cut off while thinking leaves.
  while (items.at(-1)?.type === 'reasoning') items.pop();
  return items;
}
