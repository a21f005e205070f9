import { effectOf } from '../budget/ledger.js';
import type { Message } from '../model/messages.js';
import type { PartEvent } from '../model/reply.js';
import { AiError, AiProviderError, combineEffects, withUnlogged } from '../runtime/errors.js';
import type { Json } from '../runtime/json.js';
import type { Ledger } from '../runtime/spending.js';
import type { DeepPartial } from '../schema/schema.js';
import { effectOfReceipts, type OutcomeState, type Receipt } from '../tools/outcome.js';
import type { Answer } from './output.js';

/** A tool call of a run. */
export interface RunCall {
  /** The id that a decision names. The run mints it. */
  readonly id: string;
  /** The model's own id, as it stands in the history. */
  readonly callId: string;
  readonly name: string;
  /** Absent if the model's text was not JSON, or repeated a key. */
  readonly arguments: Json | undefined;
}

/** A call that waits: for `approve` or `deny`, or if it is external for `result` or `deny`. */
export interface PendingCall extends RunCall {
  readonly execution: 'requires-approval' | 'external';
}

/** An execution in a run, with the call that it was for. */
export interface RunReceipt extends Receipt {
  readonly id: string;
  readonly name: string;
}

/** What every run leaves, however it ends. */
export interface RunRemains {
  readonly runId: string;
  readonly ledger: Ledger;
  readonly receipts: readonly RunReceipt[];
  /** The conversation as plain JSON, valid as the next run's `history`. It is not enumerable, to stay out of logs. */
  readonly messages: Message[];
}

/** A run that gave its output. `outputJson` is the JSON that the model wrote for it. */
export type CompletedRun<Output = undefined> = RunRemains & {
  readonly status: 'completed';
  readonly outputJson: string;
} & Answer<Output>;

/** A run that can be resumed: with decisions, after reconciling, or on another replica. */
export type StoppedRun = RunRemains &
  (
    | { readonly status: 'paused'; readonly pending: readonly PendingCall[] }
    | { readonly status: 'uncertain' | 'suspended' }
  );

/** How a run ended, unless it failed or was cancelled. */
export type RunResult<Output = undefined> = CompletedRun<Output> | StoppedRun;

type Snapshot<A> = A extends { readonly outputName: infer Name; readonly output: infer Value }
  ? { readonly type: 'partial_output'; readonly outputName: Name; readonly value: DeepPartial<Value> }
  : never;

/** What a streamed run yields. Unless it throws, it ends with one `final_result` or one `stopped`. */
export type AgentEvent<Output = undefined> =
  | { readonly type: 'run_start'; readonly runId: string }
  /** A request to the model. The part events that follow count their `index` from 0 again. */
  | { readonly type: 'step_start'; readonly step: number }
  | PartEvent
  | { readonly type: 'tools_changed'; readonly added: readonly string[]; readonly removed: readonly string[] }
  | { readonly type: 'messages_enqueued'; readonly messages: readonly Message[] }
  | ({ readonly type: 'tool_call' } & RunCall)
  | ({ readonly type: 'tool_deferred' } & PendingCall)
  | ({
      readonly type: 'tool_result';
      readonly state: OutcomeState | 'skipped';
      readonly content: Json | undefined;
    } & RunCall)
  | Snapshot<Answer<Output, 'parsed'>>
  /** The output was refused, and its snapshots with it. The model is asked again. */
  | { readonly type: 'output_retry' }
  | { readonly type: 'final_result'; readonly result: CompletedRun<Output> }
  | { readonly type: 'stopped'; readonly result: StoppedRun };

/** A run that began, then failed or was cancelled. Its ledger and history are not enumerable, to stay out of logs. */
export class AgentRunError extends AiError implements RunRemains {
  override readonly name: string = 'AgentRunError';
  readonly runId: string;
  readonly receipts: readonly RunReceipt[];
  declare readonly ledger: Ledger;
  declare readonly messages: Message[];
  /** The provider's error, if that is what ended it. */
  declare readonly cause?: AiProviderError;

  /** `inDoubt` is for a call that another replica may have begun, which has no receipt here. */
  constructor(reason: AiError, { runId, ledger, receipts, messages }: RunRemains, inDoubt = false) {
    const effect = inDoubt
      ? 'unknown'
      : combineEffects(effectOf(ledger, reason.effect), effectOfReceipts(receipts));
    super(reason.code, reason.message, { effect, attempts: ledger.requests });
    this.runId = runId;
    this.receipts = receipts;
    if (reason instanceof AiProviderError) this.cause = reason;
    Object.defineProperties(withUnlogged(this, reason), {
      ledger: { value: ledger },
      messages: { value: messages },
    });
  }
}
