import type { Budget } from '../budget/budget.js';
import type { RequestMessage } from '../model/request.js';
import type { RunReceipt } from './results.js';
import type { Candidate, Turn } from './turn.js';

/** All that a run needs to go on, here or on another replica. */
export interface RunState {
  readonly messages: RequestMessage[];
  turn?: Turn | undefined;
  /** The final output, from the end of its turn until a new message starts another. */
  answer?: Candidate | undefined;
  /** Messages that were accepted for the next request. */
  pending: RequestMessage[];
  readonly receipts: RunReceipt[];
  /** The ids of the calls that have had their decision. */
  decided: string[];
  steps: number;
  toolCalls: number;
  outputRetries: number;
  /** The names of the tools that the model was last offered. */
  offered: string[];
  /** The limits that the run was started with. An account and an estimator are not data, and are left out. */
  readonly budget: Budget;
  readonly hasAccount: boolean;
  readonly requestId?: string | undefined;
}
