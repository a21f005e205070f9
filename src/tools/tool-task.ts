import {
  Handle,
  toolMachine,
  type ToolChartContext,
  type ToolEffects,
  type ToolEvent,
  type ToolState,
} from '../../machines/index.js';
import type { AsyncResource } from 'node:async_hooks';
import { deadlineWithin, type Scope } from '../calls/dispatch.js';
import { ActorTask } from '../runtime/actor-task.js';
import type { TaskDetails } from '../runtime/details.js';
import { AiError, type AiErrorCode } from '../runtime/errors.js';
import type { Claimant, Ticket } from '../runtime/pool.js';
import type { StopCode } from '../runtime/task.js';
import { Watchdog, type Watched } from '../runtime/watchdog.js';
import type { Execution, ExecutionOutcome, StepResult } from './execution.js';
import type { ToolErrorReport } from './outcome.js';

/** Carries out the tool chart: it runs the steps of an execution one at a time, under a slot and a deadline. */
export class ToolTask extends ActorTask<ToolEvent> implements ToolEffects, Claimant, Watched {
  readonly #execution: Execution;
  readonly #scope: Scope;
  readonly #resolve: (outcome: ExecutionOutcome) => void;
  readonly #watchdog: Watchdog;
  #ticket: Ticket | undefined;
  #code: AiErrorCode | undefined;
  #outcome: ToolState | undefined;
  #stepping = false;

  constructor(execution: Execution, scope: Scope, resolve: (outcome: ExecutionOutcome) => void) {
    const { owner } = execution.settings;
    super('tool', scope.parent, scope.owner.isUnder(owner) ? undefined : owner);
    this.#execution = execution;
    this.#scope = scope;
    this.#resolve = resolve;
    this.#watchdog = new Watchdog(scope.owner.clock, this, deadlineWithin(scope, execution.timeoutMs));
  }

  get context(): AsyncResource {
    return this.probe?.context ?? this.#scope.context;
  }

  start(): void {
    const { tool, executionId, journaled, call } = this.#execution;
    this.run(toolMachine, {
      id: this.id,
      parentId: this.#scope.parent.actorId,
      executionId,
      tool: tool.definition.name,
      sideEffect: tool.sideEffect,
      privileged: tool.reauthorize !== undefined,
      journaled,
      mayDefer: call.mayDefer === true,
      handle: new Handle(this),
    } satisfies ToolChartContext);
  }

  details(): TaskDetails {
    return { errorCode: this.#outcome && this.#outcome !== 'succeeded' ? this.#code : undefined };
  }

  // What the chart commands.

  startDeadline(): void {
    this.#watchdog.start();
  }

  requestSlot(): void {
    (this.#ticket = this.#execution.settings.pool.ticketFor(this)).request();
  }

  validate(): void {
    this.#step('validate', () => this.#execution.validate());
  }

  authorize(): void {
    this.#step('authorize', () => this.#execution.authorize());
  }

  reauthorize(): void {
    this.#step('reauthorize', () => this.#execution.reauthorize());
  }

  writeIntent(): void {
    this.#step('journal', () => this.#execution.writeIntent());
  }

  runHandler(): void {
    this.#step('handler', () => this.#execution.runHandler());
  }

  record(outcome: ToolState): void {
    this.#step('journal', () => this.#execution.record(outcome));
  }

  abort(): void {
    this.context.runInAsyncScope(() => this.#execution.abort());
  }

  report(outcome: ToolState): void {
    this.#outcome = outcome;
    this.#watchdog.stop();
    this.#resolve(this.context.runInAsyncScope(() => this.#execution.conclude(outcome, this.#code)));
  }

  release(): void {
    this.#ticket?.release();
    this.#ticket = undefined;
  }

  // What the pool, the watchdog and the tree say.

  onGranted(): void {
    this.#proceed('slot.granted');
  }

  onRefused(): void {
    this.tell({ type: 'slot.refused' });
  }

  onExpired(): void {
    this.#code ??= 'timeout';
    this.tell({ type: 'timeout' });
  }

  protected override onStop(code: StopCode): void {
    this.#code ??= code;
    this.tell({ type: 'cancel' });
  }

  protected onCrash(): void {
    this.#code = 'internal';
    this.abort();
    if (!this.#outcome) this.report(this.#execution.mayHaveActed ? 'uncertain' : 'failed');
  }

  protected override hasNativeWork(): boolean {
    return this.#stepping;
  }

  protected override afterCrash(): void {
    this.release();
  }

  protected override end(): void {
    this.context.runInAsyncScope(() => this.#execution.audit('settled', this.#outcome));
    super.end();
  }

  /** A stop or a deadline that is already due goes ahead of an event that would start the next step. */
  #proceed(type: ToolEvent['type']): void {
    if (!this.#outcome && !this.#execution.started) {
      if (this.stopCode) this.onStop(this.stopCode);
      else if (this.#watchdog.overdue) this.onExpired();
    }
    this.tell({ type });
  }

  #step(step: ToolErrorReport['step'], work: () => StepResult | Promise<StepResult>): void {
    this.#stepping = true;
    const ended = (result: StepResult): void => {
      this.#stepping = false;
      this.#proceed(`step.${result}`);
    };
    const threw = (error: unknown): void => {
      this.#stepping = false;
      if (step === 'journal' && error instanceof AiError && !this.#execution.started)
        this.#code ??= error.code;
      this.#execution.reportError(step, error);
      this.tell({ type: 'step.threw' });
    };
    this.context.runInAsyncScope(() => {
      try {
        const result = work();
        if (typeof result === 'string') ended(result);
        else result.then(ended, threw);
      } catch (error) {
        threw(error);
      }
    });
  }
}
