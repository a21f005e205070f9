import type { AssistantPart, TextPart, ToolCallPart } from '../../model/messages.js';
import type { RequestMedia, RequestMessage, RequestToolResult } from '../../model/request.js';
import type { Json } from '../../runtime/json.js';
import type { Inline } from '../http/codec.js';
import { argumentsObject, nativeData, unsupported } from '../http/encoding.js';

/** Google's stand-in for the signature of a call that it did not make. */
const STAND_IN_SIGNATURE = 'skip_thought_signature_validator';

/** These refuse even the unsigned calls of an older Gemini model. */
const DEMANDS_SIGNATURES = /^gemini-(?:[3-9]|\d\d)/;

/** Only an id that Gemini gave goes back to it. Without one, it pairs calls and results by their order. */
const vendorId = (call: ToolCallPart): Json | undefined => nativeData('gemini', call)?.id;

function inputPart(part: TextPart | RequestMedia, inline: Inline): object | undefined {
  if (part.type === 'text') return part.text ? { text: part.text } : undefined;
  return { inlineData: { mimeType: part.mimeType, data: inline(part.base64) } };
}

function modelPart(part: AssistantPart, standIn: boolean): object | undefined {
  const data = nativeData('gemini', part);
  switch (part.type) {
    case 'text':
    case 'speech':
      return part.text || data ? { ...data, text: part.text } : undefined;
    case 'thinking':
      return data && { ...data, text: part.text, thought: true };
    case 'tool_call':
      return {
        functionCall: { id: vendorId(part), name: part.name, args: argumentsObject(part) },
        thoughtSignature: data?.thoughtSignature ?? (standIn ? STAND_IN_SIGNATURE : undefined),
      };
    case 'media':
      // Not through `inline`, which writes its text unescaped: a stored reply's base64 has not been checked.
      return data && { ...data, inlineData: { mimeType: part.mimeType, data: part.base64 } };
    default:
      // A part was kept whole. An unknown event is not the model's to see.
      return data?.event === undefined ? data : undefined;
  }
}

function encodeParts(
  model: string,
  message: Exclude<RequestMessage, { role: 'tool' }>,
  inline: Inline,
): object[] {
  if (typeof message.content === 'string') return message.content ? [{ text: message.content }] : [];
  let parts;
  if (message.role === 'assistant') {
    // Of parallel calls, only the first is signed.
    const first = message.content.find((part) => part.type === 'tool_call');
    const standIn = first !== undefined && (!nativeData('gemini', first) || DEMANDS_SIGNATURES.test(model));
    parts = message.content.map((part) => modelPart(part, standIn && part === first));
  } else parts = message.content.map((part) => inputPart(part, inline));
  return parts.filter((part) => part !== undefined);
}

/** The results of the calls in `history[asked]`, in the order of the calls. */
function responseParts(history: readonly RequestMessage[], asked: number): object[] {
  const results = new Map<string, RequestToolResult>();
  for (let at = asked + 1; ; at++) {
    const next = history[at];
    if (next?.role !== 'tool') break;
    for (const result of next.content) results.set(result.callId, result);
  }
  const calls = (history[asked]!.content as readonly AssistantPart[]).filter(
    (part) => part.type === 'tool_call',
  );
  return calls.map((call) => {
    const { content, isError } = results.get(call.id)!;
    const response = isError ? { error: content } : { output: content };
    return { functionResponse: { id: vendorId(call), name: call.name, response } };
  });
}

/** A history as the parts of `systemInstruction`, and `contents`. */
export function encodeContents(
  model: string,
  history: readonly RequestMessage[],
  inline: Inline,
): { system: object[]; contents: object[] } {
  const system: object[] = [];
  const contents: object[] = [];
  for (const [at, message] of history.entries()) {
    if (message.role === 'tool') {
      if (history[at - 1]!.role !== 'tool')
        contents.push({ role: 'user', parts: responseParts(history, at - 1) });
      continue;
    }
    const parts = encodeParts(model, message, inline);
    if (parts.length === 0) continue;
    if (message.role !== 'system') contents.push({ role: message.role === 'user' ? 'user' : 'model', parts });
    else if (contents.length === 0) for (const part of parts) system.push(part);
    else throw unsupported('gemini', 'a system message after the conversation has begun');
  }
  if (contents.length === 0) throw unsupported('gemini', 'a conversation that is empty or all system text');
  return { system, contents };
}
