import type { AssistantPart, ThinkingPart, ToolCallPart } from '../../model/messages.js';
import type { Json } from '../../runtime/json.js';
import { acceptedCallId, nativeData } from '../http/encoding.js';
import { argumentsText } from '../openai/encoding.js';
import { blockFiller } from '../openai/reasoning-blocks.js';
import { PROTOCOL } from './protocol.js';
import type { Quirks } from './quirks.js';

interface WireMessage {
  role: 'assistant';
  content: string | object[] | null;
  tool_calls?: object[];
  reasoning?: string;
  reasoning_content?: string;
  reasoning_details?: Json[];
  extra_content?: Json;
}

export function callId(id: string, { callIdFormat }: Quirks): string {
  if (callIdFormat === 'any') return id;
  return callIdFormat === 'openai'
    ? acceptedCallId(id, /^.{1,40}$/)
    : acceptedCallId(id, /^[A-Za-z\d]{9}$/, 9);
}

/** Gemini's compatible endpoint signs a call or a message in `extra_content`, which stricter hosts refuse. */
const signatureOf = (part: AssistantPart, quirks: Quirks): Json | undefined =>
  quirks.reasoningEcho === 'as_received' ? nativeData(PROTOCOL, part)?.extra_content : undefined;

const toolCall = (call: ToolCallPart, quirks: Quirks): object => ({
  id: callId(call.id, quirks),
  type: 'function',
  function: { name: call.name, arguments: argumentsText(call) },
  extra_content: signatureOf(call, quirks),
});

/** Puts reasoning in its field of the message, or returns it as a block if it belongs in the content. */
function echoThinking(
  message: WireMessage,
  part: ThinkingPart,
  { reasoningEcho }: Quirks,
): object | undefined {
  const { text } = part;
  const data = nativeData(PROTOCOL, part);
  if (!data) return undefined;
  const field = reasoningEcho === 'as_received' ? data.field : reasoningEcho;
  if (field === 'reasoning_details') {
    for (const block of blockFiller(text)(data.details) ?? []) (message.reasoning_details ??= []).push(block);
  } else if (field === 'reasoning' || field === 'reasoning_content') {
    message[field] = (message[field] ?? '') + text;
  } else if (field === 'content' && data.field === 'content') {
    return { type: 'thinking', thinking: [{ type: 'text', text }] };
  }
  return undefined;
}

/** An earlier reply, or nothing if it has neither text nor a call, since vendors refuse such a message. */
export function assistantMessage(
  content: string | readonly AssistantPart[],
  quirks: Quirks,
): object | undefined {
  const message: WireMessage = { role: 'assistant', content: null };
  // DeepSeek wants the field on every turn, even one without reasoning.
  if (quirks.reasoningEcho === 'reasoning_content') message.reasoning_content = '';
  let text = '';
  let blocks: object[] | undefined;
  if (typeof content === 'string') text = content;
  else {
    for (const part of content) {
      if (part.type === 'text' || part.type === 'speech') text += part.text;
      else if (part.type === 'tool_call') (message.tool_calls ??= []).push(toolCall(part, quirks));
      else if (part.type === 'thinking') {
        const block = echoThinking(message, part, quirks);
        if (block) (blocks ??= []).push(block);
      } else if (part.type === 'opaque') {
        const signature = signatureOf(part, quirks);
        if (signature) message.extra_content = signature;
      }
    }
  }
  if (text === '' && !message.tool_calls) return undefined;
  if (blocks && text) blocks.push({ type: 'text', text });
  message.content = blocks ?? (text || null);
  return message;
}
