import { setTimeout as sleep } from 'node:timers/promises';
import { AiError } from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import type { Store } from 'sluice-ai/store';
import { createScriptedProvider } from 'sluice-ai/testing';
import { createToolExecutor } from 'sluice-ai/tools';
import { RUN_LEASE_MS, TENANT } from './protocol.js';
import type { Services } from './services.js';

export type Operator = ReturnType<typeof startOperator>;

/** Looks each uncertain execution up at the payment service, and reconciles it. The replicas then resume its run. */
export function startOperator(store: Store, services: Services) {
  const executor = createToolExecutor({ authenticate: () => undefined, store });
  const agent = createAgent({ name: 'shop', provider: createScriptedProvider([]), executor });
  const uncertain = () => executor.uncertain({ tenant: TENANT, limit: 10_000 });
  /** Whether each was committed. */
  const reconciled = new Map<string, boolean>();
  let working = true;

  async function reconcileAll(): Promise<void> {
    for (const execution of await uncertain()) {
      // A request that is still on its way to the service would not be found.
      if (Date.now() - execution.startedAt.getTime() < RUN_LEASE_MS) continue;
      const result = services.find(execution);
      await executor.reconcile(execution.executionId, { committed: result !== undefined, result });
      reconciled.set(execution.executionId, result !== undefined);
    }
  }

  async function work(): Promise<void> {
    while (working) {
      await reconcileAll().catch((error: unknown) => {
        // The database may be down, or the execution's own replica may have written the outcome after all.
        if (!(error instanceof AiError && ['store_failed', 'conflict'].includes(error.code))) throw error;
      });
      await sleep(200);
    }
  }
  const worked = work();

  return {
    reconciled,
    uncertain,
    runs: () => agent.runs({ limit: 10_000 }),
    async close() {
      working = false;
      await worked;
    },
  };
}
