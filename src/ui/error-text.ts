import type { AiError, AiErrorCode } from '../runtime/errors.js';
import type { ChatRelayOptions } from './options.js';

/* An error's own message is for the host: it can name a provider, a limit or an option. */

const BUSY = 'The assistant is busy. Try again shortly.';
const SENTENCES: Partial<Record<AiErrorCode, string>> = {
  conflict: 'This has been decided already. Nothing was run again.',
  not_found: 'There is no such request to decide.',
  run_expired: 'This request waited too long, and has expired.',
  budget_exceeded: 'The budget for this is used up.',
  closed: 'The server is restarting, so the answer is not complete.',
  cancelled: 'The answer was cancelled.',
  truncated: 'The answer was cut off.',
  blocked: 'The model declined to answer.',
  queue_full: BUSY,
  rate_limited: BUSY,
  circuit_open: BUSY,
};

/** What a browser is told of an error. */
export function describeError(error: AiError, word: ChatRelayOptions['errorText']): string {
  try {
    const text = word?.(error);
    if (typeof text === 'string') return text;
  } catch {
    // The browser must hear of the first failure all the same.
  }
  return SENTENCES[error.code] ?? `The answer could not be completed (${error.code}).`;
}
