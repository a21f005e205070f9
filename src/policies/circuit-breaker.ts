import { createActor, type Actor } from 'xstate';
import { breakerMachine, Handle, type BreakerEffects } from '../../machines/index.js';
import type { ProviderCore, Scope, Sink } from '../calls/dispatch.js';
import { coreOf, createProvider, type Provider } from '../calls/provider.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import { duration, integer, readOptions, shape } from '../runtime/check.js';
import { AiProviderError, type AiError, type AiErrorCode } from '../runtime/errors.js';
import { memoized } from '../runtime/memoized.js';
import { stopError } from '../runtime/task.js';

/** The options of `withCircuitBreaker`. */
export interface CircuitBreakerOptions {
  /** The transient failures in a row that open the breaker: 5 unless set. */
  readonly failureThreshold?: number | undefined;
  /** How long it stays open before one call may probe: 30 s unless set. */
  readonly cooldownMs?: number | undefined;
}

type Breaker = Actor<typeof breakerMachine>;

type Verdict = 'succeeded' | 'failed' | 'abandoned';

const OWN_REFUSALS: ReadonlySet<AiErrorCode> = new Set(['circuit_open', 'reply_too_large']);

/** Faults of the request itself. Inside a 200 their effect is unknown, but the provider is up all the same. */
const BAD_REQUESTS: ReadonlySet<AiErrorCode> = new Set(['request_rejected', 'context_overflow']);

/** A caller who has waited this long was not in a hurry, however much longer the provider would allow. */
const FAIR_WAIT_MS = 60_000;

/** One call on its way through a breaker, which it tells how it went. */
class Passage implements BreakerEffects, Sink {
  /** Closed by the chart's one command, since the event that carries it may outlive the call. */
  readonly handle: Handle<BreakerEffects> = new Handle(this);
  readonly #breaker: Breaker;
  readonly #inner: ProviderCore;
  readonly #request: ModelRequest;
  readonly #scope: Scope;
  readonly #sink: Sink;
  #role: 'call' | 'probe' = 'call';
  #readerLagged = false;

  constructor(breaker: Breaker, inner: ProviderCore, request: ModelRequest, scope: Scope, sink: Sink) {
    this.#breaker = breaker;
    this.#inner = inner;
    this.#request = request;
    this.#scope = scope;
    this.#sink = sink;
  }

  pass(): void {
    this.handle.close();
    this.#inner.dispatch(this.#request, this.#scope, this);
  }

  probe(): void {
    this.#role = 'probe';
    this.pass();
  }

  refuse(retryAfterMs: number): void {
    this.handle.close();
    const message = `${this.#inner.name} keeps failing, so its circuit breaker is open. Nothing was sent: try later, or add a fallback.`;
    this.#sink.fail(new AiProviderError('circuit_open', message, { effect: 'none', retryAfterMs }));
  }

  event(event: PartEvent): boolean {
    // Output is proof enough of life. Other calls need not wait for a long stream to end.
    if (this.#role === 'probe') this.#tell('succeeded');
    return this.#sink.event(event);
  }

  whenReady(resume: () => void): void {
    this.#readerLagged = true;
    this.#sink.whenReady(resume);
  }

  succeed(result: ChatResult): void {
    this.#tell('succeeded');
    this.#sink.succeed(result);
  }

  fail(error: AiError): void {
    this.#tell(this.#verdictOn(error));
    this.#sink.fail(error);
  }

  /** Our own refusals say nothing of the provider, and one that rejects a bad request is up. */
  #verdictOn(error: AiError): Verdict {
    if (!(error instanceof AiProviderError) || OWN_REFUSALS.has(error.code)) return 'abandoned';
    if (error.code === 'timeout' && this.#callerToBlame) return 'abandoned';
    if (error.retryable) return 'failed';
    return error.effect === 'known' || BAD_REQUESTS.has(error.code) ? 'succeeded' : 'failed';
  }

  /** One caller's haste or slow reading must not open the breaker for all the others. */
  get #callerToBlame(): boolean {
    const { hurriedMs, deadlineAt, owner } = this.#scope;
    const hurried = hurriedMs < Math.min(this.#inner.timeoutMs, FAIR_WAIT_MS);
    return this.#readerLagged || (hurried && owner.clock.now() >= deadlineAt);
  }

  #tell(verdict: Verdict): void {
    const type = `${this.#role}.${verdict}` as const;
    this.#role = 'call';
    this.#breaker.send({ type, nowMs: this.#inner.owner.clock.now() });
  }
}

const breakerOptions = shape({}, { failureThreshold: integer(1), cooldownMs: duration() });

/** Fails fast while a provider is down, so that a fallback takes over at once and the provider can recover. */
export function withCircuitBreaker(provider: Provider, options?: CircuitBreakerOptions): Provider {
  const inner = coreOf(provider, 'withCircuitBreaker');
  const { failureThreshold = 5, cooldownMs = 30_000 } = readOptions(
    breakerOptions,
    options,
    'withCircuitBreaker',
  );
  const { owner, name } = inner;
  let breaker: Breaker | undefined;

  return createProvider({
    ...inner,
    dispatch(request, scope, sink) {
      if (!owner.admits(scope.root.callNumber)) return sink.fail(stopError('closed'));
      const input = { provider: name, failureThreshold, cooldownMs };
      breaker ??= createActor(memoized(breakerMachine), {
        id: 'breaker',
        parent: scope.owner.registry.actor,
        input,
      }).start();
      const call = new Passage(breaker, inner, request, scope, sink).handle;
      breaker.send({ type: 'call.requested', nowMs: owner.clock.now(), call });
    },
  });
}
