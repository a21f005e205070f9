import { INPUT_KINDS } from '../model/capabilities.js';
import type { Message, Part } from '../model/messages.js';
import { messageReader } from '../model/read-messages.js';
import type { RequestMessage } from '../model/request.js';

type RequestPart = Exclude<RequestMessage['content'], string>[number];

function toPart(part: RequestPart): Part {
  if (part.type === 'tool_result') {
    const { name: _name, ...result } = part;
    return result;
  }
  if (part.type === 'media' || part.type === 'speech' || !('base64' in part)) return part;
  const { type, mimeType, base64, cache } = part;
  return { type, mimeType, data: { base64 }, ...(cache !== undefined && { cache }) };
}

/** Checked messages in the form that callers pass, as plain JSON. */
export const toHistory = (messages: readonly RequestMessage[]): Message[] =>
  messages.map(({ role, content }) => ({
    role,
    content: typeof content === 'string' ? content : content.map(toPart),
  }));

/** Reads messages that are not yet, or no longer, held to one provider's kinds and limits. */
export const readAnyMessages = messageReader(
  { inputs: INPUT_KINDS },
  { maxMessages: Infinity, maxParts: Infinity, maxMediaBytes: Infinity },
);
