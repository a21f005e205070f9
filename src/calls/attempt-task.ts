import type { AsyncResource } from 'node:async_hooks';
import {
  attemptMachine,
  Handle,
  type AttemptContext,
  type AttemptEffects,
  type AttemptEvent,
  type AttemptVerdict,
  type Effect,
  type Failure,
} from '../../machines/index.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import { ActorTask } from '../runtime/actor-task.js';
import type { TaskDetails } from '../runtime/details.js';
import {
  AiError,
  callbackFailed,
  toAiError,
  withUnlogged,
  type AiErrorCode,
  type Issue,
} from '../runtime/errors.js';
import type { Claimant, Pool, Ticket } from '../runtime/pool.js';
import { stopError, type StopCode } from '../runtime/task.js';
import { Watchdog, type Watched } from '../runtime/watchdog.js';
import type { Scope, Sink } from './dispatch.js';
import { outputTooLarge, type OutputMeter } from './output-meter.js';

/** What is wrong with output. Malformed output has one issue, whose words are ours and quote nothing. */
export interface OutputFault {
  readonly code: 'malformed_output' | 'invalid_output';
  readonly issues: readonly Issue[];
}

/** What a reply came to: a value, or a fault that another attempt might mend. */
export type Judgement<T> = { readonly ok: true; readonly value: T } | ({ readonly ok: false } & OutputFault);

/** Gives host code an abort signal, made only if it asks. */
export interface Signalled {
  readonly signal: AbortSignal;
}

/** One attempt at typed output. */
export interface AttemptPlan<T> {
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly meter?: OutputMeter | undefined;
  readonly pool?: Pool | undefined;
  /** Where a stream's events go. */
  readonly output?: Pick<Sink, 'event' | 'whenReady'> | undefined;
  usageAccounted(): boolean;
  /** Gets the reply. */
  dispatch(scope: Scope, sink: Sink): void;
  /** It throws an `AiError` for a reply that no repair should follow. */
  judge(result: ChatResult, attempt: Signalled): Judgement<T> | Promise<Judgement<T>>;
}

/** An attempt that was accepted, or that may be repaired. Any other is a rejection. */
export interface Attempted<T> {
  readonly result: ChatResult;
  readonly judgement: Judgement<T>;
}

const problemOf = ({ code, issues }: OutputFault): string =>
  code === 'malformed_output'
    ? `The model's output ${issues[0]!.message}`
    : "The model's output does not pass its schema or validators (see error.issues)";

class AttemptTask<T>
  extends ActorTask<AttemptEvent>
  implements AttemptEffects, Claimant, Sink, Watched, Signalled
{
  readonly #plan: AttemptPlan<T>;
  readonly #scope: Scope;
  readonly #resolve: (attempted: Attempted<T>) => void;
  readonly #reject: (error: AiError) => void;
  /** It runs only in the queue and in a slow validator. In between, the request keeps the same deadline. */
  readonly #watchdog: Watchdog;
  #ticket: Ticket | undefined;
  #aborter: AbortController | undefined;
  #result: ChatResult | undefined;
  #judgement: Judgement<T> | undefined;
  #began = false;
  #judging = false;
  #reported = false;

  constructor(
    plan: AttemptPlan<T>,
    scope: Scope,
    resolve: (attempted: Attempted<T>) => void,
    reject: (error: AiError) => void,
  ) {
    super('attempt', scope.parent, undefined);
    this.#plan = plan;
    this.#scope = { ...scope, parent: this };
    this.#resolve = resolve;
    this.#reject = reject;
    this.#watchdog = new Watchdog(scope.owner.clock, this, scope.deadlineAt);
  }

  get context(): AsyncResource {
    return this.probe?.context ?? this.#scope.context;
  }

  get signal(): AbortSignal {
    this.#aborter ??= new AbortController();
    if (this.#reported) this.#aborter.abort();
    return this.#aborter.signal;
  }

  start(): void {
    const { attempt, maxAttempts } = this.#plan;
    const handle = new Handle(this);
    this.run(attemptMachine, {
      id: this.id,
      parentId: this.parent!.actorId,
      attempt,
      maxAttempts,
      handle,
    } satisfies AttemptContext);
  }

  details(): TaskDetails {
    return { ledger: this.#scope.ledger?.ledger };
  }

  // What the chart commands.

  requestSlot(): void {
    this.#ticket = this.#plan.pool?.ticketFor(this);
    if (!this.#ticket) return this.onGranted();
    this.#watchdog.start();
    this.#ticket.request();
  }

  dispatch(): void {
    this.#watchdog.stop();
    this.#plan.dispatch(this.#scope, this);
  }

  validate(): void {
    const judged = (judgement: Judgement<T>): void => {
      this.#judging = false;
      this.#judgement = judgement;
      if (!this.#reported && this.#watchdog.overdue) this.onExpired();
      this.tell(
        judgement.ok
          ? { type: 'output.accepted' }
          : { type: 'output.invalid', usageAccounted: this.#plan.usageAccounted() },
      );
    };
    const threw = (thrown: unknown): void => {
      this.#judging = false;
      const error =
        thrown instanceof AiError ? thrown : callbackFailed('A validator', thrown, { effect: this.#effect });
      this.tell({ type: 'output.failed', failure: this.failureOf(error) });
    };
    this.context.runInAsyncScope(() => {
      try {
        if (this.stopCode) throw stopError(this.stopCode, { effect: 'known' });
        if (this.#plan.meter?.isOver) throw outputTooLarge('known');
        const judging = this.#plan.judge(this.#result!, this);
        if (!(judging instanceof Promise)) return judged(judging);
        this.#watchdog.start();
        this.#judging = true;
        judging.then(judged, threw);
      } catch (thrown) {
        threw(thrown);
      }
    });
  }

  abort(): void {
    this.context.runInAsyncScope(() => this.#aborter?.abort());
    this.stopChildren('cancelled');
  }

  report(verdict: AttemptVerdict, failure: Failure | undefined): void {
    this.#reported = true;
    this.#watchdog.stop();
    if (failure) return this.#reject(this.errorOf(failure));
    const judgement = this.#judgement!;
    if (judgement.ok || verdict === 'repair') return this.#resolve({ result: this.#result!, judgement });
    const problem = problemOf(judgement);
    const error =
      verdict === 'exhausted'
        ? this.#error(judgement.code, `${problem}, and no attempt is left.`)
        : this.#error(
            'usage_unknown',
            `${problem}, and a request's usage is unknown. To repair anyway, set budget.unknownUsage to 'reserve'.`,
          );
    this.#reject(withUnlogged(error, judgement));
  }

  release(): void {
    this.#ticket?.release();
    this.#ticket = undefined;
  }

  // What its request, the pool, the watchdog and the tree say.

  event(event: PartEvent): boolean {
    const { meter, output } = this.#plan;
    if (!this.#began) this.tell({ type: 'reply.began' });
    this.#began = true;
    meter?.countEvent(event);
    if (!meter?.isOver) return output?.event(event) ?? true;
    this.tell({ type: 'reply.overflowed', failure: this.failureOf(outputTooLarge('unknown')) });
    return true;
  }

  whenReady(resume: () => void): void {
    this.#plan.output?.whenReady(resume);
  }

  succeed(result: ChatResult): void {
    this.#result = result;
    this.#plan.meter?.countReply(result);
    this.tell({ type: 'reply.received' });
  }

  fail(error: AiError): void {
    this.tell({ type: 'reply.failed', failure: this.failureOf(error) });
  }

  onGranted(): void {
    if (!this.stopCode) this.tell({ type: 'slot.granted' });
  }

  onRefused(error: AiError): void {
    this.tell({ type: 'refused', failure: this.failureOf(error) });
  }

  onExpired(): void {
    const where = this.#result ? 'while the output was validated' : 'in the queue';
    this.tell({
      type: 'timeout',
      failure: this.failureOf(this.#error('timeout', `The deadline passed ${where}. Raise timeoutMs.`)),
    });
  }

  protected override onStop(code: StopCode): void {
    this.tell({ type: 'cancel', failure: this.failureOf(stopError(code, { effect: this.#effect })) });
  }

  protected onCrash(thrown: unknown): void {
    this.abort();
    this.#reject(toAiError(thrown, { effect: 'unknown' }));
    this.#watchdog.stop();
  }

  protected override hasNativeWork(): boolean {
    return this.#judging;
  }

  protected override afterCrash(): void {
    this.release();
  }

  get #effect(): Effect {
    return this.#result ? 'known' : this.#began ? 'unknown' : 'none';
  }

  #error(code: AiErrorCode, message: string): AiError {
    return new AiError(code, message, { effect: this.#effect });
  }
}

/** Runs one attempt under the attempt chart. */
export const runAttempt = <T>(plan: AttemptPlan<T>, scope: Scope): Promise<Attempted<T>> =>
  new Promise((resolve, reject) => new AttemptTask(plan, scope, resolve, reject).start());
