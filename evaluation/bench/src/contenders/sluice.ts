import {
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  withConcurrencyLimit,
  withFallback,
  withRetry,
} from 'sluice-ai';
import { apiKey, baseUrl, maxTokens, type Prompt } from '../content.js';
import type { Operation, Setup } from './contender.js';

type Provider = ReturnType<typeof createOpenAICompatibleProvider>;
type Messages = Parameters<Provider['chat']>[0];

function createProvider({ origin, protocol, model, workload }: Setup): Provider {
  const options = { apiKey, baseUrl: baseUrl(origin, protocol), model, ...workload.limits };
  switch (protocol) {
    case 'openai-chat':
      return createOpenAICompatibleProvider(options);
    case 'openai-responses':
      return createOpenAIResponsesProvider(options);
    case 'anthropic':
      return createAnthropicProvider({ ...options, apiVersion: '2023-06-01' });
    case 'gemini':
      return createGeminiProvider(options);
  }
}

function connect(setup: Setup): Provider {
  const { own, workload } = setup;
  const first = own(createProvider(setup));
  if (!workload.stacked) return first;
  const second = own(createProvider(setup));
  return own(
    withConcurrencyLimit(withFallback([withRetry(first), second]), { maxConcurrent: workload.atOnce }),
  );
}

function messages({ history, question: text, image }: Prompt): Messages {
  return [
    ...history,
    {
      role: 'user',
      content: image
        ? [
            { type: 'text', text },
            { type: 'image', mimeType: 'image/png', data: image },
          ]
        : text,
    },
  ];
}

export function call(setup: Setup): Operation {
  const provider = connect(setup);
  return async (emit) => emit((await provider.chatResult(messages(setup.prompt), { maxTokens })).text);
}

export function stream(setup: Setup): Operation {
  const provider = connect(setup);
  return async (emit) => {
    for await (const text of provider.stream(messages(setup.prompt), { maxTokens })) emit(text);
  };
}
