import { AsyncResource } from 'node:async_hooks';
import type { Scope } from '../calls/dispatch.js';
import { openScope } from '../calls/root-call.js';
import { abortSignal, anything, read, shape } from '../runtime/check.js';
import type { AiError } from '../runtime/errors.js';
import type { Closeable, Owner } from '../runtime/owner.js';
import type { Principal } from '../runtime/principal.js';
import type { ExecutorCore } from './executor-core.js';
import type { ToolOutcome } from './outcome.js';
import { runPlanner, type LoopOptions, type LoopResult, type Planner } from './planner.js';
import type { Tool } from './tool.js';

/** The options of one execution. */
export interface ExecuteOptions {
  readonly signal?: AbortSignal | undefined;
  /** Handed to the tool's callbacks as `context.deps`. */
  readonly deps?: unknown;
}

/** The result type of the tool called `Name`, where it is among those that the executor was made with. */
export type ResultOf<Tools extends Tool, Name extends string> = [Extract<Tools, { name: Name }>] extends [
  never,
]
  ? unknown
  : Extract<Tools, { name: Name }> extends Tool<string, infer Result>
    ? Result
    : unknown;

/** An executor's tools, bound to one authenticated principal. Closing it aborts and drains its own work. */
export interface ToolSession<Tools extends Tool = Tool> extends Closeable {
  readonly principal: Principal;
  /** Validates, authorizes and runs one call, once. Whatever happens to it is an outcome, not a rejection. */
  execute<Name extends Tools['name'] | (string & {})>(
    name: Name,
    args: unknown,
    options?: ExecuteOptions,
  ): Promise<ToolOutcome<ResultOf<Tools, Name>>>;
  /** Runs the calls that a planner asks for, step by step, until it asks for none. */
  run<Output>(planner: Planner<Output>, options?: LoopOptions): Promise<LoopResult<Output>>;
}

const executeOptions = shape({}, { signal: abortSignal, deps: anything });

export function createSession(core: ExecutorCore, owner: Owner, principal: Principal): ToolSession {
  async function execute(name: string, args: unknown, options: ExecuteOptions = {}): Promise<ToolOutcome> {
    const { signal, deps } = read(executeOptions, options, 'options', 'invalid_request');
    let scope: Scope;
    try {
      scope = openScope(owner, signal, Infinity, new AsyncResource('SluiceTool'));
    } catch (refusal) {
      return core.refuse(name, 'cancelled', (refusal as AiError).code);
    }
    const outcome = await core.execute({ name, arguments: args, principal, deps }, scope);
    scope.root.reported();
    return outcome as ToolOutcome;
  }

  return Object.freeze({
    principal,
    execute: execute as ToolSession['execute'],
    run: (planner, options) => runPlanner({ core, owner, principal }, planner, options),
    ...owner.closeable(),
  } satisfies ToolSession);
}
