import { setTimeout as sleep } from 'node:timers/promises';
import { Type } from 'typebox';
import { createAgent, type AgentEvent, type Decision } from 'sluice-ai/agent';
import { createToolExecutor, defineTool } from 'sluice-ai/tools';
import { needsApproval, RUN_LEASE_MS, TENANT } from './protocol.js';
import type { Command, PaymentRequest, Window } from './protocol.js';
import type { Host } from './replica.js';

const SWEEP_MS = 200;

const WINDOW_AFTER: Partial<Record<AgentEvent['type'], Window>> = {
  step_start: 'during a model request',
  part_end: 'saving a reply',
  tool_result: 'saving the result',
  tool_deferred: 'saving a pause',
};

/** A replica whose agent pays for orders. A run's subject is its order, so that a listing shows which it is for. */
export function shop(host: Host): (command: Command) => void {
  const { store, registry, provider, tell, codeOf } = host;
  const busy = new Set<string>();
  let aim: Extract<Command, { type: 'aim' }> | undefined;

  function enter(order: string, window: Window): void {
    if (!busy.has(order)) return;
    tell({ type: 'entered', order, window });
    if (aim?.window !== window) return;
    const { signal } = aim;
    aim = undefined;
    tell({ type: 'struck' });
    process.kill(process.pid, signal);
  }

  const pay = defineTool({
    name: 'pay',
    description: 'Pays for an order.',
    schema: Type.Object({ order: Type.String() }),
    sideEffect: !host.unprotected,
    execution: ({ order }) => (needsApproval(order) ? 'requires-approval' : 'immediate'),
    authorize(_context, { order }) {
      enter(order, 'writing the intent');
      return true;
    },
    // It ignores its signal, as the worst handler would.
    async handler({ idempotencyKey, executionId }, { order }) {
      enter(order, 'between intent and payment');
      const request: PaymentRequest = { order, idempotencyKey, executionId, pid: process.pid };
      // The service sends its headers once it has paid, and its body a little later.
      const response = await fetch(host.paymentsUrl!, { method: 'POST', body: JSON.stringify(request) });
      enter(order, 'between payment and reply');
      const receipt: unknown = await response.json();
      enter(order, 'writing the outcome');
      return receipt;
    },
  });
  const executor = createToolExecutor({
    authenticate: (order: string) => ({ tenant: TENANT, subject: order }),
    tools: [pay],
    timeoutMs: 4000,
    store,
    registry,
  });
  const agent = createAgent({ name: 'shop', provider, executor, leaseMs: RUN_LEASE_MS, registry });

  async function follow(order: string, events: AsyncIterable<AgentEvent>): Promise<void> {
    busy.add(order);
    enter(order, 'creating or claiming the run');
    let outcome = 'no last event';
    try {
      for await (const event of events) {
        const window = WINDOW_AFTER[event.type];
        if (window) enter(order, window);
        if ('result' in event) outcome = event.result.status;
      }
    } catch (error) {
      outcome = codeOf(error);
    }
    busy.delete(order);
    tell({ type: 'ended', order, outcome });
  }

  async function approve(runId: string, order: string): Promise<Decision[]> {
    const pending = await agent.pending(runId, { host: order });
    if (pending.length > 0) tell({ type: 'approving', order });
    return pending.map(({ id }) => ({ id, action: 'approve' }));
  }

  /** Every replica goes for every run that it finds, so they race for each. */
  async function sweep(): Promise<void> {
    const waiting = await agent.runs({ status: ['suspended', 'abandoned', 'paused', 'uncertain'] });
    const unreconciled = await executor.uncertain({ tenant: TENANT, limit: 1000 });
    for (const { runId, status, subject: order } of waiting) {
      if (status === 'uncertain' && unreconciled.some((execution) => execution.runId === runId)) continue;
      const decisions = status === 'paused' ? await approve(runId, order) : [];
      if (!busy.has(order)) void follow(order, agent.resumeStream(runId, decisions, { host: order }));
    }
  }

  async function keepSweeping(): Promise<void> {
    while (registry.status().state === 'open') {
      await sweep().catch(codeOf);
      await sleep(SWEEP_MS);
    }
  }
  void keepSweeping();

  return (command) => {
    if (command.type === 'aim') aim = command;
    if (command.type === 'order')
      void follow(command.order, agent.stream(command.order, { host: command.order }));
  };
}
