import { clip } from '../../runtime/clip.js';
import { AiProviderError, type AiErrorCode, type AiProviderErrorFacts } from '../../runtime/errors.js';
import type { Headers } from '../../transport/headers.js';
import { isCorruption } from '../../transport/inflater.js';
import { retryAfterMs } from '../../transport/retry-after.js';
import { causeCode } from '../../transport/wire.js';
import type { ProviderErrorReport } from '../report.js';
import { classify, type VendorFailure } from './vendor-failure.js';

/** The status and headers of a reply. */
export interface Head {
  readonly status: number;
  readonly headers: Headers;
}

const MAX_MESSAGE_CHARACTERS = 2000;

const SEE_OBSERVER = "An onProviderError observer gets the vendor's message";

const ADVICE: Partial<Record<AiErrorCode, string>> = {
  unauthorized: 'refused the key. Check apiKey, and that it may use this model',
  context_overflow: "found the input too long for the model's context. Send less, or lower maxTokens",
  rate_limited: 'is limiting the rate of requests. Try later, or use withRetry or withRateLimit',
  quota_exceeded:
    "says that the account is out of credit or quota. Waiting will not help: check the account's billing",
  server_error: 'failed on its side. Try later, or use withRetry',
  timeout: 'gave up waiting for the request. Try again',
  reply_failed: `marked its reply as failed. ${SEE_OBSERVER}`,
};

const aside = (text: string | undefined): string => (text ? ` (${text})` : '');

/** A secret as it stands, and as JSON writers that escape more than they must would quote it. */
const spellings = (secret: string): string[] => [
  secret,
  secret.replaceAll('/', '\\/'),
  secret.replaceAll('=', '\\u003d'),
];

/** Words the failures of one provider, and keeps its secrets out of them. */
export class Failures {
  readonly #provider: string;
  readonly #host: string;
  readonly #model: string;
  readonly #secrets: readonly string[];

  constructor(provider: string, host: string, model: string, secrets: readonly string[]) {
    this.#provider = provider;
    this.#host = host;
    this.#model = model;
    this.#secrets = [...new Set(secrets.flatMap(spellings))];
  }

  /** `problem` continues a sentence that starts with the host's name. */
  error(
    code: AiErrorCode,
    problem: string,
    head: Head | undefined,
    facts?: AiProviderErrorFacts,
  ): AiProviderError {
    const details = [head && head.status !== 200 && `HTTP ${head.status}`, facts?.providerCode]
      .filter(Boolean)
      .join(', ');
    return new AiProviderError(code, `${this.#host}${aside(details)} ${problem}.`, {
      status: head?.status,
      providerRequestId: head && this.requestId(head.headers),
      ...facts,
    });
  }

  unreachable(cause: unknown): AiProviderError {
    const problem = `could not be reached${aside(causeCode(cause))}. Check baseUrl and the network`;
    return this.error('connection_failed', problem, undefined, { effect: 'none' });
  }

  /** The transport failed after the request may have left. */
  brokenOff(cause: unknown, head: Head | undefined, stream: boolean): AiProviderError {
    const code = causeCode(cause);
    if (isCorruption(code))
      return this.error('malformed_reply', 'sent a body that does not decompress', head);
    const problem = `broke off before its reply was complete${aside(code)}. Try again`;
    return this.error(head && stream ? 'incomplete_stream' : 'connection_failed', problem, head);
  }

  fromVendor(failure: VendorFailure, head: Head): AiProviderError {
    const waitMs = retryAfterMs(head.headers) ?? failure.retryAfterMs;
    const code = classify(failure, head.status, waitMs !== undefined);
    const shouldRetry =
      head.status >= 400 && code !== 'quota_exceeded' ? head.headers('x-should-retry') : undefined;
    return this.error(code, this.#advice(code, head.status), head, {
      retryable: shouldRetry === 'true' || (shouldRetry === 'false' ? false : undefined),
      retryAfterMs: waitMs,
      providerCode: this.token(failure.names[0] ?? failure.status?.toString()),
    });
  }

  requestId(headers: Headers): string | undefined {
    return this.token(headers('x-request-id') ?? headers('request-id') ?? headers('apim-request-id'));
  }

  /** Lets through a vendor's code or id, but no sentence, which might quote the prompt, and no secret. */
  token(text: string | undefined): string | undefined {
    const safe =
      text !== undefined &&
      /^[\w.:/+=-]{1,128}$/.test(text) &&
      !this.#secrets.some((secret) => text.includes(secret));
    return safe ? text : undefined;
  }

  report(
    error: AiProviderError,
    message: string | undefined,
    body: string | undefined,
    maxBodyBytes: number,
  ): ProviderErrorReport {
    const report = {
      provider: this.#provider,
      error,
      message: message ? clip(this.#redact(message), MAX_MESSAGE_CHARACTERS) : undefined,
    };
    if (body === undefined || maxBodyBytes === 0) return report;
    // The key goes first: a cut through it would leave a piece that no longer matches.
    const kept = Buffer.from(this.#redact(body)).subarray(0, maxBodyBytes);
    return { ...report, body: new TextDecoder().decode(kept, { stream: true }) };
  }

  #redact(text: string): string {
    return this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, '[removed]'), text);
  }

  #advice(code: AiErrorCode, status: number): string {
    const model = JSON.stringify(this.#model);
    if (code === 'model_not_found') return `has no model ${model} for this key. Check the model option`;
    if (status === 413 && code === 'request_rejected') return 'found the request too large. Send less';
    if (status === 404)
      return `has no such endpoint, or no model ${model}. Check baseUrl, which includes the version, and model`;
    return ADVICE[code] ?? `rejected the request to the model ${model}. ${SEE_OBSERVER}`;
  }
}
