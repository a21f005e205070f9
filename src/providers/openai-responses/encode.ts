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
  vendorField,
} from '../openai/encoding.js';
import { assistantItems, callId } from './encode-assistant.js';
import { PROTOCOL } from './protocol.js';

interface Settings {
  readonly model: string;
  readonly providerOptions?: JsonObject;
}

function contentBlock(part: TextPart | RequestMedia, inline: Inline): object {
  switch (part.type) {
    case 'text':
      return { type: 'input_text', text: part.text };
    case 'image':
      requireMimeType(PROTOCOL, part, IMAGE_TYPES);
      return { type: 'input_image', image_url: dataUrl(part, inline), detail: 'auto' };
    case 'pdf':
      return { type: 'input_file', filename: PDF_FILENAME, file_data: dataUrl(part, inline) };
    case 'audio':
      requireMimeType(PROTOCOL, part, AUDIO_TYPES);
      return { type: 'input_audio', audio_url: dataUrl(part, inline) };
    default:
      throw unsupported(PROTOCOL, part.type);
  }
}

function encodeInput({ providerOptions }: Settings, request: ModelRequest, inline: Inline): object[] {
  const mark = markerFor(request, providerOptions);
  const stored = vendorField('store', request, providerOptions) === true;
  const input: object[] = [];
  for (const { role, content } of request.messages) {
    if (role === 'assistant') {
      for (const item of assistantItems(content, stored)) input.push(item);
    } else if (role === 'tool') {
      for (const result of content) {
        input.push({
          type: 'function_call_output',
          call_id: callId(result.callId),
          output: outputText(result),
        });
      }
    } else if (typeof content === 'string') input.push({ role, content });
    else input.push({ role, content: content.map((part) => mark(contentBlock(part, inline), part.cache)) });
  }
  return input;
}

const textFormat = (format: OutputFormat): object =>
  format.type === 'json_object'
    ? { type: format.type }
    : { type: format.type, name: format.name, schema: format.schema, strict: true };

/** The body of a request to `/responses`. */
export function encodeResponses(settings: Settings, request: ModelRequest, inline: Inline): object {
  const { stream, reasoningEffort, toolChoice, format } = request;
  if (request.stop) throw unsupported(PROTOCOL, 'stop sequences');
  return {
    model: settings.model,
    input: encodeInput(settings, request, inline),
    store: false,
    temperature: request.temperature,
    top_p: request.topP,
    max_output_tokens: request.maxTokens,
    reasoning: reasoningEffort && { effort: reasoningEffort },
    // Left out, `strict` would be tried, and would make every optional argument required.
    tools: request.tools?.map(({ name, description, schema, strict = false }) => ({
      type: 'function',
      name,
      description,
      parameters: schema,
      strict,
    })),
    tool_choice: typeof toolChoice === 'object' ? { type: 'function', name: toolChoice.name } : toolChoice,
    parallel_tool_calls: request.parallelToolCalls,
    text: format && { format: textFormat(format) },
    stream: stream || undefined,
  };
}
