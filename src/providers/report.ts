import type { AiProviderError } from '../runtime/errors.js';

/** What an `onProviderError` observer is told. Unlike the error, it can quote the prompt. */
export interface ProviderErrorReport {
  readonly provider: string;
  readonly error: AiProviderError;
  /** The vendor's own message, cut to 2,000 characters, with the key removed. */
  readonly message: string | undefined;
  /** The start of the raw body, with the key removed. It is there only if `errorBodyBytes` is set. */
  readonly body?: string;
  /** What a host's own `send` threw. */
  readonly cause?: unknown;
}

/** Hears of each failure of a provider. What it throws is ignored. */
export type ProviderErrorObserver = (report: ProviderErrorReport) => unknown;
