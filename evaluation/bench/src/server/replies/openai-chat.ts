import { maxTokens } from '../../content.js';
import type { ToolCall } from '../../work/tools.js';
import {
  argumentDeltas,
  createdAt,
  dataEvent,
  indented,
  inputTokens,
  obfuscator,
  type Reply,
} from './reply.js';

export function openAIChatReply(
  model: string,
  deltas: readonly string[],
  calls?: readonly ToolCall[],
): Reply {
  const envelope = (object: string): object => ({
    id: 'chatcmpl-Cq4vT8nXb2LkR7mWz0PdYh5sJf3Ga',
    object,
    created: createdAt,
    model,
    service_tier: 'default',
    system_fingerprint: 'fp_4c2851f862',
  });
  // The long documents have more deltas than a reply under the request's cap could have tokens.
  const outputTokens = Math.min(deltas.length, maxTokens);
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
    completion_tokens_details: {
      reasoning_tokens: 0,
      audio_tokens: 0,
      accepted_prediction_tokens: 0,
      rejected_prediction_tokens: 0,
    },
  };
  const obfuscation = obfuscator();
  const event = (fields: object): string =>
    dataEvent(JSON.stringify({ ...envelope('chat.completion.chunk'), ...fields }));
  const chunk = (delta: object, text = '', reason: string | null = null): string =>
    event({
      choices: [{ index: 0, delta, logprobs: null, finish_reason: reason }],
      usage: null,
      obfuscation: obfuscation(text),
    });
  const toolCalls = calls?.map(({ id, name, input }) => ({
    id: `call_${id}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }));
  const message = {
    role: 'assistant',
    content: calls ? null : deltas.join(''),
    tool_calls: toolCalls,
    refusal: null,
    annotations: [],
  };
  const finishReason = calls ? 'tool_calls' : 'stop';
  const callChunks = ({ id, name, input }: ToolCall, index: number): string[] => [
    chunk({ tool_calls: [{ index, id: `call_${id}`, type: 'function', function: { name, arguments: '' } }] }),
    ...argumentDeltas(JSON.stringify(input)).map((json) =>
      chunk({ tool_calls: [{ index, function: { arguments: json } }] }, json),
    ),
  ];

  return {
    buffered: indented({
      ...envelope('chat.completion'),
      choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason }],
      usage,
    }),
    opening: [chunk({ role: 'assistant', content: calls ? null : '', refusal: null })],
    deltas: calls?.flatMap(callChunks) ?? deltas.map((content) => chunk({ content }, content)),
    closing: [
      chunk({}, '', finishReason),
      event({ choices: [], usage, obfuscation: '' }),
      dataEvent('[DONE]'),
    ],
  };
}
