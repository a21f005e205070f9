import { type Answer, type Failure, retryHeaders } from './wire.js';

const CODES: Record<number, string> = { 401: 'invalid_api_key', 429: 'rate_limit_exceeded' };

/** The response headers of both OpenAI protocols. */
export function openAIHeaders(answer: Answer, failure: Failure | undefined): Record<string, string> {
  return { 'x-request-id': answer.requestId, ...retryHeaders(failure) };
}

/** The error object of both OpenAI protocols. */
export function openAIError(failure: Failure): {
  message: string;
  type: string;
  code: string | null;
  param: null;
} {
  const type = errorType(failure);
  const usualCode = failure.noCredit || failure.status >= 500 ? type : CODES[failure.status];
  return { message: failure.message, type, code: failure.code ?? usualCode ?? null, param: null };
}

function errorType({ status, noCredit }: Failure): string {
  if (noCredit) return 'insufficient_quota';
  if (status === 429) return 'requests';
  return status >= 500 ? 'server_error' : 'invalid_request_error';
}
