import { OutputRetry } from './output.js';
import type { RunState } from './run-state.js';
import { askHost, contextOf, hasPendingMessages, type Run } from './run.js';
import { answerCall, failure, messagesOf, standingOf, type Candidate, type Turn } from './turn.js';
import { answerOf } from './validators.js';

/** The run's answer: the candidate after its output function, unless that sends the model back. */
async function finished(run: Run, turn: Turn, candidate: Candidate): Promise<Candidate | undefined> {
  const finish = run.settings.plan.choices.find(({ name }) => name === candidate.name)?.finish;
  if (!finish) return candidate;
  const value = await askHost('The output function', run.scope, (call) =>
    answerOf(finish, candidate.value, contextOf(run, call, candidate.name)),
  );
  if (!(value instanceof OutputRetry)) return { ...candidate, value };

  const call = turn.calls.find(({ id }) => id === candidate.callId);
  if (call) answerCall(call, failure(value.message));
  else turn.feedback = value.message;
  run.state.outputRetries++;
  run.audience?.tell({ type: 'output_retry' });
  return undefined;
}

function fileTurn(state: RunState): void {
  state.messages.push(...messagesOf(state.turn!));
  state.turn = undefined;
}

/** A turn that is done and has no output leaves nothing to decide, so it joins the history without a step. */
export function filePlainTurn({ state }: Run): void {
  if (standingOf(state.turn) === 'done' && !state.turn!.candidate) fileTurn(state);
}

/** Adds a turn whose calls all have results to the history, and takes its output if it has one. */
export async function concludeTurn(run: Run): Promise<void> {
  const { state } = run;
  const turn = state.turn!;
  // An answer that was written without a waiting message is not final, so its function does not run.
  if (turn.candidate && !hasPendingMessages(run)) state.answer = await finished(run, turn, turn.candidate);
  fileTurn(state);
}
