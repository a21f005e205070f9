import { argumentValue, COMMENT_PING, dataFrame, signature } from './wire.js';
import type { Answer, Failure, Wire, WireEvent } from './wire.js';

const FINISH_REASONS = { stop: 'STOP', length: 'MAX_TOKENS', blocked: 'SAFETY', tool: 'STOP' };

const STATUSES: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

/** Gemini generateContent. Its request id and retry delay are in the body, not in headers. */
export const gemini: Wire = {
  headers: () => ({}),
  frame: dataFrame,
  ping: COMMENT_PING,

  body(answer) {
    const { thinking, text } = answer;
    const signed = textSignature(answer);
    return finished(answer, [
      ...(thinking.length > 0 ? [{ text: thinking.join(''), thought: true }] : []),
      ...(text.length > 0 || signed ? [{ text: text.join(''), thoughtSignature: signed }] : []),
      ...functionCalls(answer),
    ]);
  },

  stream(answer) {
    const parts = [
      ...answer.thinking.map((text) => ({ text, thought: true })),
      ...answer.text.map((text) => ({ text })),
      ...functionCalls(answer),
    ];
    return {
      opening: [],
      deltas: parts.map((part) => [response(answer, [part])]),
      closing: [finished(answer, [{ text: '', thoughtSignature: textSignature(answer) }])],
    };
  },

  errorBody(failure) {
    const { status, code, message } = failure;
    const name = code ?? STATUSES[status] ?? (status >= 500 ? 'INTERNAL' : 'INVALID_ARGUMENT');
    return { error: { code: status, message, status: name, details: errorDetails(failure) } };
  },
};

function response({ requestId, model }: Answer, parts: object[], finishReason?: string): WireEvent {
  const candidate = { content: { role: 'model', parts }, finishReason, index: 0 };
  return { candidates: [candidate], modelVersion: model, responseId: requestId };
}

function finished(answer: Answer, parts: object[]): WireEvent {
  return { ...response(answer, parts, FINISH_REASONS[answer.finishReason]), usageMetadata: usage(answer) };
}

/** Gemini signs the first call of a reply, whether or not it shows its thinking. */
function functionCalls(answer: Answer): object[] {
  return answer.toolCalls.map((call, index) => ({
    functionCall: { ...(call.idIsScripted && { id: call.id }), name: call.name, args: argumentValue(call) },
    ...(index === 0 && { thoughtSignature: signature(answer) }),
  }));
}

/** With no call to carry it, the signature rides on the last text part. */
function textSignature(answer: Answer): string | undefined {
  return answer.thinking.length > 0 && answer.toolCalls.length === 0 ? signature(answer) : undefined;
}

function usage({ usage }: Answer): object | undefined {
  if (!usage) return undefined;
  return {
    promptTokenCount: usage.inputTokens,
    cachedContentTokenCount: usage.cacheReadTokens,
    candidatesTokenCount: usage.outputTokens - (usage.thinkingTokens ?? 0),
    thoughtsTokenCount: usage.thinkingTokens,
    totalTokenCount: usage.inputTokens + usage.outputTokens,
  };
}

function errorDetails({ noCredit, retryAfterMs }: Failure): object[] {
  const detail = (type: string, fields: object): object => ({
    '@type': `type.googleapis.com/google.rpc.${type}`,
    ...fields,
  });
  const violations = [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel' }];
  return [
    ...(noCredit ? [detail('QuotaFailure', { violations })] : []),
    ...(retryAfterMs === undefined ? [] : [detail('RetryInfo', { retryDelay: `${retryAfterMs / 1000}s` })]),
  ];
}
