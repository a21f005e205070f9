import { Bookkeeper } from '../budget/bookkeeper.js';
import { budget as budgetShape, type Budget } from '../budget/budget.js';
import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { requireSingleAttempt } from '../calls/qualification.js';
import type { RequestMessage } from '../model/request.js';
import { read } from '../runtime/check.js';
import { AiError, callbackFailed } from '../runtime/errors.js';
import type { Principal } from '../runtime/principal.js';
import type { StoredRun } from '../store/contract.js';
import { findRun, identify, requireStore, type Credentials } from './access.js';
import {
  parseCheckpoint,
  serializeCheckpoint,
  type Checkpoint,
  type Saved,
  type SerializedCheckpoint,
} from './checkpoint.js';
import { alreadyDecided, applyDecisions, type Ruling } from './decisions.js';
import type { Inbox } from './pending.js';
import type { RunRecord } from './run-record.js';
import type { Audience, Run } from './run.js';
import type { AgentSettings } from './settings.js';
import { finishCall, recoverCalls } from './tool-step.js';

/** A checked call of `run`, `stream`, `resume` or `resumeStream`. */
export interface RunRequest {
  readonly settings: AgentSettings;
  readonly runId: string;
  readonly from: { readonly messages: RequestMessage[] } | { readonly rulings: readonly Ruling[] };
  readonly options: Credentials & {
    readonly signal?: AbortSignal;
    readonly deps?: unknown;
    readonly pendingMessages?: Inbox;
    readonly requestId?: string;
    readonly budget?: Budget;
  };
}

/** What opening a run needs of its task. */
export interface Opener {
  readonly scope: Scope;
  readonly record: RunRecord | undefined;
  readonly audience: Audience | undefined;
  /** The run is this caller's from now on, so its history may be shown and its row written. */
  opened(run: Run): void;
}

const DEFAULT_MAX_REQUESTS = 25;

const limitsOf = ({ account: _account, estimator: _estimator, ...limits }: Budget = {}): Budget => limits;

function agentBudget({ budget }: AgentSettings, principal: Principal | undefined): Budget | undefined {
  if (typeof budget !== 'function') return budget;
  let given: unknown;
  try {
    given = budget(principal);
  } catch (thrown) {
    throw callbackFailed('budget', thrown);
  }
  return read(budgetShape, given, 'budget()', 'callback_failed');
}

function makeRun(
  { settings, runId, options }: RunRequest,
  opener: Opener,
  principal: Principal | undefined,
  checkpoint: Checkpoint,
): Run {
  const { entries, lostRequests, remainingMs, ...saved } = checkpoint;
  const own = agentBudget(settings, principal);
  const budget = { maxRequests: DEFAULT_MAX_REQUESTS, ...own, ...saved.budget, ...options.budget };
  if (own ?? options.budget) requireSingleAttempt(settings.provider, settings.qualifiedProvider);
  if (saved.hasAccount && !budget.account) {
    throw new AiError(
      'invalid_request',
      'The run is charged to an account. Pass it again, as options.budget.account.',
    );
  }
  const book = new Bookkeeper(budget, entries, lostRequests);
  const { scope, record, audience } = opener;
  const spentMs = Math.max(0, settings.timeoutMs - remainingMs);
  return {
    settings,
    runId,
    scope: { ...scope, deadlineAt: scope.deadlineAt - spentMs, ledger: book },
    principal,
    deps: options.deps,
    requestId: options.requestId ?? saved.requestId,
    state: {
      ...saved,
      budget: { ...saved.budget, ...limitsOf(options.budget) },
      hasAccount: budget.account !== undefined,
    },
    book,
    lease: record?.lease,
    inbox: options.pendingMessages,
    audience,
  };
}

/** A run as a store keeps it: whole, or as a change to what is `saved`. */
export function checkpointOf(
  { settings, scope, state, book, inbox }: Run,
  saved?: Saved,
): SerializedCheckpoint {
  const remainingMs = Math.max(0, Math.ceil(scope.deadlineAt - scope.owner.clock.now()));
  const pending = state.pending.concat(inbox?.peek() ?? []);
  return serializeCheckpoint(
    {
      ...state,
      pending,
      entries: book.ledger.entries,
      lostRequests: book.lostRequests || undefined,
      remainingMs,
    },
    settings.maxStateBytes,
    saved,
  );
}

async function start(
  request: RunRequest,
  messages: RequestMessage[],
  opener: Opener,
  principal: Principal | undefined,
): Promise<void> {
  const { settings, options, runId } = request;
  const empty = {
    pending: [],
    receipts: [],
    decided: [],
    offered: [],
    entries: [],
    budget: {},
    hasAccount: false,
  };
  const counters = { steps: 0, toolCalls: 0, outputRetries: 0, remainingMs: settings.timeoutMs };
  const run = makeRun(request, opener, principal, {
    messages,
    ...empty,
    ...counters,
    requestId: options.requestId,
  });
  const { record, scope } = opener;
  opener.opened(run);
  if (record) {
    const state = checkpointOf(run);
    await callHost('the store', scope, () => record.create(principal!, state));
  }
  run.audience?.tell({ type: 'run_start', runId });
}

function requireResumable(
  { status, version }: StoredRun,
  settings: AgentSettings,
  rulings: readonly Ruling[],
): void {
  if (status === 'expired')
    throw new AiError('run_expired', 'The run waited longer than pauseTtlMs, and can no longer be resumed.');
  const waits = status === 'suspended' || status === 'abandoned' || status === 'uncertain';
  if (status !== 'paused' && !waits)
    throw new AiError('conflict', `The run is ${status}, and cannot be resumed. A decision is final.`);
  if (version !== settings.version) {
    throw new AiError(
      'version_mismatch',
      `The run was started by version '${version}' of the agent, and this is version '${settings.version}'.`,
    );
  }
  if (waits && rulings.length > 0) throw alreadyDecided();
  // A sweep brings no decisions, and another replica may have taken the run as far as a pause since it was listed.
  if (!waits && rulings.length === 0)
    throw new AiError('conflict', 'The run is paused, and takes one decision for each pending call.');
}

async function resume(
  request: RunRequest,
  rulings: readonly Ruling[],
  opener: Opener,
  principal: Principal,
): Promise<void> {
  const { settings, runId } = request;
  const { scope, record } = opener;
  const stored = await findRun(settings, { runId, action: 'resume', principal }, scope);
  requireResumable(stored, settings, rulings);
  const run = makeRun(request, opener, stored.initiator, parseCheckpoint(stored));
  const denied = stored.status === 'paused' ? applyDecisions(run.state, rulings) : [];
  if (stored.status === 'abandoned' && !run.state.turn) run.book.lostRequests++;

  // The decisions are written with the claim, so they stand even if this replica dies next.
  const state = checkpointOf(run);
  await callHost('the store', scope, () => record!.claim(stored.revision, state));
  opener.opened(run);
  run.audience?.tell({ type: 'run_start', runId });
  for (const call of denied) finishCall(run, call, 'denied', call.result!);
  if (stored.status !== 'paused') await recoverCalls(run, requireStore(settings).journal, scope);
}

/** The first step of a run: says who is calling, then makes the run or claims it from the store. */
export async function openRun(request: RunRequest, opener: Opener): Promise<void> {
  const { settings, from, options } = request;
  if ('rulings' in from) requireStore(settings);
  const principal = await identify(settings, options, opener.scope);
  await ('messages' in from
    ? start(request, from.messages, opener, principal)
    : resume(request, from.rulings, opener, principal!));
}
