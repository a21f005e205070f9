import { createOpenAICompatibleProvider, withCircuitBreaker, withRetry, type Registry } from 'sluice-ai';
import { createAgent } from 'sluice-ai/agent';
import { createScriptedServer } from 'sluice-ai/testing';
import { defineTool } from 'sluice-ai/tools';
import { expect } from 'vitest';

export const MARKERS = [
  'PROMPT',
  'RULES',
  'ANSWER',
  'ARGUMENT',
  'RESULT',
  'TENANT',
  'SUBJECT',
  'KEY',
  'FAULT',
].map((name) => `planted-${name}`);

/** An agent's run with a retry, a tool and typed output, then a stream, with a marker in all that is private. */
export async function runMarkedWork(registry: Registry) {
  const server = await createScriptedServer([
    { error: { status: 429, retryAfterMs: 1, message: 'planted-FAULT' } },
    { toolCalls: [{ name: 'find_order', arguments: { id: 'planted-ARGUMENT' } }] },
    '{"answer":"planted-ANSWER"}',
    { text: ['planted-ANSWER', '.'] },
  ]);
  const provider = createOpenAICompatibleProvider({
    baseUrl: server.baseUrl,
    apiKey: 'planted-KEY',
    model: 'test-model',
    registry,
  });
  const object = (field: string) => ({
    type: 'object',
    properties: { [field]: { type: 'string' } },
    required: [field],
  });
  const agent = createAgent({
    name: 'desk',
    registry,
    provider: withRetry(withCircuitBreaker(provider)),
    instructions: 'planted-RULES',
    output: object('answer'),
    outputMode: 'native',
    tools: [
      defineTool({
        name: 'find_order',
        description: 'Finds an order.',
        schema: object('id'),
        sideEffect: false,
        authorize: () => true,
        handler: () => 'planted-RESULT',
      }),
    ],
  });

  try {
    const principal = { tenant: 'planted-TENANT', subject: 'planted-SUBJECT' };
    const result = await agent.run('planted-PROMPT', { principal });
    expect(result).toMatchObject({ status: 'completed', output: { answer: 'planted-ANSWER' } });
    for await (const text of provider.stream('planted-PROMPT')) expect(text).not.toBe('');
  } finally {
    await registry.close();
    await server.close();
  }
}
