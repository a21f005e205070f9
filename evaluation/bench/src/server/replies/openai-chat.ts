import { models } from '../../content.js';
import { createdAt, dataEvent, indented, inputTokens, obfuscator, type Reply } from './reply.js';

export function openAIChatReply(deltas: readonly string[]): Reply {
  const envelope = (object: string): object => ({
    id: 'chatcmpl-Cq4vT8nXb2LkR7mWz0PdYh5sJf3Ga',
    object,
    created: createdAt,
    model: models['openai-chat'],
    service_tier: 'default',
    system_fingerprint: 'fp_4c2851f862',
  });
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: deltas.length,
    total_tokens: inputTokens + deltas.length,
    prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
    completion_tokens_details: {
      reasoning_tokens: 0,
      audio_tokens: 0,
      accepted_prediction_tokens: 0,
      rejected_prediction_tokens: 0,
    },
  };
  const obfuscation = obfuscator();
  const event = (fields: object): string =>
    dataEvent(JSON.stringify({ ...envelope('chat.completion.chunk'), ...fields }));
  const chunk = (delta: object, text = '', finishReason: string | null = null): string =>
    event({
      choices: [{ index: 0, delta, logprobs: null, finish_reason: finishReason }],
      usage: null,
      obfuscation: obfuscation(text),
    });
  const message = { role: 'assistant', content: deltas.join(''), refusal: null, annotations: [] };

  return {
    buffered: indented({
      ...envelope('chat.completion'),
      choices: [{ index: 0, message, logprobs: null, finish_reason: 'stop' }],
      usage,
    }),
    opening: [chunk({ role: 'assistant', content: '', refusal: null })],
    deltas: deltas.map((content) => chunk({ content }, content)),
    closing: [chunk({}, '', 'stop'), event({ choices: [], usage, obfuscation: '' }), dataEvent('[DONE]')],
  };
}
