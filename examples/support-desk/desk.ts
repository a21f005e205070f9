// Everything that the desk asks of Sluice: a provider, two tools, an agent and a structured client.
import { createOpenAICompatibleProvider, createRegistry, withRetry, type Budget } from 'sluice-ai';
import { createAgent, type RunContext } from 'sluice-ai/agent';
import { createInspector } from 'sluice-ai/inspect';
import type { StoredAccount } from 'sluice-ai/store';
import { createStructuredClient } from 'sluice-ai/structured';
import { createScriptedProvider } from 'sluice-ai/testing';
import { createToolExecutor, defineTool, ToolRefusal, type Principal } from 'sluice-ai/tools';
import { z } from 'zod';
import { saveProgress, type ChatDeps } from './chats.js';
import { db } from './database.js';
import { script } from './script.js';
import { findOrder, payments, TENANTS } from './shop.js';

export const inspector = createInspector();
export const registry = createRegistry({ inspect: inspector.inspect });

// Made-up prices. Put your model's here.
const pricing = {
  id: 'example',
  version: '1',
  currency: 'USD',
  inputMicrosPerMillionTokens: 3_000_000,
  outputMicrosPerMillionTokens: 15_000_000,
};

const { AI_BASE_URL: baseUrl, AI_API_KEY: apiKey, AI_MODEL: model } = process.env;
const isReal = Boolean(baseUrl || apiKey || model);
export const modelName = isReal ? model : 'A script, not a model';

const provider = withRetry(
  isReal
    ? createOpenAICompatibleProvider({ baseUrl, apiKey, model: model!, registry, pricing })
    : createScriptedProvider(script, { registry, pricing }),
);

export const accountOf = (tenant: string): StoredAccount =>
  db.store.account(tenant, { period: 'day', maxCostMicros: TENANTS.get(tenant)!.dailyBudgetMicros });

export const budgetOf = ({ tenant }: Principal): Budget => ({
  account: accountOf(tenant),
  maxOutputTokensPerAttempt: 600,
});

const lookUpOrder = defineTool({
  name: 'look_up_order',
  description: "Gives an order's item, price and status.",
  schema: z.object({ orderId: z.string() }),
  sideEffect: false,
  authorize: ({ principal }, { orderId }) => findOrder(principal.tenant, orderId) !== undefined,
  handler: ({ principal }, { orderId }) => findOrder(principal.tenant, orderId),
});

const refundOrder = defineTool({
  name: 'refund_order',
  description: 'Refunds an order in full.',
  schema: z.object({ orderId: z.string() }),
  sideEffect: true,
  execution: 'requires-approval',
  authorize: ({ principal }, { orderId }) => findOrder(principal.tenant, orderId) !== undefined,
  async handler({ principal: { tenant }, idempotencyKey }, { orderId }) {
    const order = findOrder(tenant, orderId)!;
    // A refusal says that nothing happened. Any other exception makes the outcome uncertain.
    if (!(await payments.refund(order, idempotencyKey)))
      throw new ToolRefusal('That order has been refunded already.');
    return { refundedCents: order.cents };
  },
});

export const executor = createToolExecutor({
  authenticate: (user: Principal) => user,
  tools: [lookUpOrder, refundOrder],
  store: db.store,
  registry,
});

export const agent = createAgent({
  name: 'support',
  version: '1',
  // A run waits for these two: the first before each request, and the second before it completes.
  async instructions(context: RunContext<ChatDeps>) {
    await saveProgress(context);
    return "You work at a shop's support desk. Look an order up before you speak of it. Be brief.";
  },
  validators: [(answer, context) => saveProgress(context, answer)],
  provider,
  executor,
  budget: budgetOf,
  registry,
});

export const tickets = createStructuredClient({ provider, registry, maxAttempts: 2 });
