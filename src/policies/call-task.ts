import type { AsyncResource } from 'node:async_hooks';
import {
  callMachine,
  Handle,
  type CallEffects,
  type CallEvent,
  type CallInput,
  type Effect,
  type Failure,
} from '../../machines/index.js';
import { deadlineWithin, type ProviderCore, type Scope, type Sink } from '../calls/dispatch.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import { ActorTask } from '../runtime/actor-task.js';
import type { TaskDetails } from '../runtime/details.js';
import { Timer } from '../runtime/clock.js';
import { amend, combineEffects, toAiError, type AiError } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import { stopError, type StopCode } from '../runtime/task.js';

/** The facts of a retry or fallback policy, from which the call chart decides. */
export interface CallPolicy extends Pick<CallInput, 'strategy' | 'maxAttempts' | 'maxWaitMs'> {
  readonly owner: Owner;
  readonly timeoutMs: number;
  readonly attemptTimeoutMs: number;
  providerFor(attempt: number): ProviderCore;
  isRecoverable(error: AiError): boolean;
  delayMs(error: AiError, attempt: number): number;
}

/** A refusal of our own says that nothing was sent, and would hide the failure that led to it. */
function noteEarlier(refusal: AiError, earlier: AiError): void {
  refusal.message += ` An earlier request of this call was sent, and failed with ${earlier.code}.`;
  refusal.cause = earlier;
}

/** Carries out the call chart. It is the sink of each of its attempts in turn. */
export class CallTask extends ActorTask<CallEvent> implements CallEffects, Sink {
  readonly #policy: CallPolicy;
  readonly #request: ModelRequest;
  readonly #scope: Scope;
  readonly #sink: Sink;
  #backoff: Timer | undefined;
  #delayMs = 0;
  #attempt = 0;
  #result: ChatResult | undefined;
  #sawOutput = false;
  #reported = false;
  /** The failure of the latest attempt that was sent. */
  #lastSent: AiError | undefined;
  /** What the failed attempts add up to. */
  #dispatches = 0;
  #effect: Effect = 'none';

  constructor(policy: CallPolicy, request: ModelRequest, scope: Scope, sink: Sink) {
    super('call', scope.parent, policy.owner === scope.owner ? undefined : policy.owner);
    this.#policy = policy;
    this.#request = request;
    this.#scope = {
      ...scope,
      parent: this,
      deadlineAt: deadlineWithin(scope, policy.timeoutMs),
      hurriedMs:
        scope.hurriedMs < Math.min(policy.timeoutMs, policy.attemptTimeoutMs) ? scope.hurriedMs : Infinity,
    };
    this.#sink = sink;
  }

  static start(policy: CallPolicy, request: ModelRequest, scope: Scope, sink: Sink): void {
    if (!policy.owner.admits(scope.root.callNumber)) return sink.fail(stopError('closed'));
    const call = new CallTask(policy, request, scope, sink);
    const { strategy, maxAttempts, maxWaitMs } = policy;
    const parentId = scope.parent.actorId;
    const handle = new Handle(call);
    call.run(callMachine, {
      id: call.id,
      parentId,
      strategy,
      maxAttempts,
      maxWaitMs,
      handle,
    } satisfies CallInput);
  }

  get context(): AsyncResource {
    return this.#scope.context;
  }

  details(): TaskDetails {
    return { ledger: this.#scope.ledger?.ledger };
  }

  // What the chart commands.

  dispatch(attempt: number): void {
    this.#attempt = attempt;
    // A fallback lets the attempt before it unwind, and so give back any slot that both need.
    if (attempt > 1 && this.#policy.strategy === 'fallback') queueMicrotask(() => this.#dispatchNow());
    else this.#dispatchNow();
  }

  startBackoff(): void {
    (this.#backoff ??= new Timer(this.#scope.owner.clock)).set(this.#delayMs, () =>
      this.tell({ type: 'backoff.elapsed' }),
    );
  }

  stopBackoff(): void {
    this.#backoff!.clear();
  }

  report(failure: Failure | undefined): void {
    this.#reported = true;
    if (failure) this.#sink.fail(this.errorOf(failure));
    else this.#sink.succeed(this.#result!);
  }

  // What its attempts and the tree say.

  event(event: PartEvent): boolean {
    if (!this.#sawOutput) {
      this.#sawOutput = true;
      this.tell({ type: 'attempt.output' });
    }
    return this.#sink.event(event);
  }

  whenReady(resume: () => void): void {
    this.#sink.whenReady(resume);
  }

  succeed(result: ChatResult): void {
    this.#result = result;
    this.tell({ type: 'attempt.succeeded' });
  }

  fail(error: AiError): void {
    if (error.attempts > 0) this.#lastSent = error;
    else if (this.#lastSent) noteEarlier(error, this.#lastSent);
    this.#dispatches += error.attempts;
    this.#effect = combineEffects(this.#effect, error.effect);
    this.#delayMs = this.#policy.delayMs(error, this.#attempt);
    this.tell({
      type: 'attempt.failed',
      failure: this.failureOf(this.#totalled(error)),
      recoverable: this.#policy.isRecoverable(error),
      delayMs: this.#delayMs,
      remainingMs: this.#scope.deadlineAt - this.#scope.owner.clock.now(),
    });
  }

  protected override onStop(code: StopCode): void {
    this.tell({ type: 'cancel', failure: this.failureOf(this.#totalled(stopError(code))) });
  }

  protected onCrash(thrown: unknown): void {
    // First, because the attempt alone knows whether anything was sent.
    this.stopChildren('cancelled');
    if (!this.#reported) this.#sink.fail(this.#totalled(toAiError(thrown)));
    this.#backoff?.clear();
  }

  #totalled(error: AiError): AiError {
    return amend(error, { attempts: this.#dispatches, effect: this.#effect });
  }

  #dispatchNow(): void {
    if (this.stopCode) return this.fail(stopError(this.stopCode));
    const { attemptTimeoutMs } = this.#policy;
    const scope =
      attemptTimeoutMs === Infinity
        ? this.#scope
        : { ...this.#scope, deadlineAt: deadlineWithin(this.#scope, attemptTimeoutMs) };
    this.#policy.providerFor(this.#attempt).dispatch(this.#request, scope, this);
  }
}
