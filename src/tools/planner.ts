import { AsyncResource } from 'node:async_hooks';
import type { Scope } from '../calls/dispatch.js';
import { callHost } from '../calls/host-call.js';
import { openScope } from '../calls/root-call.js';
import type { ToolDefinition } from '../calls/options.js';
import {
  abortSignal,
  anything,
  callback,
  duration,
  field,
  integer,
  list,
  read,
  record,
  shape,
  string,
} from '../runtime/check.js';
import { AiError, callbackFailed, toAiError, withThrown, type AiErrorCode } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import type { Principal } from '../runtime/principal.js';
import type { ExecutorCore } from './executor-core.js';
import { effectOfReceipts, type Receipt, type ToolOutcome } from './outcome.js';

/** What a planner is told at each step. */
export interface PlannerContext {
  /** Counted from 1. */
  readonly step: number;
  readonly tools: readonly ToolDefinition[];
  /** The calls of the step before, in order. All of them succeeded. */
  readonly results: readonly {
    readonly name: string;
    readonly executionId: string;
    readonly result: unknown;
  }[];
  /** What is left, this step included. The planner must hold its model to `tokens`. */
  readonly remaining: { readonly steps: number; readonly calls: number; readonly tokens: number };
  readonly signal: AbortSignal;
}

/** One step of a planner. With no calls, the loop ends and `output` is its result. */
export interface Plan<Output> {
  /** All the input and output tokens that this step used. */
  readonly tokens: number;
  readonly calls?: readonly { readonly name: string; readonly arguments?: unknown }[] | undefined;
  readonly output?: Output;
}

/** The host's own way of asking a model what to do next. */
export type Planner<Output> = (context: PlannerContext) => Plan<Output> | PromiseLike<Plan<Output>>;

/** The budgets of `session.run`: 4 steps, 8 calls, 4,096 tokens and 10 minutes unless set. */
export interface LoopOptions {
  readonly maxSteps?: number | undefined;
  readonly maxCalls?: number | undefined;
  readonly maxTokens?: number | undefined;
  readonly timeoutMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly deps?: unknown;
}

/** A loop that its planner ended. */
export interface LoopResult<Output> {
  readonly output: Output | undefined;
  readonly steps: number;
  readonly tokens: number;
  readonly receipts: readonly Receipt[];
}

/** A loop that stopped early. Its receipts say what had run: repeating the loop would run those again. */
export class ToolLoopError extends AiError {
  override readonly name: string = 'ToolLoopError';
  readonly receipts: readonly Receipt[];

  constructor(code: AiErrorCode, message: string, receipts: readonly Receipt[]) {
    super(code, message, { effect: effectOfReceipts(receipts) });
    this.receipts = receipts;
  }
}

interface Session {
  readonly core: ExecutorCore;
  readonly owner: Owner;
  readonly principal: Principal;
}

const loopOptions = shape(
  {},
  {
    maxSteps: integer(1),
    maxCalls: integer(0),
    maxTokens: integer(1),
    timeoutMs: duration(),
    signal: abortSignal,
    deps: anything,
  },
);

// A provider's tool calls have more fields, and can be passed as they are.
const plannedCall = (value: unknown): { name: string; arguments: unknown } => {
  const { name, arguments: args = {}, invalidArguments } = record(value);
  return {
    name: field('name', () => string(name)),
    arguments: invalidArguments === undefined ? args : undefined,
  };
};
const plan = shape({ tokens: integer(0) }, { calls: list(plannedCall), output: anything });

async function ask(
  planner: Planner<unknown>,
  scope: Scope,
  context: Omit<PlannerContext, 'signal'>,
): Promise<ReturnType<typeof plan>> {
  const answer = await callHost('the planner', scope, async (signal) => {
    try {
      return await planner({ ...context, signal });
    } catch (thrown) {
      throw callbackFailed('The planner', thrown);
    }
  });
  return read(plan, answer, 'plan', 'callback_failed');
}

const overBudget = (option: string, limit: number): AiError =>
  new AiError('budget_exceeded', `The loop needs more than ${option} (${limit}).`);

export async function runPlanner<Output>(
  session: Session,
  planner: Planner<Output>,
  options: LoopOptions = {},
): Promise<LoopResult<Output>> {
  const { core, owner, principal } = session;
  read(callback(), planner, 'planner', 'invalid_request');
  const {
    maxSteps = 4,
    maxCalls = 8,
    maxTokens = 4096,
    timeoutMs = 600_000,
    signal,
    deps,
  } = read(loopOptions, options, 'options', 'invalid_request');
  const receipts: Receipt[] = [];
  let scope: Scope | undefined;
  try {
    scope = openScope(owner, signal, timeoutMs, new AsyncResource('SluiceToolLoop'));
    let results: PlannerContext['results'][number][] = [];
    for (let step = 1, tokens = 0; ; step++) {
      if (step > maxSteps) throw overBudget('maxSteps', maxSteps);
      if (tokens >= maxTokens) throw overBudget('maxTokens', maxTokens);
      const remaining = {
        steps: maxSteps - step + 1,
        calls: maxCalls - receipts.length,
        tokens: maxTokens - tokens,
      };
      const tools = core.tools().map((tool) => tool.shown);
      const { calls = [], output, ...used } = await ask(planner, scope, { step, tools, results, remaining });
      if ((tokens += used.tokens) > maxTokens) throw overBudget('maxTokens', maxTokens);
      if (calls.length === 0) return { output: output as Output | undefined, steps: step, tokens, receipts };
      // Refused whole, so that no plan is half carried out for want of budget.
      if (calls.length > remaining.calls) throw overBudget('maxCalls', maxCalls);

      results = [];
      for (const call of calls) {
        const outcome = (await core.execute({ ...call, principal, deps }, scope)) as ToolOutcome;
        const { state, executionId } = outcome;
        receipts.push({ executionId, state });
        if (outcome.state !== 'succeeded') {
          const code = outcome.code ?? 'tool_failed';
          throw new AiError(
            code,
            `The loop stopped at a call whose outcome is '${state}'. Its receipt is the last.`,
          );
        }
        results.push({ name: call.name, executionId, result: outcome.result });
      }
    }
  } catch (caught) {
    const error = toAiError(caught);
    throw withThrown(new ToolLoopError(error.code, error.message, receipts), error.thrown);
  } finally {
    scope?.root.reported();
  }
}
