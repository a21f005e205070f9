import { randomUUIDv7 } from 'node:crypto';
import { budget } from '../budget/budget.js';
import { requestId } from '../calls/options.js';
import { abortSignal, anything, list, read, shape } from '../runtime/check.js';
import { identifier, principal } from '../runtime/principal.js';
import { readDecisions } from './decisions.js';
import type { RunRequest } from './opening.js';
import { inboxOf } from './pending.js';
import type { AgentSettings } from './settings.js';

/* Checks and copies what callers pass to an agent. */

const CALLER = { principal, host: anything, signal: abortSignal };
const RESUME = { ...CALLER, deps: anything, pendingMessages: inboxOf, requestId, budget };

export const callerOptions = shape({}, CALLER);
const resumeOptions = shape({}, RESUME);
const runOptions = shape({}, { ...RESUME, history: list(anything) });

export const readRunId = (runId: unknown): string => read(identifier, runId, 'runId', 'invalid_request');

export function newRunRequest(settings: AgentSettings, input: unknown, given: unknown): RunRequest {
  const { history = [], ...options } = read(runOptions, given ?? {}, 'options', 'invalid_request');
  const added = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  const messages = settings.readMessages(Array.isArray(added) ? history.concat(added) : added);
  // An id that sorts by time goes to the end of a store's index. A random one would add a page to each commit.
  return { settings, runId: randomUUIDv7(), from: { messages }, options };
}

export const resumeRequest = (
  settings: AgentSettings,
  runId: unknown,
  decisions: unknown,
  given: unknown,
): RunRequest => ({
  settings,
  runId: readRunId(runId),
  from: { rulings: readDecisions(decisions, settings.executor?.settings.maxResultBytes ?? 0) },
  options: read(resumeOptions, given ?? {}, 'options', 'invalid_request'),
});
