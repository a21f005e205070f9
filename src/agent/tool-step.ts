import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { issuesOfInvalid } from '../model/invalid-arguments.js';
import { AiError, type AiErrorCode } from '../runtime/errors.js';
import type { Json } from '../runtime/json.js';
import type { Journal } from '../store/contract.js';
import type { OutcomeState, ToolFailure, ToolOutcome } from '../tools/outcome.js';
import { describeCall, type Run } from './run.js';
import { answerCall, describeIssues, failure, WITHHELD, type Call, type CallResult } from './turn.js';

/** These say nothing of the call, so it stays open and the run stops. */
const INTERRUPTIONS: Partial<Record<AiErrorCode, string>> = {
  cancelled: 'The run was cancelled.',
  closed: 'The executor or its registry is closing.',
  lease_lost: 'The run was cancelled, or this replica lost its lease on it.',
  store_failed: "The store could not record a tool's intent, so the tool was not run.",
};

const NO_SUCH_TOOL = 'There is no such tool now.';

function explain({ part }: Call, { state, code, message, issues = [] }: ToolFailure): string {
  if (state === 'invalid') {
    // The executor was given no arguments, and cannot know why.
    const found = part.arguments === undefined ? issuesOfInvalid(part.invalidArguments) : issues;
    return `The arguments are not valid. Mend this and call again:\n${describeIssues(found)}`;
  }
  if (state === 'denied') return 'Denied: this call is not permitted.';
  if (state === 'unknown-tool') return NO_SUCH_TOOL;
  if (state === 'overloaded') return 'The tool is busy, and did not run. It can be called again.';
  return (
    message ??
    (code === 'timeout' ? 'The tool timed out, and had no effect.' : 'The tool failed, and had no effect.')
  );
}

const keyOf = (run: Run, call: Call): string => `${run.runId}:${call.id}`;

export function finishCall(run: Run, call: Call, state: OutcomeState, result: CallResult): void {
  answerCall(call, result);
  run.audience?.tell({ type: 'tool_result', ...describeCall(call), state, content: result.content });
}

function addReceipt(
  { state: { receipts } }: Run,
  { id, part }: Call,
  executionId: string,
  state: OutcomeState,
): void {
  const known = receipts.findIndex((receipt) => receipt.executionId === executionId);
  receipts[known === -1 ? receipts.length : known] = { id, name: part.name, executionId, state };
}

function applyOutcome(run: Run, call: Call, outcome: ToolOutcome<Json | undefined>): void {
  addReceipt(run, call, outcome.executionId, outcome.state);
  if (outcome.state === 'succeeded')
    return finishCall(run, call, outcome.state, {
      content: outcome.result === undefined ? 'Done.' : outcome.result,
    });
  if (outcome.state === 'uncertain') {
    call.status = 'uncertain';
    run.audience?.tell({
      type: 'tool_result',
      ...describeCall(call),
      state: outcome.state,
      content: undefined,
    });
    return;
  }
  const interruption = outcome.code && INTERRUPTIONS[outcome.code];
  if (interruption) throw new AiError(outcome.code!, interruption);
  finishCall(run, call, outcome.state, call.supplied ? WITHHELD : failure(explain(call, outcome)));
}

async function runCall(run: Run, call: Call): Promise<void> {
  const { settings, principal, deps, lease } = run;
  const { name, arguments: given } = call.part;
  if (!settings.executor) return finishCall(run, call, 'unknown-tool', failure(NO_SUCH_TOOL));
  const approved = call.approved === true;
  const invocation = {
    name,
    arguments: given,
    principal: principal!,
    deps,
    key: keyOf(run, call),
    lease,
    mayDefer: lease !== undefined,
    external: call.supplied !== undefined,
    approved,
  };
  const outcome = await settings.executor.execute(invocation, run.scope);
  if (outcome.state !== 'deferred') return applyOutcome(run, call, outcome);
  // It has just been validated and authorized again, which is all that a supplied result was waiting for.
  if (call.supplied)
    return finishCall(run, call, call.supplied.isError ? 'failed' : 'succeeded', call.supplied);
  // A tool whose mode has changed since the decision needs one of the other kind.
  run.state.decided = run.state.decided.filter((id) => id !== call.id);
  call.status = 'deferred';
  call.mode = outcome.mode === 'external' ? 'external' : 'requires-approval';
  run.audience?.tell({ type: 'tool_deferred', ...describeCall(call), execution: call.mode });
}

/** The open calls in order, in groups that run at once. A sequential tool is a group by itself. */
function groupsOf({ settings, state }: Run): Call[][] {
  const groups: Call[][] = [[]];
  for (const call of state.turn!.calls) {
    if (call.status !== 'open') continue;
    if (settings.executor?.find(call.part.name)?.sequential) groups.push([call], []);
    else groups.at(-1)!.push(call);
  }
  return groups;
}

/** Runs the turn's open calls, as far as the first group that leaves one undecided or in doubt. */
export async function executeTurn(run: Run): Promise<void> {
  for (const group of groupsOf(run)) {
    // Every call of the group has its outcome before the run moves, or one that acted could go unnoticed.
    const settled = await Promise.allSettled(group.map((call) => runCall(run, call)));
    if (group.some((call) => call.status === 'uncertain')) return;
    for (const each of settled) if (each.status === 'rejected') throw each.reason;
    if (group.some((call) => call.status !== 'done')) return;
  }
}

/** Learns from the journal what became of the calls that another replica, or an earlier resume, left unfinished. */
export async function recoverCalls(run: Run, journal: Journal, scope: Scope): Promise<void> {
  const unfinished =
    run.state.turn?.calls.filter(({ status }) => status === 'open' || status === 'uncertain') ?? [];
  // So they must stand in the history, should the journal not answer.
  for (const call of unfinished) call.status = 'uncertain';
  const priors = await callHost('the store', scope, () =>
    Promise.all(unfinished.map((call) => journal.recover(keyOf(run, call)))),
  );
  for (const [at, call] of unfinished.entries()) {
    const prior = priors[at];
    const voided = run.state.receipts.find(
      ({ id, state, executionId }) =>
        id === call.id && state === 'uncertain' && executionId !== prior?.executionId,
    );
    if (voided) addReceipt(run, call, voided.executionId, 'failed');
    if (prior) applyOutcome(run, call, prior as ToolOutcome<Json | undefined>);
    // It never started, or the host found that it had no effect. It runs again, under the same key.
    else call.status = 'open';
  }
}
