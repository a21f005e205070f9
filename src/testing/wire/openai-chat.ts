import { openAIError, openAIHeaders } from './openai-error.js';
import { argumentPieces, COMMENT_PING, CREATED_AT_SECONDS, dataFrame } from './wire.js';
import type { Answer, ToolCall, Wire, WireEvent } from './wire.js';

const FINISH_REASONS = { stop: 'stop', length: 'length', blocked: 'content_filter', tool: 'tool_calls' };

/** Chat Completions. Thinking goes in `reasoning_content`, as compatible servers send it. */
export const openAIChat: Wire = {
  headers: openAIHeaders,
  errorBody: (failure) => ({ error: openAIError(failure) }),
  frame: dataFrame,
  terminator: 'data: [DONE]\n\n',
  ping: COMMENT_PING,

  body(answer) {
    const { text, thinking, toolCalls, finishReason } = answer;
    const message = {
      role: 'assistant',
      content: text.length > 0 ? text.join('') : null,
      refusal: null,
      ...(thinking.length > 0 && { reasoning_content: thinking.join('') }),
      ...(toolCalls.length > 0 && { tool_calls: toolCalls.map((call) => toolCall(call, call.json)) }),
    };
    return {
      ...envelope(answer, 'chat.completion'),
      choices: [{ index: 0, message, logprobs: null, finish_reason: FINISH_REASONS[finishReason] }],
      usage: usage(answer),
    };
  },

  stream(answer) {
    const head = envelope(answer, 'chat.completion.chunk');
    const chunk = (delta: object, finishReason: string | null = null): WireEvent => ({
      ...head,
      choices: [{ index: 0, delta, logprobs: null, finish_reason: finishReason }],
    });
    return {
      opening: [chunk({ role: 'assistant', content: '', refusal: null })],
      deltas: [
        ...answer.thinking.map((piece) => [chunk({ reasoning_content: piece })]),
        ...answer.text.map((piece) => [chunk({ content: piece })]),
        ...answer.toolCalls.map((call, index) => [
          chunk({ tool_calls: [{ index, ...toolCall(call, '') }] }),
          ...argumentPieces(call).map((piece) =>
            chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
          ),
        ]),
      ],
      closing: [
        chunk({}, FINISH_REASONS[answer.finishReason]),
        ...(answer.usage ? [{ ...head, choices: [], usage: usage(answer) }] : []),
      ],
    };
  },
};

function envelope({ requestId, model }: Answer, object: string): object {
  return { id: `chatcmpl-${requestId}`, object, created: CREATED_AT_SECONDS, model };
}

function toolCall({ id, name }: ToolCall, json: string): object {
  return { id, type: 'function', function: { name, arguments: json } };
}

function usage({ usage }: Answer): object | undefined {
  if (!usage) return undefined;
  const { inputTokens, outputTokens, cacheReadTokens, thinkingTokens } = usage;
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    ...(cacheReadTokens !== undefined && { prompt_tokens_details: { cached_tokens: cacheReadTokens } }),
    ...(thinkingTokens !== undefined && { completion_tokens_details: { reasoning_tokens: thinkingTokens } }),
  };
}
