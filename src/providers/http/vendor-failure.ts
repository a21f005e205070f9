import type { AiErrorCode } from '../../runtime/errors.js';
import { listOf, mapOf, type Json, type JsonObject } from '../../runtime/json.js';
import { secondsToMs } from '../../transport/retry-after.js';

const asText = (value: Json | undefined): string | undefined =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;

/** An error in a vendor's own words. All four protocols spell it in nearly one shape, so it is read once. */
export class VendorFailure extends Error {
  /** Its codes and types, the most specific first. */
  readonly names: readonly string[];
  /** The HTTP status that the body names, for an error inside a 200. */
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;
  /** Gemini gives a quota for the day the same code as one for the minute. */
  readonly dailyQuota: boolean;

  /** `error` is the vendor's error object, or just its message. */
  constructor(error: Json | undefined) {
    const { message, detail, code, type, status, status_code, details } = mapOf(error);
    super(asText(error) ?? asText(message) ?? asText(detail) ?? JSON.stringify(message ?? detail) ?? '');
    const isStatus = (value: Json | undefined): value is number =>
      typeof value === 'number' && value >= 400 && value < 600;
    this.status = [code, status, status_code].find(isStatus);
    const names = [mapOf(details).error_code, code, type, status].flatMap((name) =>
      isStatus(name) || name === 'error' ? [] : (asText(name) ?? []),
    );

    const entries = listOf(details).map(mapOf);
    this.names = [...entries.flatMap((entry) => asText(entry.reason) ?? []), ...names];
    this.retryAfterMs = secondsToMs(
      asText(entries.find((entry) => entry.retryDelay)?.retryDelay)?.replace(/s$/, ''),
    );
    this.dailyQuota = entries.some(({ violations }) =>
      listOf(violations).some((each) => asText(mapOf(each).quotaId)?.includes('PerDay')),
    );
  }
}

/** The error that a body or a frame holds, if it holds one. */
export function failureIn(body: JsonObject): VendorFailure | undefined {
  // Where `error` is only a phrase, the rest is beside it.
  if (body.error && typeof body.error === 'string')
    return new VendorFailure({ message: body.error, ...body });
  if (body.error) return new VendorFailure(body.error);
  return body.type === 'error' || body.object === 'error' ? new VendorFailure(body) : undefined;
}

/** The error in the body of a reply whose status is an error. */
export function failureOf(body: Json | undefined): VendorFailure {
  const fields = mapOf(Array.isArray(body) ? body[0] : body);
  return failureIn(fields) ?? new VendorFailure(fields);
}

/** Names that tell more than the status does. The numbers are Z.AI's. */
const BY_NAME: readonly (readonly [AiErrorCode, RegExp])[] = [
  [
    'quota_exceeded',
    /^(insufficient_quota|credit_balance_exhausted|billing_error|1113|1308|1310)$|(spend|usage)_limit_(exceeded|reached)$/,
  ],
  [
    'model_not_found',
    /^(model_not_found|model_decommissioned|invalid_model|unknown_model|DeploymentNotFound)$/,
  ],
  ['context_overflow', /^(context_length_exceeded|exceed_context_size_error)$/],
  ['unauthorized', /^(invalid_api_key|API_KEY_INVALID)$/],
];

/** The status that a name stands for, when it arrives inside a 200. */
const STATUS_BY_NAME: readonly (readonly [number, RegExp])[] = [
  [429, /^(rate_limit\w*|slow_down|ramp_limit_exceeded|too_many_requests|RESOURCE_EXHAUSTED|1302|1305)$/],
  [
    500,
    /^(server_error|api_error|timeout_error|INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED)$|overloaded|^internal_|^service_unavailable/,
  ],
  [401, /^(authentication_error|permission_error|UNAUTHENTICATED|PERMISSION_DENIED)$/],
  [400, /^(invalid_request_error|invalid_prompt|INVALID_ARGUMENT)$/],
];

/** Many servers answer these with a bare 400, and only their words tell them apart. */
const BY_MESSAGE: readonly (readonly [AiErrorCode, RegExp])[] = [
  ['quota_exceeded', /credit balance is too low/i],
  ['unauthorized', /^incorrect api key/i],
  [
    'model_not_found',
    /\bmodel\b.{0,140}\b(not exist|not found)|\b(invalid|unknown|not a valid|no such) model\b/i,
  ],
  ['context_overflow', /prompt is too long|maximum context length|exceeds the maximum number of tokens/i],
];

const firstMatch = <T>(table: readonly (readonly [T, RegExp])[], texts: readonly string[]): T | undefined =>
  table.find(([, pattern]) => texts.some((text) => pattern.test(text.slice(0, 1000))))?.[0];

/** Our code for a vendor's failure. The body is read before the status, which alone often misleads. */
export function classify(failure: VendorFailure, httpStatus: number, askedToWait: boolean): AiErrorCode {
  const named = failure.dailyQuota ? 'quota_exceeded' : firstMatch(BY_NAME, failure.names);
  if (named) return named;
  const status =
    httpStatus >= 400 ? httpStatus : (failure.status ?? firstMatch(STATUS_BY_NAME, failure.names));
  if (status === undefined) return 'reply_failed';
  if (status >= 500 || status === 409) return 'server_error';
  if (status === 429) return 'rate_limited';
  if (status === 408) return 'timeout';
  // OpenRouter's 402 with a wait is credit that is only held by requests in flight.
  if (status === 402) return askedToWait ? 'rate_limited' : 'quota_exceeded';
  if (status === 401 || status === 403) return 'unauthorized';
  if (status === 404 && /\bmodels?\b/i.test(failure.message)) return 'model_not_found';
  return firstMatch(BY_MESSAGE, [failure.message]) ?? 'request_rejected';
}
