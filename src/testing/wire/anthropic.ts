import {
  argumentPieces,
  argumentValue,
  namedFrame,
  retryHeaders,
  signature,
  streamOfBlocks,
} from './wire.js';
import type { Answer, Block, ToolCall, Wire, WireEvent } from './wire.js';

/** A content block: its final form, its form when announced, and the deltas between the two. */
interface Content {
  whole: object;
  empty: object;
  deltas: object[][];
  lastDelta?: object;
}

const STOP_REASONS = { stop: 'end_turn', length: 'max_tokens', blocked: 'refusal', tool: 'tool_use' };

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** Anthropic Messages. */
export const anthropic: Wire = {
  headers: (answer, failure) => ({ 'request-id': answer.requestId, ...retryHeaders(failure) }),
  frame: namedFrame,
  ping: 'event: ping\ndata: {"type":"ping"}\n\n',

  body: (answer) => ({
    ...envelope(answer),
    content: contents(answer).map((content) => content.whole),
    stop_reason: STOP_REASONS[answer.finishReason],
    usage: answer.usage && { ...inputUsage(answer), ...outputUsage(answer) },
  }),

  stream(answer) {
    const usage = answer.usage && {
      ...inputUsage(answer),
      output_tokens: Math.min(1, answer.usage.outputTokens),
    };
    const delta = { stop_reason: STOP_REASONS[answer.finishReason], stop_sequence: null };
    return streamOfBlocks(
      [{ type: 'message_start', message: { ...envelope(answer), usage } }],
      contents(answer).map(block),
      [{ type: 'message_delta', delta, usage: outputUsage(answer) }, { type: 'message_stop' }],
    );
  },

  errorBody: ({ status, code, message, noCredit }, { requestId }) => ({
    type: 'error',
    error: {
      type: code ?? ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error'),
      message,
      ...(noCredit && { details: { error_code: 'enforced_spend_limit_reached' } }),
    },
    request_id: requestId,
  }),
};

function envelope({ requestId, model }: Answer): object {
  const blank = { content: [], stop_reason: null, stop_sequence: null };
  return { id: `msg_${requestId}`, type: 'message', role: 'assistant', model, ...blank };
}

function contents(answer: Answer): Content[] {
  const thinking: Content = {
    whole: { type: 'thinking', thinking: answer.thinking.join(''), signature: signature(answer) },
    empty: { type: 'thinking', thinking: '', signature: '' },
    deltas: answer.thinking.map((piece) => [{ type: 'thinking_delta', thinking: piece }]),
    lastDelta: { type: 'signature_delta', signature: signature(answer) },
  };
  const text: Content = {
    whole: { type: 'text', text: answer.text.join('') },
    empty: { type: 'text', text: '' },
    deltas: answer.text.map((piece) => [{ type: 'text_delta', text: piece }]),
  };
  return [thinking, text, ...answer.toolCalls.map(toolUse)].filter(({ deltas }) => deltas.length > 0);
}

function toolUse(call: ToolCall): Content {
  const empty = { type: 'tool_use', id: call.id, name: call.name, input: {} };
  return {
    whole: { ...empty, input: argumentValue(call) },
    empty,
    deltas: [argumentPieces(call).map((piece) => ({ type: 'input_json_delta', partial_json: piece }))],
  };
}

function block({ empty, deltas, lastDelta }: Content, index: number): Block {
  const event = (delta: object): WireEvent => ({ type: 'content_block_delta', index, delta });
  return {
    start: [{ type: 'content_block_start', index, content_block: empty }],
    deltas: deltas.map((pieces) => pieces.map(event)),
    stop: [...(lastDelta ? [event(lastDelta)] : []), { type: 'content_block_stop', index }],
  };
}

function inputUsage({ usage }: Answer): object | undefined {
  if (!usage) return undefined;
  const { inputTokens, cacheReadTokens } = usage;
  return { input_tokens: inputTokens - (cacheReadTokens ?? 0), cache_read_input_tokens: cacheReadTokens };
}

function outputUsage({ usage }: Answer): object | undefined {
  if (!usage) return undefined;
  const { outputTokens, thinkingTokens } = usage;
  return {
    output_tokens: outputTokens,
    ...(thinkingTokens !== undefined && { output_tokens_details: { thinking_tokens: thinkingTokens } }),
  };
}
