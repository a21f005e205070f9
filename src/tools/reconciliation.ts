import { anything, boolean, field, integer, read, shape } from '../runtime/check.js';
import { AiError } from '../runtime/errors.js';
import { boundedJson } from '../runtime/json.js';
import { identifier } from '../runtime/principal.js';
import type { EffectRecord, ExecutionQuery, Journal, UncertainExecution } from '../store/contract.js';
import type { ExecutionSettings } from './execution.js';

/** What the host found out about an uncertain or contradicted execution. */
export interface Finding {
  readonly committed: boolean;
  /** What the handler would have returned, if the effect was committed. */
  readonly result?: unknown;
  /** Refuses, as if it did not exist, an execution of any other tenant. */
  readonly tenant?: string | undefined;
}

/** Finding out what uncertain executions did. These methods need a store, and authenticate nobody. */
export interface Reconciliation {
  /** A tenant's uncertain executions. */
  uncertain(query: ExecutionQuery): Promise<UncertainExecution[]>;
  /** A tenant's executions that were reconciled wrongly, as their `evidence` shows, until reconciled again or pruned. */
  contradicted(query: ExecutionQuery): Promise<UncertainExecution[]>;
  /**
   * Decides an uncertain one, and a run that it stopped can then be resumed. It also settles a contradicted one,
   * given the finding that agrees with its `evidence`.
   */
  reconcile(executionId: string, finding: Finding): Promise<void>;
}

export const PAGE_OPTIONS = { limit: integer(1, 10_000), after: identifier };

const query = shape({ tenant: identifier }, { executionId: identifier, ...PAGE_OPTIONS });
const finding = shape({ committed: boolean }, { result: anything, tenant: identifier });

export function reconciliation({ journal, maxResultBytes }: ExecutionSettings): Reconciliation {
  function required(): Journal {
    if (journal) return journal;
    throw new AiError(
      'unsupported',
      'Uncertain executions are kept only in a store. Add `store: await sqliteStore(db)`.',
    );
  }

  function decision(value: unknown): { record: EffectRecord; tenant: string | undefined } {
    const { committed, result, tenant } = finding(value);
    const copy =
      result === undefined ? undefined : field('result', () => boundedJson(result, maxResultBytes));
    return { record: committed ? { state: 'succeeded', result: copy } : { state: 'void' }, tenant };
  }

  return {
    uncertain: async (given) => required().uncertain(read(query, given, 'query', 'invalid_request')),
    contradicted: async (given) => required().contradicted(read(query, given, 'query', 'invalid_request')),
    async reconcile(executionId, given) {
      const { record, tenant } = read(decision, given, 'finding', 'invalid_request');
      await required().reconcile(
        read(identifier, executionId, 'executionId', 'invalid_request'),
        record,
        tenant,
      );
    },
  };
}
