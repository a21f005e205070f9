// Checks that Sluice sends what each official SDK sends for the same input, and that it fits the SDK's types.
import assert from 'node:assert/strict';
import { createScriptedServer } from 'sluice-ai/testing';
import { anthropic } from './anthropic.js';
import { apiKey, CASES, FIRST_REPLY, model, sluice } from './cases.js';
import { gemini } from './gemini.js';
import { openAIChat } from './openai-chat.js';
import { openAIResponses } from './openai-responses.js';
import { typeChecks, type Captured } from './type-check.js';

/** The last request that `call` makes. Each side has a new server, so both get the same ids and signatures. */
async function lastRequest(
  call: (baseUrl: string) => Promise<unknown>,
): Promise<{ path: string; body: object }> {
  const server = await createScriptedServer(() => FIRST_REPLY);
  await call(server.baseUrl).finally(() => server.close());
  const { path, body } = server.requests.at(-1)!;
  return { path, body };
}

const captured: Captured[] = [];
let equal = 0;

for (const vendor of [openAIChat, openAIResponses, anthropic, gemini]) {
  for (const name of CASES) {
    for (const stream of [false, true]) {
      const label = `${vendor.protocol}, ${name}, ${stream ? 'streamed' : 'buffered'}`;
      const theirs = await lastRequest((baseUrl) => vendor.sdk(baseUrl, stream)[name]());
      const ours = await lastRequest((baseUrl) => {
        const provider = vendor.provider({ apiKey, baseUrl, model });
        const caller = sluice(provider, stream, vendor.tuning);
        return caller[name]().finally(() => provider.close());
      });
      captured.push({ label, body: ours.body, requestType: vendor.requestType });
      try {
        assert.deepEqual(ours, theirs);
        equal++;
      } catch (error) {
        console.error(`${label} (+ ours, - the SDK's): ${(error as Error).message}`);
      }
    }
  }
}

console.log(`${equal} of ${captured.length} requests equal the official SDK's.`);
const typed = typeChecks(captured);
console.log(typed ? "All of them satisfy the SDKs' request types." : 'The type check failed.');
process.exitCode = typed && equal === captured.length ? 0 : 1;
