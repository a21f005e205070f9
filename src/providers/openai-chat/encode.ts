import type { TextPart } from '../../model/messages.js';
import type { ModelRequest, OutputFormat, RequestMedia } from '../../model/request.js';
import type { JsonObject } from '../../runtime/json.js';
import type { Inline } from '../http/codec.js';
import { requireMimeType, unsupported } from '../http/encoding.js';
import {
  AUDIO_TYPES,
  dataUrl,
  IMAGE_TYPES,
  markerFor,
  outputText,
  PDF_FILENAME,
} from '../openai/encoding.js';
import { assistantMessage, callId } from './encode-assistant.js';
import { PROTOCOL } from './protocol.js';
import type { Quirks } from './quirks.js';

interface Settings {
  readonly model: string;
  readonly quirks: Quirks;
  readonly providerOptions: JsonObject | undefined;
}

function contentBlock(part: TextPart | RequestMedia, inline: Inline): object {
  switch (part.type) {
    case 'text':
      return { type: 'text', text: part.text };
    case 'image':
      requireMimeType(PROTOCOL, part, IMAGE_TYPES);
      return { type: 'image_url', image_url: { url: dataUrl(part, inline) } };
    case 'pdf':
      return { type: 'file', file: { filename: PDF_FILENAME, file_data: dataUrl(part, inline) } };
    case 'audio': {
      requireMimeType(PROTOCOL, part, AUDIO_TYPES);
      const format = part.mimeType === 'audio/wav' ? 'wav' : 'mp3';
      return { type: 'input_audio', input_audio: { data: inline(part.base64), format } };
    }
    default:
      throw unsupported(PROTOCOL, part.type);
  }
}

function encodeMessages(
  { quirks, providerOptions }: Settings,
  request: ModelRequest,
  inline: Inline,
): object[] {
  const mark = markerFor(request, providerOptions);
  const messages: object[] = [];
  for (const { role, content } of request.messages) {
    if (role === 'assistant') {
      const message = assistantMessage(content, quirks);
      if (message) messages.push(message);
    } else if (role === 'tool') {
      for (const result of content) {
        messages.push({ role, tool_call_id: callId(result.callId, quirks), content: outputText(result) });
      }
    } else if (typeof content === 'string') messages.push({ role, content });
    else
      messages.push({ role, content: content.map((part) => mark(contentBlock(part, inline), part.cache)) });
  }
  return messages;
}

function responseFormat(format: OutputFormat, quirks: Quirks): object {
  if (format.type === 'json_object') return { type: format.type };
  if (!quirks.jsonSchema) throw unsupported(PROTOCOL, 'a JSON Schema for the output on this host');
  return { type: format.type, json_schema: { name: format.name, schema: format.schema, strict: true } };
}

/** The body of a request to `/chat/completions`. */
export function encodeChat(settings: Settings, request: ModelRequest, inline: Inline): object {
  const { model, quirks } = settings;
  const { stream, maxTokens, toolChoice, format } = request;
  return {
    model,
    messages: encodeMessages(settings, request, inline),
    temperature: request.temperature,
    top_p: request.topP,
    max_tokens: quirks.maxTokensField === 'max_tokens' ? maxTokens : undefined,
    max_completion_tokens: quirks.maxTokensField === 'max_completion_tokens' ? maxTokens : undefined,
    stop: request.stop,
    reasoning_effort: request.reasoningEffort,
    tools: request.tools?.map(({ name, description, schema, strict }) => ({
      type: 'function',
      function: { name, description, parameters: schema, strict },
    })),
    tool_choice:
      typeof toolChoice === 'object' ? { type: 'function', function: { name: toolChoice.name } } : toolChoice,
    parallel_tool_calls: request.parallelToolCalls,
    response_format: format && responseFormat(format, quirks),
    stream: stream || undefined,
    stream_options: stream && quirks.streamOptions ? { include_usage: true } : undefined,
  };
}
