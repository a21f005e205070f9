import type { AsyncResource } from 'node:async_hooks';
import type { Reserver } from '../budget/bookkeeper.js';
import type { Capabilities } from '../model/capabilities.js';
import type { InputLimits } from '../model/read-messages.js';
import type { ChatResult, PartEvent } from '../model/reply.js';
import type { ModelRequest } from '../model/request.js';
import type { AiError } from '../runtime/errors.js';
import type { Owner } from '../runtime/owner.js';
import type { Pool, PoolStatus } from '../runtime/pool.js';
import type { RootTask } from '../runtime/root-task.js';
import type { Task } from '../runtime/task.js';

/** What flows down from a root call to every dispatch beneath it. */
export interface Scope {
  /** The owner that the host called. Its registry is the root of the tree, and its clock keeps the deadline. */
  readonly owner: Owner;
  readonly root: RootTask;
  /** The task above: it gives the parent actor, and passes a stop down. */
  readonly parent: Task;
  readonly deadlineAt: number;
  /** The time that the caller allowed, or infinity beneath a policy that allows no more. A breaker reads it. */
  readonly hurriedMs: number;
  /** The caller's async context, in which every host callback runs. */
  readonly context: AsyncResource;
  /** Limits wrapped around the provider, outermost first. Taking slots in one order rules out deadlock. */
  readonly pools: readonly Pool[];
  readonly ledger: Reserver | undefined;
}

/** Where a dispatch reports: any number of events, then one `succeed` or `fail`. No method may throw. */
export interface Sink {
  /** Returns false to ask for a pause until `whenReady` calls back. */
  event(event: PartEvent): boolean;
  whenReady(resume: () => void): void;
  succeed(result: ChatResult): void;
  fail(error: AiError): void;
}

/** All there is to a provider. Its public methods derive from `dispatch`, and a policy wraps only that. */
export interface ProviderCore {
  readonly name: string;
  readonly capabilities: Capabilities;
  readonly limits: InputLimits;
  readonly owner: Owner;
  readonly timeoutMs: number;
  /** The most that can ever run at once through this provider. */
  readonly maxConcurrent: number;
  readonly status: () => PoolStatus;
  readonly dispatch: (request: ModelRequest, scope: Scope, sink: Sink) => void;
}

/** The deadline of work that has a time limit of its own. */
export const deadlineWithin = (scope: Scope, timeoutMs: number): number =>
  Math.min(scope.deadlineAt, scope.owner.clock.now() + timeoutMs);
