import { DEFAULT_MAX_TOKENS, type ModelRequest, type RequestTool } from '../../model/request.js';
import type { Inline } from '../http/codec.js';
import { unsupported } from '../http/encoding.js';
import { cacheControl, encodeMessages } from './encode-messages.js';

/** The versions of the Messages API. */
export type ApiVersion = '2023-06-01' | '2026-10-21';

function checkOptions(apiVersion: ApiVersion, { temperature, topP, reasoningEffort }: ModelRequest): void {
  if (apiVersion !== '2023-06-01' && (temperature !== undefined || topP !== undefined)) {
    throw unsupported('anthropic', `temperature or topP under apiVersion ${apiVersion}`);
  }
  if (temperature !== undefined && temperature > 1) throw unsupported('anthropic', 'a temperature above 1');
  if (reasoningEffort === 'minimal') throw unsupported('anthropic', "the reasoningEffort 'minimal'");
}

const encodeTool = ({ name, description, schema, strict, cache }: RequestTool): object => ({
  name,
  description,
  input_schema: schema,
  strict,
  cache_control: cacheControl(cache),
});

function encodeToolChoice({ toolChoice, parallelToolCalls }: ModelRequest): object | undefined {
  if (toolChoice === 'none') return { type: 'none' };
  const serial = parallelToolCalls === false || undefined;
  if (!toolChoice && !serial) return undefined;
  const name = typeof toolChoice === 'object' ? toolChoice.name : undefined;
  const type = name ? 'tool' : toolChoice === 'required' ? 'any' : 'auto';
  return { type, name, disable_parallel_tool_use: serial };
}

function encodeOutputConfig({ reasoningEffort, format: wanted }: ModelRequest): object | undefined {
  const effort = reasoningEffort === 'none' ? undefined : reasoningEffort;
  // The protocol has no JSON mode without a schema.
  const format = wanted?.type === 'json_schema' ? { type: 'json_schema', schema: wanted.schema } : undefined;
  return effort || format ? { effort, format } : undefined;
}

/** The body of a request to `/messages`. */
export function encodeRequest(
  model: string,
  apiVersion: ApiVersion,
  request: ModelRequest,
  inline: Inline,
): object {
  checkOptions(apiVersion, request);
  const { system, messages } = encodeMessages(request.messages, inline);
  const { reasoningEffort } = request;
  return {
    model,
    max_tokens: request.maxTokens ?? DEFAULT_MAX_TOKENS,
    system,
    messages,
    temperature: request.temperature,
    top_p: request.topP,
    stop_sequences: request.stop,
    tools: request.tools?.map(encodeTool),
    tool_choice: encodeToolChoice(request),
    // An effort alone would leave thinking off on the models where that is the default.
    thinking: reasoningEffort && { type: reasoningEffort === 'none' ? 'disabled' : 'adaptive' },
    output_config: encodeOutputConfig(request),
    stream: request.stream || undefined,
  };
}
