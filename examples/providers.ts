// One question on four wire protocols, then retry and fallback. A scripted server plays the vendors.
import assert from 'node:assert/strict';
import {
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  createRegistry,
  withCircuitBreaker,
  withFallback,
  withRetry,
} from 'sluice-ai';
import { createScriptedServer } from 'sluice-ai/testing';

const server = await createScriptedServer(({ protocol }) => `Hello from ${protocol}.`);
const registry = createRegistry();
const options = { registry, baseUrl: server.baseUrl, model: 'scripted' };

const chat = createOpenAICompatibleProvider(options);
const responses = createOpenAIResponsesProvider(options);
const anthropic = createAnthropicProvider({ ...options, apiVersion: '2023-06-01' });
const gemini = createGeminiProvider(options);

for (const provider of [chat, responses, anthropic, gemini]) {
  const { text, usage } = await provider.chatResult('Hello');
  console.log(`${provider.name}: ${text} (${usage.totalTokens} tokens)`);
}

// A policy takes a provider and is one, so they stack in any order.
const resilient = withFallback([withCircuitBreaker(withRetry(anthropic, { maxAttempts: 2 })), gemini]);
registry.register('default', resilient);

server.enqueue({ error: { status: 429, retryAfterMs: 20 } }, { error: { status: 529 } });
const answer = await registry.get('default', ['usage']).chat('Hello');
const tried = server.requests.slice(4).map(({ protocol }) => protocol);
console.log(`After a 429 and a 529 (${tried.join(', ')}): ${answer}`);
assert.deepEqual(tried, ['anthropic', 'anthropic', 'gemini']);

await registry.close();
await server.close();
