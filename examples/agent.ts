// An agent looks up an order, waits for a refund to be approved, and streams a typed answer.
import assert from 'node:assert/strict';
import { Type } from 'typebox';
import { DatabaseSync } from 'node:sqlite';
import { createAgent } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { createScriptedProvider } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';

const provider = createScriptedProvider([
  { toolCalls: [{ name: 'find_order', arguments: { id: 1042 } }] },
  { toolCalls: [{ name: 'refund', arguments: { id: 1042, cents: 2500 } }] },
  { text: ['{"refunded":true,"reply":"We have', ' refunded', ' your order."}'], delayMs: 20 },
]);

const findOrder = defineTool({
  name: 'find_order',
  description: 'Looks up an order.',
  schema: Type.Object({ id: Type.Integer() }),
  sideEffect: false,
  authorize: () => true,
  handler: (_context, { id }) => ({ id, status: 'lost', cents: 2500 }),
});

const refund = defineTool({
  name: 'refund',
  description: 'Refunds an order.',
  schema: Type.Object({ id: Type.Integer(), cents: Type.Integer({ minimum: 1 }) }),
  sideEffect: true,
  execution: ({ cents }) => (cents > 1000 ? 'requires-approval' : 'immediate'),
  authorize: ({ principal }) => principal.tenant === 'acme',
  handler: (_context, { id, cents }) => console.log(`Refunding ${cents} cents for order ${id}.`),
});

// With a file or PostgreSQL, any other process could resume the run.
const db = new DatabaseSync(':memory:');
const agent = createAgent({
  provider,
  instructions: 'You help customers with their orders.',
  tools: [findOrder, refund],
  output: Type.Object({ refunded: Type.Boolean(), reply: Type.String() }),
  outputMode: 'native',
  store: await sqliteStore(db),
});
const principal = { tenant: 'acme', subject: 'ada' };

const pause = await agent.run('Order 1042 never came.', { principal });
assert(pause.status === 'paused');
for (const call of pause.pending) console.log('Waiting for approval:', call.name, call.arguments);

const decisions = pause.pending.map(({ id }) => ({ id, action: 'approve' as const }));
for await (const event of agent.resumeStream(pause.runId, decisions, { principal })) {
  if (event.type === 'partial_output') console.log('So far:', event.value.reply);
  if (event.type === 'final_result') {
    const { output, ledger } = event.result;
    console.log(output, `after ${ledger.requests} requests and ${ledger.accountedTokens} tokens`);
  }
}

await assert.rejects(agent.resume(pause.runId, decisions, { principal }), { code: 'conflict' });
console.log('A second approval was refused.');

await agent.close();
await provider.close();
db.close();
