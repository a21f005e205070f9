// What a new user writes after reading the manual. scripts/check-install compiles it as an ES module and as
// CommonJS. Its exports are there so that their types must be named in a declaration file.
import assert from 'node:assert/strict';
import { DatabaseSync } from 'node:sqlite';
import { createOpenAICompatibleProvider, createRegistry, withRetry } from 'sluice-ai';
import { createAgent, defineOutput } from 'sluice-ai/agent';
import { sqliteStore } from 'sluice-ai/store';
import { createStructuredClient } from 'sluice-ai/structured';
import { createToolExecutor, defineTool } from 'sluice-ai/tools';
import { z } from 'zod';

const principal = { tenant: 'acme', subject: 'ada' };
const refunded: number[] = [];

export const registry = createRegistry();
export const provider = withRetry(
  createOpenAICompatibleProvider({
    baseUrl: process.env.AI_BASE_URL,
    apiKey: process.env.AI_API_KEY,
    model: 'any',
    registry,
  }),
);
export const client = createStructuredClient({ provider });

export const refund = defineTool({
  name: 'refund',
  description: 'Refunds the last order.',
  schema: z.object({ cents: z.int() }),
  sideEffect: true,
  execution: 'requires-approval',
  authorize: (_context, { cents }) => cents <= 5000,
  handler: (_context, { cents }) => ({ refunds: refunded.push(cents) }),
});
export const executor = createToolExecutor({ authenticate: () => principal, tools: [refund], registry });
export const ticket = defineOutput({ schema: z.object({ title: z.string() }) });
export const clerk = createAgent({ provider, output: { choices: { ticket } } });

export const fileTicket = (text: string) =>
  client.generate(text, { schema: z.object({ title: z.string(), priority: z.int() }) });

export const openDesk = async (database: DatabaseSync) =>
  createAgent({ provider, tools: [refund], store: await sqliteStore(database) });

async function main(): Promise<void> {
  const pieces: string[] = [];
  for await (const text of provider.stream('Why does a canal need locks?')) pieces.push(text);
  assert.deepEqual(pieces, ['Water ', 'lies ', 'level.']);

  const { data } = await fileTicket('File a ticket: export is broken.');
  assert.deepEqual(data, { title: 'Export is broken', priority: 1 });
  // @ts-expect-error The object is typed by its schema.
  assert.equal(data.owner, undefined);

  const database = new DatabaseSync(':memory:');
  const desk = await openDesk(database);
  const paused = await desk.run('Refund my order.', { principal });
  assert(paused.status === 'paused');
  assert.equal(refunded.length, 0);
  const decisions = paused.pending.map(({ id }) => ({ id, action: 'approve' as const }));
  const result = await desk.resume(paused.runId, decisions, { principal });
  assert(result.status === 'completed');
  assert.deepEqual([result.output, refunded], ['It is refunded.', [1200]]);

  await registry.close();
  database.close();
}

void main().then(() => console.log('A streamed answer, a typed object and an approved tool call.'));
