import { openAIError, openAIHeaders } from './openai-error.js';
import {
  argumentPieces,
  COMMENT_PING,
  CREATED_AT_SECONDS,
  namedFrame,
  signature,
  streamOfBlocks,
} from './wire.js';
import type { Answer, Block, Failure, ToolCall, Wire, WireEvent } from './wire.js';

/** An output item: its final form, its form when announced, and the events between the two. */
interface Item extends Block {
  done: { id: string } & Record<string, unknown>;
  added: object;
}

const INCOMPLETE_REASONS: Record<string, string> = { length: 'max_output_tokens', blocked: 'content_filter' };

/** OpenAI Responses. */
export const openAIResponses: Wire = {
  headers: openAIHeaders,
  body: finished,
  errorBody: (failure) => ({ error: openAIError(failure) }),
  failedBody: failed,
  failedEvents: (failure, answer) => [
    { type: 'error', error: openAIError(failure) },
    { type: 'response.failed', response: failed(failure, answer) },
  ],
  frame: (event, sequence) => namedFrame({ ...event, sequence_number: sequence }),
  ping: COMMENT_PING,

  stream(answer) {
    const response = finished(answer);
    const started = envelope(answer, 'in_progress');
    return streamOfBlocks(
      [
        { type: 'response.created', response: started },
        { type: 'response.in_progress', response: started },
      ],
      items(answer).map(block),
      [{ type: `response.${response.status}`, response }],
    );
  },
};

function envelope(
  { requestId, model }: Answer,
  status: string,
): { status: string } & Record<string, unknown> {
  const blank = { output: [], error: null, incomplete_details: null, usage: null };
  return {
    id: `resp_${requestId}`,
    object: 'response',
    created_at: CREATED_AT_SECONDS,
    model,
    status,
    ...blank,
  };
}

function finished(answer: Answer): { status: string } & Record<string, unknown> {
  const reason = INCOMPLETE_REASONS[answer.finishReason];
  return {
    ...envelope(answer, reason ? 'incomplete' : 'completed'),
    incomplete_details: reason ? { reason } : null,
    output: items(answer).map((item) => item.done),
    usage: usage(answer),
  };
}

function failed(failure: Failure, answer: Answer): object {
  const { code, type, message } = openAIError(failure);
  return { ...envelope(answer, 'failed'), error: { code: code ?? type, message } };
}

function items(answer: Answer): Item[] {
  return [
    ...(answer.thinking.length > 0 ? [reasoning(answer)] : []),
    ...(answer.text.length > 0 ? [message(answer)] : []),
    ...answer.toolCalls.map(functionCall),
  ];
}

function block({ done, added, start, deltas, stop }: Item, index: number): Block {
  const place = (event: WireEvent): WireEvent => ({ ...event, item_id: done.id, output_index: index });
  return {
    start: [{ type: 'response.output_item.added', output_index: index, item: added }, ...start.map(place)],
    deltas: deltas.map((events) => events.map(place)),
    stop: [...stop.map(place), { type: 'response.output_item.done', output_index: index, item: done }],
  };
}

function reasoning(answer: Answer): Item {
  const added = { id: `rs_${answer.requestId}`, type: 'reasoning', summary: [] };
  const part = { type: 'summary_text', text: answer.thinking.join('') };
  const event = (name: string, fields: object): WireEvent => ({
    type: `response.reasoning_summary_${name}`,
    summary_index: 0,
    ...fields,
  });
  return {
    added,
    done: { ...added, summary: [part], encrypted_content: signature(answer) },
    start: [event('part.added', { part: { ...part, text: '' } })],
    deltas: answer.thinking.map((delta) => [event('text.delta', { delta })]),
    stop: [event('text.done', { text: part.text }), event('part.done', { part })],
  };
}

function message({ requestId, text, finishReason }: Answer): Item {
  const added = {
    id: `msg_${requestId}`,
    type: 'message',
    role: 'assistant',
    status: 'in_progress',
    content: [],
  };
  const part = { type: 'output_text', text: text.join(''), annotations: [] };
  const event = (name: string, fields: object): WireEvent => ({
    type: `response.${name}`,
    content_index: 0,
    ...fields,
  });
  return {
    added,
    done: {
      ...added,
      status: finishReason in INCOMPLETE_REASONS ? 'incomplete' : 'completed',
      content: [part],
    },
    start: [event('content_part.added', { part: { ...part, text: '' } })],
    deltas: text.map((delta) => [event('output_text.delta', { delta, logprobs: [] })]),
    stop: [
      event('output_text.done', { text: part.text, logprobs: [] }),
      event('content_part.done', { part }),
    ],
  };
}

function functionCall(call: ToolCall): Item {
  const { id, name, json } = call;
  const item = { id: `fc_${id}`, type: 'function_call', call_id: id, name };
  return {
    added: { ...item, status: 'in_progress', arguments: '' },
    done: { ...item, status: 'completed', arguments: json },
    start: [],
    deltas: [
      argumentPieces(call).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
    ],
    stop: [{ type: 'response.function_call_arguments.done', name, arguments: json }],
  };
}

function usage({ usage }: Answer): object | null {
  if (!usage) return null;
  const { inputTokens, outputTokens, cacheReadTokens, thinkingTokens } = usage;
  return {
    input_tokens: inputTokens,
    output_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    ...(cacheReadTokens !== undefined && { input_tokens_details: { cached_tokens: cacheReadTokens } }),
    ...(thinkingTokens !== undefined && { output_tokens_details: { reasoning_tokens: thinkingTokens } }),
  };
}
