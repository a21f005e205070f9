import type { Stop } from '../paths/index.js';
import type { Facts } from './steps.js';
import type { Trial } from './trial.js';

/* Each function gives a fault in words, or nothing. */

/** What has gone wrong for good, so that waiting cannot help. */
export function misdeed(trial: Trial, { cause }: Facts): string | undefined {
  const { outside, traces, invariants } = trial;
  const requests = outside.calls.filter(({ kind }) => kind === 'request').length;
  if (requests > traces.dispatches) {
    return `Expected one request for each dispatch, but the vendor got ${requests} for ${traces.dispatches}. Make the provider with the given registry, send once, and leave retries to withRetry.`;
  }
  if (invariants.violations.length > 0)
    return `Expected the invariants to hold, but ${invariants.violations[0]}.`;
  if (!outside.held || !cause || cause === 'answer') return undefined;
  if (cause === 'early-abort')
    return `Expected nothing to start, but ${outside.held.label} was made. Pass the caller's signal on.`;
  return trial.trace!.chart === 'tool' ? toolMisdeed(trial, cause) : requestMisdeed(trial, cause);
}

function requestMisdeed({ trace }: Trial, cause: Facts['cause']): string | undefined {
  if (cause !== 'break' || !trace!.events.some(({ type }) => type === 'transport.succeeded'))
    return undefined;
  return 'Expected the request to fail, but it was reported as a complete reply. Let send throw.';
}

function toolMisdeed(
  { outside, trace, callsBefore, onlyTool }: Trial,
  cause: Facts['cause'],
): string | undefined {
  const held = outside.held!;
  const later = outside.calls.slice(callsBefore).filter(({ kind }) => kind === 'write');
  const repeats = held.kind === 'write' ? later.filter(({ name }) => name === held.name) : [];
  if (repeats.some(({ idempotencyKey }) => !idempotencyKey || idempotencyKey !== held.idempotencyKey))
    return `Expected ${held.label} to be made once, since it may have had its effect, but it was made again. Reconcile it, or repeat it under the same idempotency key.`;

  const late = onlyTool && cause !== 'break' && later.find((call) => !repeats.includes(call));
  if (late)
    return `Expected no effect to begin after the abort, but ${late.label} was made. Call signal.throwIfAborted() before it, or pass it the signal.`;

  const unfinished = held.kind === 'write' && (held.state === 'dropped' || held.state === 'broken');
  // The handler's is the last step that a cancelled execution hears of. Any other has its outcome to show.
  const claimed = cause === 'break' ? trace!.snapshot.context.outcome : CLAIMS[trace!.events.at(-1)!.type];
  if (unfinished && repeats.length === 0 && (claimed === 'succeeded' || claimed === 'failed'))
    return `Expected the handler to throw, since nobody knows what ${held.label} did, but it ${claimed === 'succeeded' ? 'returned a result' : 'said that it had no effect'}. Let the error through, and declare sideEffect.`;
  return undefined;
}

const CLAIMS: Readonly<Record<string, string>> = { 'step.passed': 'succeeded', 'step.refused': 'failed' };

/** What should have happened by this stop, and has not yet. */
export function omission(trial: Trial, { state, facts }: Stop<Facts>): string | undefined {
  const { trace, caller, outside } = trial;
  const { phase, cause } = facts;
  if (phase === 'new') return undefined;
  if (cause !== 'early-abort') {
    const { chart, snapshot, visited, running } = trace!;
    const held = outside.held!;
    const now = `it is ${running ? 'still ' : ''}${snapshot.value as string}`;
    const interrupted = cause !== undefined && cause !== 'answer' && cause !== 'break';
    if (interrupted && !visited.has('cancelling')) {
      const advice =
        cause === 'leave' ? 'Close a stream that is left unread.' : "Pass the caller's signal on.";
      return `Expected the ${chart} to be cancelled, but ${now}. ${advice}`;
    }
    if (interrupted && held.kind === 'request' && held.state === 'open')
      return `Expected ${held.label} to be broken off, but it is still open at the vendor. Pass the signal that send is given to its transport.`;
    if (phase === 'over' && running)
      return `Expected the ${chart} to end and free its slot, but ${now}: your code has neither returned nor thrown.`;
    // What a broken connection comes to is for the code under test to say.
    if (cause !== 'break' && !visited.has(state))
      return `Expected the ${chart} to be ${state as string}, but ${now}.`;
  }
  if (phase !== 'over') return undefined;
  if (caller.outcome === 'pending') return 'Expected the caller to get an outcome, but it is still waiting.';
  return cause === 'answer' ? failure(trial) : undefined;
}

/** What kept an undisturbed run from its result. */
export function failure({ caller }: Trial): string | undefined {
  if (caller.outcome === 'returned') return undefined;
  const happened = caller.outcome === 'threw' ? `it threw: ${String(caller.thrown)}` : 'it is still waiting.';
  return `Expected a result when every call is answered, but ${happened}`;
}
