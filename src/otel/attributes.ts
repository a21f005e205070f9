import type { Attributes } from '@opentelemetry/api';
import type { Endpoint, TaskDetails } from '../runtime/details.js';

/* The names are those of OpenTelemetry's GenAI conventions, which its package of constants has deprecated. */

const VENDORS: readonly (readonly [RegExp, string])[] = [
  [/(^|\.)openai\.azure\.com$/, 'azure.ai.openai'],
  [/(^|\.)deepseek\.com$/, 'deepseek'],
  [/(^|\.)groq\.com$/, 'groq'],
  [/(^|\.)mistral\.ai$/, 'mistral_ai'],
  [/(^|\.)x\.ai$/, 'x_ai'],
];

function vendorOf({ protocol, hostname }: Endpoint): string {
  if (protocol === 'gemini') return 'gcp.gemini';
  if (protocol === 'anthropic') return protocol;
  return VENDORS.find(([host]) => host.test(hostname))?.[1] ?? 'openai';
}

/** What is the same for every request to one provider. These are the attributes of its metrics too. */
export interface Target {
  readonly spanName: string;
  readonly attributes: Attributes;
}

const targets = new WeakMap<Endpoint, Target>();

export function targetOf(provider: string, endpoint: Endpoint | undefined): Target {
  if (!endpoint)
    return {
      spanName: 'chat',
      attributes: { 'gen_ai.operation.name': 'chat', 'gen_ai.provider.name': provider },
    };
  let target = targets.get(endpoint);
  if (target) return target;
  const operation = endpoint.protocol === 'gemini' ? 'generate_content' : 'chat';
  const attributes = {
    'gen_ai.operation.name': operation,
    'gen_ai.provider.name': vendorOf(endpoint),
    'gen_ai.request.model': endpoint.model,
    'server.address': endpoint.hostname,
    'server.port': endpoint.port,
  };
  targets.set(endpoint, (target = { spanName: `${operation} ${endpoint.model}`, attributes }));
  return target;
}

/** What a task turned out to be. The SDK leaves out the attributes that are undefined. */
export const outcomeAttributes = ({
  settings,
  usage,
  finishReason,
  providerRequestId,
}: TaskDetails): Attributes => ({
  'gen_ai.request.max_tokens': settings?.maxTokens,
  'gen_ai.request.temperature': settings?.temperature,
  'gen_ai.request.top_p': settings?.topP,
  'gen_ai.output.type': settings?.json ? 'json' : undefined,
  'gen_ai.response.finish_reasons': finishReason === undefined ? undefined : [finishReason],
  'gen_ai.usage.input_tokens': usage?.inputTokens,
  'gen_ai.usage.output_tokens': usage?.outputTokens,
  'gen_ai.usage.reasoning.output_tokens': usage?.thinkingTokens,
  'gen_ai.usage.cache_read.input_tokens': usage?.cacheReadTokens,
  'gen_ai.usage.cache_write.input_tokens': usage?.cacheWriteTokens,
  'sluice.provider_request_id': providerRequestId,
});
