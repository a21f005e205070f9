import {
  createAiClient,
  createAnthropicProvider,
  createGeminiProvider,
  createOpenAICompatibleProvider,
  createOpenAIResponsesProvider,
  fromRequest,
  fromStream,
  withCircuitBreaker,
  withConcurrencyLimit,
  withFallback,
  withRateLimit,
  withRetry,
  type Provider,
  type Registry,
  type RequestActorEvent,
  type StreamActorEvent,
} from 'sluice-ai';
import { apiKey, baseUrl, maxTokens, type Prompt } from '../../content.js';
import { noteOf, offeredTools } from '../../work/tools.js';
import type { Operation, Setup } from '../contender.js';
import { hostOf } from './host.js';

type Messages = Parameters<Provider['chat']>[0];

function createProvider(
  { origin, protocol, model, workload, injected }: Setup,
  registry?: Registry,
): Provider {
  const options = {
    apiKey,
    baseUrl: baseUrl(origin, protocol),
    model,
    registry,
    ...injected,
    ...workload.limits,
    ...(workload.prompted && { capabilities: { jsonOutput: false } }),
  };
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

export function connect(setup: Setup, registry?: Registry): Provider {
  const { own, workload } = setup;
  const first = own(createProvider(setup, registry));
  if (workload.guarded) return own(withCircuitBreaker(withRateLimit(first, { requestsPerMinute: 1e9 })));
  if (!workload.stacked) return first;
  // The server refuses this path, so a fallback cannot pass for a retry.
  const second = own(createProvider({ ...setup, origin: `${setup.origin}/unused` }, registry));
  return own(
    withConcurrencyLimit(withFallback([withRetry(first), second]), { maxConcurrent: workload.atOnce }),
  );
}

export function messages({ history, question: text, image }: Prompt): Messages {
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

export function callOn(provider: Provider, { prompt, workload }: Setup): Operation {
  const tools = offeredTools(workload);
  const options = {
    maxTokens,
    ...(tools && { tools }),
    ...(workload.guarded && { budget: { maxTotalTokens: 100_000 } }),
  };
  if (workload.method === 'invoke') {
    const host = hostOf<RequestActorEvent>(fromRequest(provider));
    return (emit) =>
      host({ messages: messages(prompt), options }, (event) => {
        if (event.type === 'ai.done') emit(event.result.text);
        return event.type === 'ai.done';
      });
  }
  if (workload.method === 'complete') {
    const client = createAiClient(provider);
    return async (emit) => emit(await client.complete(prompt.question, options));
  }
  if (workload.method === 'chat') return async (emit) => emit(await provider.chat(messages(prompt), options));
  return async (emit) => {
    const result = await provider.chatResult(messages(prompt), options);
    if (!workload.toolCalls) return emit(result.text);
    for (const toolCall of result.toolCalls) emit(noteOf(toolCall.name, toolCall.arguments));
  };
}

export function streamOn(provider: Provider, setup: Setup): Operation {
  if (setup.workload.method === 'invoke') {
    const host = hostOf<StreamActorEvent>(fromStream(provider));
    return (emit) =>
      host({ messages: messages(setup.prompt), options: { maxTokens } }, (event) => {
        if (event.type === 'ai.text') emit(event.text);
        return event.type === 'ai.done';
      });
  }
  if (setup.workload.method === 'complete') {
    const client = createAiClient(provider);
    return async (emit) => {
      for await (const text of client.streamComplete(setup.prompt.question, { maxTokens })) emit(text);
    };
  }
  if (setup.workload.toolCalls) {
    const options = { maxTokens, tools: offeredTools(setup.workload) };
    return async (emit) => {
      for await (const event of provider.streamEvents(messages(setup.prompt), options)) {
        if (event.type === 'part_end' && event.part.type === 'tool_call')
          emit(noteOf(event.part.name, event.part.arguments));
      }
    };
  }
  if (setup.workload.method === 'streamEvents') {
    return async (emit) => {
      for await (const event of provider.streamEvents(messages(setup.prompt), { maxTokens })) {
        if (event.type === 'part_delta') emit(event.delta);
      }
    };
  }
  return async (emit) => {
    for await (const text of provider.stream(messages(setup.prompt), { maxTokens })) emit(text);
  };
}

export const call = (setup: Setup, registry?: Registry): Operation => callOn(connect(setup, registry), setup);
export const stream = (setup: Setup, registry?: Registry): Operation =>
  streamOn(connect(setup, registry), setup);
