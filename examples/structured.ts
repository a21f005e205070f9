// Typed output under a budget: a repair, a stream and a refusal. A scripted provider plays the model.
import assert from 'node:assert/strict';
import { Type } from 'typebox';
import { createStructuredClient, StructuredResponseError } from 'sluice-ai/structured';
import { createScriptedProvider } from 'sluice-ai/testing';

const schema = Type.Object({ title: Type.String(), priority: Type.Integer({ minimum: 1, maximum: 3 }) });
const prompt = 'File a ticket: the export button does nothing.';

const provider = createScriptedProvider([], {
  pricing: {
    id: 'example',
    version: '1',
    currency: 'USD',
    inputMicrosPerMillionTokens: 3_000_000,
    outputMicrosPerMillionTokens: 15_000_000,
  },
});
const client = createStructuredClient({
  provider,
  maxAttempts: 2,
  budget: { maxCostMicros: 20_000, maxOutputTokensPerAttempt: 500 },
});

// The first answer is out of range, so it is asked for again. Both requests are in the ledger.
provider.enqueue('{"title":"Export fails","priority":9}', '{"title":"Export fails","priority":2}');
const { data, ledger } = await client.generate(prompt, { schema });
console.log(
  `${data.title}, priority ${data.priority}: ${ledger.requests} requests, ${ledger.costMicros} micros`,
);
assert.deepEqual([data.priority, ledger.requests, ledger.costMicros], [2, 2, 210]);

provider.enqueue({ text: ['{"title":"Exp', 'ort fails",', '"priority":2}'], delayMs: 10 });
for await (const event of client.stream(prompt, { schema })) {
  if (event.type === 'partial_output') console.log('So far:', event.value);
  else console.log('Validated:', event.data);
}

// A request that might cost more than the budget allows is never sent.
const refusal = await client
  .generate(prompt, { schema }, { budget: { maxCostMicros: 100 } })
  .catch((error: unknown) => error);
assert(refusal instanceof StructuredResponseError);
console.log(`${refusal.code}: ${refusal.message}`);
assert.deepEqual([refusal.code, refusal.ledger.requests], ['budget_exceeded', 0]);

await client.close();
await provider.close();
