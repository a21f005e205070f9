import { Invalid, isRecord, type Check } from '../runtime/check.js';
import type { Json } from '../runtime/json.js';
import type { Principal } from '../runtime/principal.js';

/*
 * What the executor and the agent need of a store. Every method settles within the store's own timeout, and
 * rejects only with an `AiError`. Times are the database's. A read sees the writes that this process began
 * before it.
 */

/** A replica's exclusive hold on a run. */
export interface RunLease {
  readonly runId: string;
  readonly token: string;
}

/** A side effect that is about to start. */
export interface Intent extends Principal {
  readonly executionId: string;
  /** The idempotency key. No execution of a key begins while another may have had its effect. */
  readonly key: string;
  readonly tool: string;
  readonly arguments: Json;
  /** After this long without an outcome, its replica is taken for dead and the execution is uncertain. */
  readonly timeoutMs: number;
  /** Within a run, the intent is committed only while this lease holds. */
  readonly lease: RunLease | undefined;
}

/** How a side effect ended. `void` says that it did not happen, which frees its key. */
export interface EffectRecord {
  readonly state: 'succeeded' | 'uncertain' | 'void';
  readonly result?: Json | undefined;
}

/** The execution that stands for a key. One that is still running counts as uncertain. */
export interface PriorEffect extends EffectRecord {
  readonly executionId: string;
  readonly state: 'succeeded' | 'uncertain';
}

/** An execution that may or may not have had its effect, with what it takes to find out. */
export interface UncertainExecution extends Principal {
  readonly executionId: string;
  readonly idempotencyKey: string;
  readonly tool: string;
  readonly arguments: Json;
  readonly runId: string | undefined;
  readonly startedAt: Date;
  /** What the handler did after the execution had been called uncertain. */
  readonly evidence: EffectRecord | undefined;
}

/** Which of a tenant's executions to list: `limit` of them (100), oldest first, after the one whose id is `after`. */
export interface ExecutionQuery {
  readonly tenant: string;
  /** Only this execution, if it would be listed. */
  readonly executionId?: string | undefined;
  readonly limit?: number | undefined;
  readonly after?: string | undefined;
}

/** The durable record of side effects. */
export interface Journal {
  /** Commits an intent, unless its key has a prior execution. Rejects with `lease_lost` or `store_failed`. */
  begin(intent: Intent): Promise<PriorEffect | undefined>;
  /** Commits the outcome. If the execution already has one, this is kept as evidence instead. */
  finish(executionId: string, record: EffectRecord): Promise<void>;
  /** Keeps what a handler did after its execution was called uncertain. It never changes the state. */
  addEvidence(executionId: string, record: EffectRecord): Promise<void>;
  /** The prior execution of a key whose run has changed hands. One with no outcome is now marked uncertain. */
  recover(key: string): Promise<PriorEffect | undefined>;
  uncertain(query: ExecutionQuery): Promise<UncertainExecution[]>;
  /** Those that were reconciled one way, and whose evidence says the other. */
  contradicted(query: ExecutionQuery): Promise<UncertainExecution[]>;
  /**
   * Decides an uncertain execution, or a contradicted one as its evidence says. Rejects with `not_found`, or with
   * `conflict` if it is neither.
   */
  reconcile(executionId: string, record: EffectRecord, tenant: string | undefined): Promise<void>;
}

/** `abandoned` is a running run whose lease has lapsed, and `expired` a paused one that has waited too long. */
export type RunStatus =
  | 'running'
  | 'abandoned'
  | 'paused'
  | 'expired'
  | 'suspended'
  | 'uncertain'
  | 'completed'
  | 'failed'
  | 'cancelled';

/** A stored run, without its conversation. */
export interface RunSummary extends Principal {
  readonly runId: string;
  readonly status: RunStatus;
  /** The version of the agent that started it. */
  readonly version: string;
  readonly updatedAt: Date;
}

export interface StoredRun extends RunSummary {
  /** Changes with each checkpoint, release and claim. */
  readonly revision: number;
  /** JSON text, as it was last written whole. A run that has ended has none. */
  readonly state: string | undefined;
  /** The checkpoints since then, oldest first. */
  readonly changes: readonly string[];
}

/** What a write under a lease found. Unless it is `held`, the run must stop. A lapsed lease is `lost`. */
export type LeaseState = 'held' | 'cancelled' | 'lost';

export interface RunRelease {
  readonly status: 'paused' | 'suspended' | 'uncertain' | 'completed' | 'failed' | 'cancelled';
  /** The whole state. Without one, a run that has not ended keeps its last checkpoint. */
  readonly state: string | undefined;
  /** How long a paused run may wait. */
  readonly ttlMs?: number | undefined;
}

/** The runs of all agents. `agent` is an agent's name. */
export interface Runs {
  create(
    run: Principal & { agent: string; version: string; state: string },
    lease: RunLease,
    leaseMs: number,
  ): Promise<void>;
  /** `undefined` if this agent and tenant have no such run. */
  read(agent: string, tenant: string, runId: string): Promise<StoredRun | undefined>;
  /**
   * Takes a paused, suspended, uncertain or abandoned run that is still at this revision, and writes its state
   * in the same step. Of any number that try, one gets true.
   */
  claim(lease: RunLease, revision: number, state: string, leaseMs: number): Promise<boolean>;
  /** Extends the lease, and with a change makes a checkpoint in the same step. */
  renew(lease: RunLease, leaseMs: number, change?: string): Promise<LeaseState>;
  /** Gives up the lease, leaving the run in this status. */
  release(lease: RunLease, release: RunRelease): Promise<LeaseState>;
  /** Cancels a run that has not ended, at once: its lease allows no more writes. False if it had ended. */
  cancel(agent: string, tenant: string, runId: string): Promise<boolean>;
  /** The oldest first, after the run called `after`. */
  list(query: {
    agent: string;
    runId?: string | undefined;
    status?: readonly RunStatus[] | undefined;
    tenant?: string | undefined;
    limit: number;
    after?: string | undefined;
  }): Promise<RunSummary[]>;
}

export interface StoreParts {
  readonly journal: Journal;
  readonly runs: Runs;
}

/** The key under which a store keeps what hosts have no use for. */
export const PARTS: unique symbol = Symbol('sluice.store');

/** A store, as the executor and the agent take it. `sqliteStore` and `postgresStore` make one. */
export interface DurableStore {
  readonly [PARTS]: StoreParts;
}

export const storeParts: Check<StoreParts> = (value) => {
  const parts = isRecord(value) ? (value as Partial<DurableStore>)[PARTS] : undefined;
  if (!parts) throw new Invalid('must be a store, such as the result of `await sqliteStore(db)`');
  return parts;
};
