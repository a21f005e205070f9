import type { Effect, ToolState } from '../../machines/index.js';
import type { AiErrorCode, Issue } from '../runtime/errors.js';

/** How an execution ended. */
export type OutcomeState = Exclude<ToolState, 'deferred'>;

/** An execution that did not succeed. It never holds the handler's exception. */
export interface ToolFailure {
  readonly state: Exclude<OutcomeState, 'succeeded'>;
  readonly executionId: string;
  readonly result?: undefined;
  /** What cut it short, if something did: `cancelled`, `timeout`, `closed`, `store_failed` and the like. */
  readonly code?: AiErrorCode;
  /** The handler's own words, from a `ToolRefusal`. */
  readonly message?: string;
  /** What was wrong with the arguments. It can quote them, so it is not enumerable. */
  readonly issues?: readonly Issue[];
}

/** The one outcome of an execution. `uncertain` means that its effect may have happened: never repeat it blindly. */
export type ToolOutcome<Result = unknown> =
  | { readonly state: 'succeeded'; readonly executionId: string; readonly result: Result }
  | ToolFailure;

/** What is safe to keep of an execution, and enough to look it up. */
export interface Receipt {
  readonly executionId: string;
  readonly state: OutcomeState;
}

/** What these executions did, taken together. */
export function effectOfReceipts(receipts: readonly Receipt[]): Effect {
  if (receipts.some(({ state }) => state === 'uncertain')) return 'unknown';
  return receipts.some(({ state }) => state === 'succeeded') ? 'known' : 'none';
}

/** `started` on submission, `terminal` when the caller has the outcome, and `settled` when the real work has ended. */
export interface AuditEvent {
  /** Absent if no tool has the name that was asked for, since that name is the model's text. */
  readonly name: string | undefined;
  readonly executionId: string;
  readonly phase: 'started' | 'terminal' | 'settled';
  /** Absent while it is `started`. A call that waits for a decision in an agent's run is `deferred`. */
  readonly state: ToolState | undefined;
}

/** What an `onToolError` observer is told. */
export interface ToolErrorReport {
  readonly name: string;
  readonly executionId: string;
  readonly step: 'validate' | 'authorize' | 'reauthorize' | 'journal' | 'handler';
  readonly error: unknown;
}

export const MAX_SAFE_MESSAGE = 2000;

/**
 * A handler throws this to say that it stopped before any effect, which makes the outcome `failed` and not
 * `uncertain`. The message is shown to the caller, and to the model. A `cause` goes only to `onToolError`.
 */
export class ToolRefusal extends Error {
  override readonly name = 'ToolRefusal';
}
