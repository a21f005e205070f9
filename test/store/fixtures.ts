import { defineProvider } from 'sluice-ai';
import { createToolExecutor, defineTool } from 'sluice-ai/tools';

/** A token costs two micros. */
export const PRICING = {
  id: 'test',
  version: '1',
  currency: 'USD',
  inputMicrosPerMillionTokens: 2_000_000,
  outputMicrosPerMillionTokens: 2_000_000,
};

/** Each call under it reserves 100 tokens. */
export const budgetOn = (account, pricing = PRICING) => ({
  budget: { account, pricing, maxOutputTokensPerAttempt: 90, estimator: { id: 'ten', estimate: () => 10 } },
});

export const replyUsing = (tokens) => ({ text: 'ok', usage: { inputTokens: 10, outputTokens: tokens - 10 } });

/** A provider whose requests stay open until the test answers them, or they are aborted. */
export function heldProvider(options = {}) {
  const sent = [];
  const provider = defineProvider({
    name: 'held',
    capabilities: { usage: true, singleAttempt: true },
    send: (request, { signal }) =>
      new Promise((answer, fail) => {
        signal.addEventListener('abort', () => fail(signal.reason));
        sent.push({ request, answer });
      }),
    ...options,
  });
  return { provider, sent };
}

/** An executor with one side effect, `pay`, whose host is a tenant's name. */
export async function payments(store, handler) {
  const pay = defineTool({
    name: 'pay',
    description: 'Pays.',
    schema: { type: 'object' },
    sideEffect: true,
    authorize: () => true,
    handler,
  });
  const authenticate = (tenant) => ({ tenant, subject: 'ann' });
  const executor = createToolExecutor({ authenticate, tools: [pay], store });
  return { executor, session: await executor.session('acme') };
}

export const outcomeOf = (call) =>
  call.then(
    () => 'ok',
    (error) => error.code,
  );
