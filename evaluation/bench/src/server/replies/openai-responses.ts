import { maxTokens, models } from '../../content.js';
import { createdAt, inputTokens, namedEvent, obfuscation, type Reply } from './reply.js';

const itemId = 'msg_0a7c51e93bd2486f0069577f4be1a08195b3c6d20e84f7a91c';

const started = {
  id: 'resp_0a7c51e93bd2486f0069577f4a6c388195a2f09e7d15b4c863',
  object: 'response',
  created_at: createdAt,
  status: 'in_progress',
  background: false,
  error: null,
  incomplete_details: null,
  instructions: null,
  max_output_tokens: maxTokens,
  model: models['openai-responses'],
  output: [],
  parallel_tool_calls: true,
  previous_response_id: null,
  reasoning: { effort: null, summary: null },
  service_tier: 'default',
  store: false,
  temperature: 1,
  text: { format: { type: 'text' }, verbosity: 'medium' },
  tool_choice: 'auto',
  tools: [],
  top_p: 1,
  truncation: 'disabled',
  usage: null,
  metadata: {},
};

export function openAIResponsesReply(deltas: readonly string[]): Reply {
  let sequence = 0;
  const event = (type: string, fields: object): string =>
    namedEvent(`response.${type}`, { sequence_number: sequence++, ...fields });
  const place = { item_id: itemId, output_index: 0, content_index: 0 };
  const text = deltas.join('');
  const part = { type: 'output_text', annotations: [], logprobs: [], text };
  const item = { id: itemId, type: 'message', status: 'completed', content: [part], role: 'assistant' };
  const usage = {
    input_tokens: inputTokens,
    input_tokens_details: { cached_tokens: 0 },
    output_tokens: deltas.length,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: inputTokens + deltas.length,
  };
  const completed = { ...started, status: 'completed', output: [item], usage };

  return {
    buffered: completed,
    opening: [
      event('created', { response: started }),
      event('in_progress', { response: started }),
      event('output_item.added', { output_index: 0, item: { ...item, status: 'in_progress', content: [] } }),
      event('content_part.added', { ...place, part: { ...part, text: '' } }),
    ],
    deltas: deltas.map((delta) =>
      event('output_text.delta', { ...place, delta, logprobs: [], obfuscation: obfuscation(delta) }),
    ),
    closing: [
      event('output_text.done', { ...place, text, logprobs: [] }),
      event('content_part.done', { ...place, part }),
      event('output_item.done', { output_index: 0, item }),
      event('completed', { response: completed }),
    ],
  };
}
