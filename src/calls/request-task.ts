import type { AsyncResource } from 'node:async_hooks';
import {
  Handle,
  requestMachine,
  streamMachine,
  type Effect,
  type Failure,
  type RequestContext,
  type RequestEffects,
  type RequestEvent,
} from '../../machines/index.js';
import type { Payee, Reservation } from '../budget/bookkeeper.js';
import { isContent, type ChatResult, type PartEvent } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import { ActorTask } from '../runtime/actor-task.js';
import type { Endpoint, TaskDetails } from '../runtime/details.js';
import { Errand } from '../runtime/errand.js';
import { AiError, AiProviderError, amend, combineEffects, toAiError } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import type { Claimant, Pool, Ticket } from '../runtime/pool.js';
import { stopError, type StopCode } from '../runtime/task.js';
import { Watchdog, type Watched } from '../runtime/watchdog.js';
import { deadlineWithin, type Scope, type Sink } from './dispatch.js';
import type { Link, Transmission } from './transmission.js';

/** A provider that does the work itself, as a policy does not. */
export interface Leaf extends Payee {
  readonly owner: Owner;
  readonly pool: Pool;
  readonly idleTimeoutMs: number;
  readonly endpoint: Endpoint | undefined;
}

const TIMEOUT_MESSAGES = {
  queued: 'The deadline passed in the queue, and nothing was sent. Raise maxConcurrent or timeoutMs.',
  timeout: 'The reply was not complete by the deadline. Raise timeoutMs, or ask for less.',
  idle_timeout: 'The stream fell silent. Try again, or raise idleTimeoutMs if the model needs longer.',
};

/** Carries out the request and stream charts: admit, reserve, send, settle. */
export class RequestTask extends ActorTask<RequestEvent> implements RequestEffects, Claimant, Link, Watched {
  readonly request: ModelRequest;
  readonly #leaf: Leaf;
  readonly #scope: Scope;
  readonly #sink: Sink;
  readonly #transmission: Transmission;
  readonly #watchdog: Watchdog;
  readonly #tickets: Ticket[] = [];
  #reservation: Reservation | undefined;
  #result: ChatResult | undefined;
  /** Events that wait for the first content. */
  #held: PartEvent[] | undefined;
  /** Where output goes while it flows: from the first content to the outcome. */
  #output: Sink | undefined;
  #attempts = 0;
  #transmitting = false;
  #paused = false;
  #reported = false;
  /** What is told of the reply once the caller has it, and the task has let go of it. */
  #summary: Pick<TaskDetails, 'usage' | 'finishReason' | 'providerRequestId'> | undefined;

  constructor(leaf: Leaf, request: ModelRequest, transmission: Transmission, scope: Scope, sink: Sink) {
    super(
      request.stream ? 'stream' : 'request',
      scope.parent,
      leaf.owner === scope.owner ? undefined : leaf.owner,
    );
    this.request = request;
    this.#leaf = leaf;
    this.#scope = scope;
    this.#sink = sink;
    this.#transmission = transmission;
    this.#watchdog = new Watchdog(
      scope.owner.clock,
      this,
      deadlineWithin(scope, leaf.timeoutMs),
      leaf.idleTimeoutMs,
    );
  }

  start(): void {
    this.run(this.request.stream ? streamMachine : requestMachine, {
      id: this.id,
      parentId: this.#scope.parent.actorId,
      provider: this.#leaf.name,
      budgeted: this.#scope.ledger !== undefined,
      handle: new Handle(this),
    } satisfies RequestContext);
  }

  details(): TaskDetails {
    const { maxTokens, temperature, topP, format } = this.request;
    return {
      endpoint: this.#leaf.endpoint,
      settings: { maxTokens, temperature, topP, json: format !== undefined },
      ...this.#summary,
      ledger: this.#scope.ledger?.ledger,
    };
  }

  // What the chart commands.

  startDeadline(): void {
    this.#watchdog.start();
  }

  requestSlot(): void {
    const pool = this.#scope.pools[this.#tickets.length] ?? this.#leaf.pool;
    try {
      const ticket = pool.ticketFor(this);
      this.#tickets.push(ticket);
      ticket.request();
    } catch (thrown) {
      this.onRefused(toAiError(thrown));
    }
  }

  reserve(): void {
    const made = (reservation: Reservation): void | Promise<void> => {
      if (this.#reported) return reservation.settle('none', undefined);
      this.#reservation = reservation;
      this.tell({ type: 'reservation.made' });
    };
    const refused = (thrown: unknown): void => this.onRefused(toAiError(thrown));
    try {
      const reserving = this.context.runInAsyncScope(() =>
        this.#scope.ledger!.reserve(this.request, this.#leaf),
      );
      this.#await(
        'reservation',
        reserving instanceof Promise ? reserving.then(made, refused) : made(reserving),
      );
    } catch (thrown) {
      refused(thrown);
    }
  }

  send(): void {
    if (this.stopCode) return this.fail(stopError(this.stopCode));
    this.#attempts = 1;
    this.#scope.root.dispatches++;
    for (const ticket of this.#tickets) ticket.dispatched();
    this.#transmitting = true;
    try {
      this.context.runInAsyncScope(() => this.#transmission.start(this));
    } catch (thrown) {
      this.fail(toAiError(thrown, { effect: this.#effectSoFar }));
    }
  }

  openOutput(): void {
    this.#output = this.#sink;
    for (const event of this.#held?.splice(0) ?? []) this.emit(event);
  }

  abort(): void {
    this.context.runInAsyncScope(() => this.#transmission.abort());
  }

  report(failure: Failure | undefined): void {
    if (!failure && this.#held) this.openOutput();
    this.#conclude(failure && this.errorOf(failure));
  }

  release(): void {
    for (const ticket of this.#tickets.splice(0)) ticket.release(this.#result?.usage.totalTokens);
  }

  // What the pools, the watchdog and the tree say.

  onGranted(): void {
    // One that is being stopped, or is as late as the call that made room for it, must not be sent.
    if (this.stopCode || this.#tickets.length === 0) return;
    if (this.#watchdog.overdue) this.onExpired('timeout');
    else if (this.#tickets.length <= this.#scope.pools.length) this.requestSlot();
    else this.tell({ type: 'slot.granted' });
  }

  onRefused(error: AiError): void {
    this.tell({ type: 'refused', failure: this.failureOf(error) });
  }

  onExpired(code: 'timeout' | 'idle_timeout'): void {
    const error =
      this.#attempts === 0
        ? new AiError(code, TIMEOUT_MESSAGES.queued)
        : new AiProviderError(code, TIMEOUT_MESSAGES[code], { effect: this.#effectSoFar });
    this.tell({ type: 'timeout', failure: this.failureOf(error) });
  }

  protected override onStop(code: StopCode): void {
    this.tell({ type: 'cancel', failure: this.failureOf(stopError(code, { effect: this.#effectSoFar })) });
  }

  protected onCrash(thrown: unknown): void {
    if (this.#transmitting) this.abort();
    else this.release();
    if (!this.#reported) this.#conclude(toAiError(thrown, { effect: this.#effectSoFar }));
  }

  protected override hasNativeWork(): boolean {
    return this.#transmitting;
  }

  protected override afterCrash(): void {
    this.release();
  }

  // What the transmission says.

  get context(): AsyncResource {
    return this.probe?.context ?? this.#scope.context;
  }

  touch(): void {
    if (this.request.stream && !this.#paused) this.#watchdog.touch();
  }

  /** Deltas are content and decide nothing, so they bypass the chart. It hears only of the first. */
  emit(event: PartEvent): void {
    if (this.#output) {
      if (!this.#output.event(event) && !this.#paused) this.#pause();
    } else if (!this.#reported) {
      (this.#held ??= []).push(event);
      if (isContent(event)) this.tell({ type: 'output' });
    }
  }

  reject(error: AiError): void {
    this.tell({ type: 'reply.rejected', failure: this.failureOf(error) });
  }

  succeed(result: ChatResult): void {
    this.#transmitting = false;
    this.#result = result;
    this.tell({ type: 'transport.succeeded' });
  }

  fail(error: AiError): void {
    this.#transmitting = false;
    this.tell({ type: 'transport.failed', failure: this.failureOf(error) });
  }

  get #effectSoFar(): Effect {
    return this.#transmission.sent ? 'unknown' : 'none';
  }

  #pause(): void {
    this.#paused = true;
    this.#watchdog.excuse();
    this.#transmission.pause();
    this.#sink.whenReady(() => {
      this.#paused = false;
      if (this.#reported) return;
      this.touch();
      this.#transmission.resume();
    });
  }

  #conclude(error: AiError | undefined): void {
    this.#reported = true;
    if (error) this.#scope.root.effect = combineEffects(this.#scope.root.effect, error.effect);
    const result = error ? undefined : this.#result;
    this.#summary = result && {
      usage: result.usage,
      finishReason: result.finishReason,
      providerRequestId: result.providerRequestId,
    };
    this.#output = this.#held = this.#result = undefined;
    try {
      this.#watchdog.stop();
      this.#await('settlement', this.#reservation?.settle(error?.effect ?? 'known', result?.usage));
    } finally {
      // A crash from here on finds the request reported, so the caller must hear whatever happens.
      if (error) this.#sink.fail(amend(error, { attempts: this.#attempts }));
      else this.#sink.succeed(result!);
    }
  }

  #await(kind: string, work: void | Promise<unknown>): void {
    if (work) new Errand(kind, this.#scope.owner, work);
  }
}
