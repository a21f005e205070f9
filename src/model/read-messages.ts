import {
  anything,
  boolean,
  field,
  Invalid,
  list,
  nonEmpty,
  oneOf,
  read,
  record,
  shape,
  string,
  tagged,
  type Check,
} from '../runtime/check.js';
import { copyJson, json, JSON_LIMITS, MAX_JSON_DEPTH, type Json, type JsonObject } from '../runtime/json.js';
import { supports, type Capabilities, type InputKind } from './capabilities.js';
import { cacheMark, filePart, jsonPart, mediaPart } from './content.js';
import type { RequestMessage } from './request.js';
import { pairToolResults } from './tool-results.js';

/** Bounds on what a caller sends. */
export interface InputLimits {
  readonly maxMessages: number;
  readonly maxParts: number;
  readonly maxMediaBytes: number;
}

export const INPUT_LIMITS: InputLimits = {
  maxMessages: 10_000,
  maxParts: 10_000,
  maxMediaBytes: 20 * 2 ** 20,
};

/** What any provider could have accepted in a reply, with room for the fields that a codec wraps it in. */
const REPLY_LIMITS = { ...JSON_LIMITS, maxJsonDepth: MAX_JSON_DEPTH + 8 };
const replyJson: Check<Json> = (value) => copyJson(value, REPLY_LIMITS);

const type = string;
const id = nonEmpty;
const native = shape({
  protocol: oneOf('openai-chat', 'openai-responses', 'anthropic', 'gemini'),
  data: (value: unknown) => replyJson(record(value)) as JsonObject,
});
const textPart = shape({ type, text: string }, { cache: cacheMark, native });

const assistantPart = tagged({
  text: textPart,
  thinking: shape({ type, text: string }, { native }),
  tool_call: shape({ type, id, name: id }, { arguments: replyJson, invalidArguments: string, native }),
  provider_tool: shape({ type, name: string }, { native }),
  media: shape({ type, mimeType: string, base64: string }, { native }),
  speech: shape({ type, text: string, base64: string }, { native }),
  compaction: shape({ type, text: string }, { native }),
  opaque: shape({ type, native }),
});

export const assistantParts = list(assistantPart);

const toolPart = tagged({
  tool_result: shape({ type, callId: id, content: json }, { isError: boolean, cache: cacheMark }),
});

const envelope = shape({ role: oneOf('system', 'user', 'assistant', 'tool'), content: anything });

const tooMany = (what: string, option: string, limit: number): Invalid =>
  new Invalid(`has more ${what} than ${option} (${limit})`, 'request_too_large');

/** Makes the function that checks and copies a caller's messages for one provider. */
export function messageReader(
  declared: Capabilities,
  limits: InputLimits,
): (messages: unknown) => RequestMessage[] {
  const ifSupported = <T>(kind: InputKind, check: Check<T>): Check<T> =>
    supports(declared, kind)
      ? check
      : () => {
          throw new Invalid(`is of the kind '${kind}', which this provider does not take`, 'unsupported');
        };
  const media = (kind: 'image' | 'pdf' | 'audio' | 'video'): Check<unknown> =>
    ifSupported(kind, mediaPart(kind, limits.maxMediaBytes));
  const textual = {
    text: ifSupported('text', textPart),
    file: ifSupported('file', filePart),
    json: ifSupported('json', jsonPart),
  };
  const plainText = ifSupported('text', string);
  const partsByRole = {
    system: list(tagged(textual), 1),
    user: list(
      tagged({
        ...textual,
        image: media('image'),
        pdf: media('pdf'),
        audio: media('audio'),
        video: media('video'),
      }),
      1,
    ),
    assistant: assistantParts,
    tool: list(toolPart, 1),
  };

  const conversation: Check<RequestMessage[]> = (value) => {
    if (typeof value === 'string') return [{ role: 'user', content: plainText(value) }];
    if (!Array.isArray(value)) throw new Invalid('must be a string or an array of messages');
    if (value.length > limits.maxMessages) throw tooMany('messages', 'maxMessages', limits.maxMessages);

    let parts = 0;
    const readContent = (role: RequestMessage['role'], content: unknown): unknown => {
      if (Array.isArray(content)) {
        if ((parts += content.length) > limits.maxParts) throw tooMany('parts', 'maxParts', limits.maxParts);
        return partsByRole[role](content);
      }
      if (role === 'tool') throw new Invalid("must be an array of parts of the type 'tool_result'");
      if (typeof content !== 'string') throw new Invalid('must be a string or an array of parts');
      return plainText(content);
    };
    const messages = list((each) => {
      const message = envelope(each);
      message.content = field('content', () => readContent(message.role, message.content));
      return message as RequestMessage;
    }, 1)(value);
    if (parts > 0) pairToolResults(messages);
    return messages;
  };

  return (messages) => read(conversation, messages, 'messages', 'invalid_request');
}
