import type { AsyncResource } from 'node:async_hooks';
import {
  Handle,
  runMachine,
  type RunChartContext,
  type RunEffects,
  type RunEnding,
  type RunEvent,
  type RunFault,
  type RunProgress,
} from '../../machines/index.js';
import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { ActorTask } from '../runtime/actor-task.js';
import type { TaskDetails } from '../runtime/details.js';
import { AiError, toAiError } from '../runtime/errors.js';
import type { Principal } from '../runtime/principal.js';
import { stopError, type StopCode } from '../runtime/task.js';
import { concludeTurn, filePlainTurn } from './conclude-step.js';
import { errorFor, resultOf, runError, type AnyRunResult } from './ending.js';
import { requestTurn } from './model-step.js';
import { checkpointOf, openRun, type Opener, type RunRequest } from './opening.js';
import { RunRecord } from './run-record.js';
import { hasPendingMessages, type Audience, type Run } from './run.js';
import { executeTurn } from './tool-step.js';
import { standingOf } from './turn.js';

/** Where a run's one outcome goes. */
export interface RunOutcome {
  resolve(result: AnyRunResult): void;
  reject(error: AiError): void;
}

/**
 * After these the run itself is sound, so it is left for a resume. A lease that was found lost can hold again, if
 * a renewal that began in time was slow to commit.
 */
const PASSING_FAULTS: ReadonlySet<string> = new Set(['store_failed', 'closed', 'lease_lost']);

/** Carries out the run chart: it starts each step, and says where the run stands when that ends. */
export class RunTask extends ActorTask<RunEvent> implements RunEffects, Opener {
  readonly scope: Scope;
  readonly record: RunRecord | undefined;
  readonly audience: Audience | undefined;
  readonly #request: RunRequest;
  readonly #outcome: RunOutcome;
  #run: Run | undefined;
  #error: AiError | undefined;
  #unsaved = false;
  #inDoubt = false;
  #failedWith: string | undefined;

  constructor(request: RunRequest, scope: Scope, audience: Audience | undefined, outcome: RunOutcome) {
    super('run', scope.parent, undefined);
    const { settings, runId } = request;
    this.scope = { ...scope, parent: this };
    this.audience = audience;
    this.record =
      settings.store && new RunRecord(settings.store.runs, settings, runId, (error) => this.halt(error));
    this.#request = request;
    this.#outcome = outcome;
  }

  get context(): AsyncResource {
    return this.scope.context;
  }

  details(): TaskDetails {
    return { errorCode: this.#failedWith, ledger: this.#run?.book.ledger };
  }

  get initiator(): Principal | undefined {
    return this.#run?.principal;
  }

  start(): void {
    const { settings, runId } = this.#request;
    const { name: agent, maxToolCalls, maxOutputRetries } = settings;
    const stored = this.record !== undefined;
    const handle = new Handle(this);
    this.run(runMachine, {
      id: this.id,
      parentId: undefined,
      runId,
      agent,
      stored,
      maxToolCalls,
      maxOutputRetries,
      handle,
    } satisfies RunChartContext);
  }

  /** Cancels the run, for this reason. */
  halt(reason: AiError): void {
    this.#error ??= reason;
    this.scope.root.cancel();
  }

  opened(run: Run): void {
    this.#run = run;
  }

  // What the chart commands.

  open(): void {
    this.#step(false, () => openRun(this.#request, this));
  }

  request(): void {
    this.#step(true, () => requestTurn(this.#run!, () => this.tell({ type: 'output' })));
  }

  execute(): void {
    this.#step(true, async () => {
      try {
        await executeTurn(this.#run!);
        filePlainTurn(this.#run!);
      } catch (error) {
        // The journal refuses a cancelled run as it does a lapsed lease. The run's row says which it was.
        if (toAiError(error).code === 'lease_lost')
          await callHost('the store', this.#run!.scope, () => this.record!.checkpoint());
        throw error;
      }
    });
  }

  concludeTurn(): void {
    this.#step(true, () => concludeTurn(this.#run!));
  }

  checkpoint(): void {
    this.#step(false, async () => {
      const change = checkpointOf(this.#run!, this.record!.saved);
      await callHost('the store', this.#run!.scope, () => this.record!.checkpoint(change));
    });
  }

  store(ending: RunEnding): void {
    this.#step(false, async () => {
      const { record } = this;
      if (!record) return;
      const state = ending === 'completed' ? undefined : checkpointOf(this.#run!).text;
      // A run that is out of time or grace must still be written. The store's own timeout bounds that.
      await record.release(ending, state).catch((thrown: unknown) => {
        // It is this failure, and not the close that led to the write, that says what became of the run.
        if (this.stopCode === 'closed') this.#error = undefined;
        throw thrown;
      });
    });
  }

  closeQueue(): void {
    const inbox = this.#request.options.pendingMessages;
    if (inbox) inbox.closed = true;
  }

  report(ending: RunEnding | RunFault): void {
    if (ending === 'completed' || ending === 'paused' || ending === 'uncertain' || ending === 'suspended') {
      this.#inDoubt = ending === 'uncertain';
      this.#outcome.resolve(resultOf(this.#run!, ending));
    } else this.#fail(ending === 'error' ? this.#error! : errorFor(ending, this.#request.settings));
    this.scope.root.reported();
  }

  isInDoubt(): boolean {
    return this.#inDoubt;
  }

  // What the tree says.

  protected override onStop(code: StopCode): void {
    this.#error ??= stopError(code);
    this.tell({ type: code === 'closed' ? 'close' : 'cancel' });
  }

  protected onCrash(thrown: unknown): void {
    this.closeQueue();
    this.halt(toAiError(thrown));
    this.report('error');
  }

  get #overdue(): boolean {
    return this.scope.owner.clock.now() >= (this.#run ?? this).scope.deadlineAt;
  }

  #progress(): RunProgress {
    const run = this.#run;
    return {
      turn: standingOf(run?.state.turn),
      answered: run?.state.answer !== undefined && !hasPendingMessages(run),
      toolCalls: run?.state.toolCalls ?? 0,
      outputRetries: run?.state.outputRetries ?? 0,
      unsaved: this.#unsaved,
      draining: this.scope.owner.draining,
      overdue: this.#overdue,
    };
  }

  #step(changesState: boolean, work: () => Promise<void>): void {
    this.#unsaved = changesState;
    this.scope.context.runInAsyncScope(work).then(
      () => this.tell({ type: 'step.done', progress: this.#progress() }),
      (thrown: unknown) => {
        this.#error ??= toAiError(thrown);
        this.tell({ type: 'step.failed', progress: this.#progress() });
      },
    );
  }

  #fail(reason: AiError): void {
    // A run that never opened has no history, and an empty one would wipe the chat of a host that stored it.
    const error = this.#run ? runError(reason, this.#run) : reason;
    this.#inDoubt = error.effect === 'unknown';
    this.#failedWith = error.code;
    if (this.#isLeftForResume(reason)) this.record?.abandon('suspended', this.#latestState());
    else this.record?.abandon(reason.code === 'cancelled' ? 'cancelled' : 'failed');
    this.#outcome.reject(error);
  }

  #isLeftForResume({ code }: AiError): boolean {
    const run = this.#run;
    // The caller of a new run that did nothing will start it again, so nobody else may.
    if ('messages' in this.#request.from && !run?.state.steps) return false;
    // A pause that was claimed, and never opened, is sound too.
    return run ? PASSING_FAULTS.has(code) : code !== 'cancelled';
  }

  #latestState(): string | undefined {
    try {
      return this.#run && checkpointOf(this.#run).text;
    } catch {
      // It has outgrown its limit, so the last checkpoint stands.
      return undefined;
    }
  }
}
