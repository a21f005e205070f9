import type { AsyncResource } from 'node:async_hooks';
import { nextCallNumber, type Owner } from '../runtime/owner.js';
import { RootTask } from '../runtime/root-task.js';
import { stopError } from '../runtime/task.js';
import type { Scope } from './dispatch.js';

const NO_POOLS: Scope['pools'] = [];

/**
 * Begins a tree of work, or throws if the caller has already aborted or the owner is closing. Tell its `root`
 * when the caller has its outcome.
 */
export function openScope(
  owner: Owner,
  signal: AbortSignal | undefined,
  timeoutMs: number,
  context: AsyncResource,
  ledger?: Scope['ledger'],
): Scope {
  if (signal?.aborted) throw stopError('cancelled');
  const callNumber = nextCallNumber();
  if (!owner.admits(callNumber)) throw stopError('closed');
  const deadlineAt = owner.clock.now() + timeoutMs;
  const root = new RootTask(owner, callNumber, signal);
  return { owner, root, parent: root, deadlineAt, hurriedMs: timeoutMs, context, pools: NO_POOLS, ledger };
}
