import { randomUUID } from 'node:crypto';
import { coreOf, createProvider, type Provider } from '../calls/provider.js';
import type { ModelRequest } from '../model/request.js';
import { boolean, callback, duration, integer, readOptions, shape } from '../runtime/check.js';
import { AiProviderError, transientKind, type AiError, type TransientKind } from '../runtime/errors.js';
import { headerName } from '../transport/headers.js';
import { CallTask, type CallPolicy } from './call-task.js';

/** The options of `withRetry`. docs/limits.md has the defaults. */
export interface RetryOptions {
  /** The most attempts, the first included. */
  readonly maxAttempts?: number | undefined;
  /** The first wait is a random time up to this. The bound doubles with each attempt, up to `maxDelayMs`. */
  readonly baseDelayMs?: number | undefined;
  readonly maxDelayMs?: number | undefined;
  /** The most waiting in all. A provider that asks for longer gets no retry. */
  readonly maxWaitMs?: number | undefined;
  /** The one deadline across all attempts. It is the provider's unless set. */
  readonly timeoutMs?: number | undefined;
  /** A ceiling for each attempt. */
  readonly attemptTimeoutMs?: number | undefined;
  /** Switches classes of failure off. All are on unless set. */
  readonly retryOn?: { readonly [Kind in TransientKind]?: boolean } | undefined;
  /** The header under which every attempt of a call carries the same generated key. */
  readonly idempotencyHeader?: string | undefined;
  /** The source of jitter, for tests. It returns a number from 0 to 1. */
  readonly random?: (() => number) | undefined;
}

const retryOptions = shape(
  {},
  {
    maxAttempts: integer(1, 100),
    baseDelayMs: duration(0),
    maxDelayMs: duration(0),
    maxWaitMs: duration(0),
    timeoutMs: duration(),
    attemptTimeoutMs: duration(),
    retryOn: shape(
      {},
      { rateLimit: boolean, server: boolean, timeout: boolean, connection: boolean, malformed: boolean },
    ),
    idempotencyHeader: headerName,
    random: callback<() => number>(),
  },
);

/** The class of a failure that is worth a retry. An attempt can also reach its ceiling while it is queued. */
function retryKind(error: AiError): TransientKind | undefined {
  if (!(error instanceof AiProviderError)) return error.code === 'timeout' ? 'timeout' : undefined;
  return error.retryable ? (transientKind(error.code) ?? 'server') : undefined;
}

/** A host's source of jitter may throw, or stray from its range. Then the wait is the longest allowed. */
function jitter(random: () => number): number {
  try {
    const share = random();
    return share >= 0 && share <= 1 ? share : 1;
  } catch {
    return 1;
  }
}

/** Tries a call again after a transient failure, but never once its reader has been handed output. */
export function withRetry(provider: Provider, options?: RetryOptions): Provider {
  const inner = coreOf(provider, 'withRetry');
  const {
    maxAttempts = 3,
    baseDelayMs = 500,
    maxDelayMs = 8000,
    maxWaitMs = 30_000,
    timeoutMs = inner.timeoutMs,
    attemptTimeoutMs = Infinity,
    retryOn = {},
    idempotencyHeader: header,
    random = Math.random,
  } = readOptions(retryOptions, options, 'withRetry');

  const policy: CallPolicy = {
    strategy: 'retry',
    owner: inner.owner,
    maxAttempts,
    maxWaitMs,
    timeoutMs,
    attemptTimeoutMs,
    providerFor: () => inner,
    isRecoverable(error) {
      const kind = retryKind(error);
      return kind !== undefined && retryOn[kind] !== false;
    },
    delayMs(error, attempt) {
      const asked = error instanceof AiProviderError ? error.retryAfterMs : undefined;
      return asked ?? jitter(random) * Math.min(maxDelayMs, baseDelayMs * 2 ** (attempt - 1));
    },
  };

  const keyed = (request: ModelRequest): ModelRequest =>
    header === undefined
      ? request
      : { ...request, idempotency: { header, key: request.idempotency?.key ?? randomUUID() } };

  return createProvider({
    ...inner,
    timeoutMs,
    dispatch: (request, scope, sink) => CallTask.start(policy, keyed(request), scope, sink),
  });
}
