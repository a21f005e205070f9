import type { RunEnding, RunFault } from '../../machines/index.js';
import { AiError, amend, combineEffects } from '../runtime/errors.js';
import { toHistory } from './history.js';
import type { OutputSpec } from './output.js';
import { AgentRunError, type PendingCall, type RunRemains, type RunResult } from './results.js';
import { describeCall, type Run } from './run.js';
import type { AgentSettings } from './settings.js';
import { messagesOf, standingOf, type Turn } from './turn.js';

export type AnyRunResult = RunResult<OutputSpec>;

function remainsOf({ runId, book, state, inbox }: Run, keepPending: boolean): RunRemains {
  const turn = state.turn ? messagesOf(state.turn) : [];
  const pending = keepPending ? state.pending.concat(inbox?.peek() ?? []) : [];
  return {
    runId,
    ledger: book.ledger,
    receipts: [...state.receipts],
    messages: toHistory(state.messages.concat(turn, pending)),
  };
}

export const pendingOf = ({ calls }: Turn): PendingCall[] =>
  calls
    .filter((call) => call.status === 'deferred')
    .map((call) => ({ ...describeCall(call), execution: call.mode! }));

function fieldsFor({ state }: Run, status: RunEnding): object | undefined {
  const { answer } = state;
  if (status === 'completed')
    return { output: answer!.value, outputName: answer!.name, outputJson: answer!.json };
  return status === 'paused' ? { pending: pendingOf(state.turn!) } : undefined;
}

export function resultOf(run: Run, status: RunEnding): AnyRunResult {
  const { messages, ...remains } = remainsOf(run, true);
  return Object.defineProperty({ status, ...fieldsFor(run, status), ...remains }, 'messages', {
    value: messages,
  }) as AnyRunResult;
}

export function errorFor(
  fault: Exclude<RunFault, 'error'>,
  { maxToolCalls, maxOutputRetries }: AgentSettings,
): AiError {
  if (fault === 'deadline')
    return new AiError('timeout', 'The run was not complete by its deadline. Raise timeoutMs.');
  if (fault === 'tool-calls')
    return new AiError(
      'budget_exceeded',
      `The model asked for more than maxToolCalls (${maxToolCalls}). Its last calls were not run.`,
    );
  return new AiError(
    'invalid_output',
    `The output function refused the output, and maxOutputRetries (${maxOutputRetries}) is used up.`,
  );
}

/** A cancel discards the messages that were waiting. */
export function runError(reason: AiError, run: Run): AgentRunError {
  const inDoubt = standingOf(run.state.turn) === 'uncertain';
  // The ledger cannot tell a request that the provider refused from one that never left.
  const effect = combineEffects(reason.effect, run.scope.root.effect);
  return new AgentRunError(amend(reason, { effect }), remainsOf(run, reason.code !== 'cancelled'), inDoubt);
}
