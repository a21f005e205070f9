import { randomUUID } from 'node:crypto';
import type { ToolState } from '../../machines/index.js';
import { Invalid } from '../runtime/check.js';
import { clip } from '../runtime/clip.js';
import { AiError, type AiErrorCode, type Issue } from '../runtime/errors.js';
import { notify } from '../runtime/isolate.js';
import { boundedJson, type Json } from '../runtime/json.js';
import { andThen } from '../runtime/maybe-async.js';
import type { Owner } from '../runtime/owner.js';
import type { Pool } from '../runtime/pool.js';
import type { Principal } from '../runtime/principal.js';
import type { Journal, RunLease } from '../store/contract.js';
import { JournalEntry } from './journal-entry.js';
import {
  MAX_SAFE_MESSAGE,
  ToolRefusal,
  type AuditEvent,
  type ToolErrorReport,
  type ToolOutcome,
} from './outcome.js';
import type { ExecutionMode, ToolContext, ToolEntry } from './tool.js';

/** What all the executions of one executor share. */
export interface ExecutionSettings {
  readonly owner: Owner;
  readonly pool: Pool;
  readonly journal: Journal | undefined;
  readonly timeoutMs: number;
  readonly maxArgumentBytes: number;
  readonly maxResultBytes: number;
  readonly audit: ((event: AuditEvent) => unknown) | undefined;
  readonly onToolError: ((report: ToolErrorReport) => unknown) | undefined;
}

/** A wish that a tool be run. Only `name` and `arguments` may come from a model. */
export interface Invocation {
  readonly name: string;
  readonly arguments: unknown;
  readonly principal: Principal;
  readonly deps: unknown;
  /** The rest is for a call in an agent's run. */
  readonly key?: string;
  readonly lease?: RunLease | undefined;
  readonly mayDefer?: boolean;
  readonly approved?: boolean;
  /** It has been carried out elsewhere, so whatever the tool says now, its handler must not run. */
  readonly external?: boolean;
}

export type ExecutionOutcome =
  | ToolOutcome<Json | undefined>
  | { readonly state: 'deferred'; readonly executionId: string; readonly mode: ExecutionMode };

export type StepResult = 'passed' | 'refused' | 'undecided' | 'repeated';
type Step = StepResult | Promise<StepResult>;

const permission = (answer: unknown): StepResult => (answer === true ? 'passed' : 'refused');

/** The data of one execution, and what each of its steps does. The chart says which step comes when. */
export class Execution {
  readonly executionId: string = randomUUID();
  readonly settings: ExecutionSettings;
  readonly tool: ToolEntry;
  readonly call: Invocation;
  /** Whether the handler has been called. */
  started = false;
  readonly #aborter = new AbortController();
  readonly #context: ToolContext;
  readonly #entry: JournalEntry | undefined;
  #args: Json = null;
  #issues: readonly Issue[] | undefined;
  #mode: ExecutionMode = 'immediate';
  #result: Json | undefined;
  #message: string | undefined;
  #priorId: string | undefined;
  /** What the handler came to, and what the caller was told. They can become known in either order. */
  #handled: 'succeeded' | 'failed' | undefined;
  #reported: ToolState | undefined;

  constructor(settings: ExecutionSettings, tool: ToolEntry, call: Invocation) {
    this.settings = settings;
    this.tool = tool;
    this.call = call;
    const { executionId } = this;
    const { principal, deps, key: idempotencyKey = executionId } = call;
    const { sideEffect } = tool;
    this.#context = Object.freeze({
      principal,
      executionId,
      idempotencyKey,
      signal: this.#aborter.signal,
      sideEffect,
      deps,
    });
    this.#entry =
      sideEffect && settings.journal
        ? new JournalEntry(settings.journal, settings.owner, executionId)
        : undefined;
    // Copied now, so that what the caller does to them in the meantime is not what runs.
    this.#takeArguments(call.arguments);
  }

  get journaled(): boolean {
    return this.#entry !== undefined;
  }

  get timeoutMs(): number {
    return this.tool.timeoutMs ?? this.settings.timeoutMs;
  }

  get mayHaveActed(): boolean {
    return this.started && this.tool.sideEffect;
  }

  validate(): Step {
    if (this.#issues) return 'refused';
    return andThen(this.tool.compiled.validate(this.#args), (verdict) => {
      if (verdict.ok) this.#takeArguments(verdict.value);
      else this.#issues = verdict.issues;
      return this.#issues ? 'refused' : 'passed';
    });
  }

  authorize(): Step {
    const { authorize, modeOf } = this.tool;
    return andThen(authorize(this.#context, this.#args), (answer) => {
      if (answer !== true) return 'refused';
      this.#mode = this.call.external ? 'external' : modeOf(this.#args);
      return this.#mode === 'immediate' || (this.#mode === 'requires-approval' && this.call.approved)
        ? 'passed'
        : 'undecided';
    });
  }

  reauthorize(): Step {
    const { reauthorize } = this.tool;
    return andThen(reauthorize!(this.#context, this.#args), permission);
  }

  async writeIntent(): Promise<StepResult> {
    const { executionId, timeoutMs } = this;
    const { principal, idempotencyKey: key } = this.#context;
    const tool = this.tool.definition.name;
    const prior = await this.#entry!.begin({
      ...principal,
      executionId,
      key,
      tool,
      arguments: this.#args,
      timeoutMs,
      lease: this.call.lease,
    });
    this.#priorId = prior?.executionId;
    return prior ? 'repeated' : 'passed';
  }

  async runHandler(): Promise<StepResult> {
    const { handler } = this.tool;
    this.started = true;
    try {
      const result = await handler!(this.#context, this.#args);
      if (result !== undefined) this.#result = this.#checkedResult(result);
    } catch (thrown) {
      if (!(thrown instanceof ToolRefusal)) throw thrown;
      if (thrown.cause !== undefined) this.reportError('handler', thrown.cause);
      this.#message = clip(thrown.message, MAX_SAFE_MESSAGE);
      this.#handled = 'failed';
      this.#keepEvidence();
      return 'refused';
    }
    this.#handled = 'succeeded';
    this.#keepEvidence();
    return 'passed';
  }

  async record(outcome: ToolState): Promise<StepResult> {
    await this.#entry!.finish(outcome, this.#result, true);
    return 'passed';
  }

  abort(): void {
    this.#aborter.abort();
  }

  /** Makes the outcome, and tells the journal, if `record` has not, and the audit. */
  conclude(state: ToolState, code: AiErrorCode | undefined): ExecutionOutcome {
    this.#reported = state;
    void this.#entry?.finish(state, this.#result, this.started);
    this.#keepEvidence();
    this.audit('terminal', state);
    // It is the earlier execution that a host has to look into.
    const executionId = (state === 'uncertain' && this.#priorId) || this.executionId;
    if (state === 'succeeded') return { state, executionId, result: this.#result };
    if (state === 'deferred') return { state, executionId, mode: this.#mode };
    const failure = {
      state,
      executionId,
      ...(code && { code }),
      ...(state === 'failed' && this.#message && { message: this.#message }),
    };
    return state === 'invalid' ? Object.defineProperty(failure, 'issues', { value: this.#issues }) : failure;
  }

  audit(phase: AuditEvent['phase'], state: ToolState | undefined): void {
    const { audit } = this.settings;
    if (audit)
      notify(audit, { name: this.tool.definition.name, executionId: this.executionId, phase, state });
  }

  reportError(step: ToolErrorReport['step'], error: unknown): void {
    const { onToolError } = this.settings;
    if (onToolError)
      notify(onToolError, { name: this.tool.definition.name, executionId: this.executionId, step, error });
  }

  #keepEvidence(): void {
    if (this.#handled && this.#reported === 'uncertain')
      this.#entry?.addEvidence(this.#handled, this.#result);
  }

  #takeArguments(value: unknown): void {
    try {
      this.#args = boundedJson(value, this.settings.maxArgumentBytes);
    } catch (thrown) {
      // A proxy can throw anything.
      this.#issues = [
        thrown instanceof Invalid
          ? { path: `$${thrown.path}`, message: thrown.message }
          : { path: '$', message: 'must be plain JSON' },
      ];
    }
  }

  #checkedResult(result: unknown): Json {
    try {
      return boundedJson(result, this.settings.maxResultBytes);
    } catch (thrown) {
      if (!(thrown instanceof Invalid)) throw thrown;
      throw new AiError('invalid_output', `The handler's result${thrown.path} ${thrown.message}.`);
    }
  }
}
