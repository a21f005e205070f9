import { maxTokens } from '../../content.js';
import type { ToolCall } from '../../work/tools.js';
import {
  argumentDeltas,
  createdAt,
  indented,
  inputTokens,
  namedEvent,
  obfuscator,
  type Reply,
} from './reply.js';

const itemId = 'msg_0a7c51e93bd2486f0069577f4be1a08195b3c6d20e84f7a91c';

const startedBy = (model: string): object => ({
  id: 'resp_0a7c51e93bd2486f0069577f4a6c388195a2f09e7d15b4c863',
  object: 'response',
  created_at: createdAt,
  status: 'in_progress',
  background: false,
  completed_at: null,
  error: null,
  frequency_penalty: 0,
  incomplete_details: null,
  instructions: null,
  max_output_tokens: maxTokens,
  max_tool_calls: null,
  model,
  output: [],
  parallel_tool_calls: true,
  presence_penalty: 0,
  previous_response_id: null,
  prompt_cache_key: null,
  prompt_cache_retention: null,
  reasoning: { effort: null, summary: null },
  safety_identifier: null,
  service_tier: 'default',
  store: false,
  temperature: 1,
  text: { format: { type: 'text' }, verbosity: 'medium' },
  tool_choice: 'auto',
  tools: [],
  top_logprobs: 0,
  top_p: 1,
  truncation: 'disabled',
  usage: null,
  user: null,
  metadata: {},
});

export function openAIResponsesReply(
  model: string,
  deltas: readonly string[],
  calls?: readonly ToolCall[],
): Reply {
  const started = startedBy(model);
  let sequence = 0;
  const obfuscation = obfuscator();
  // After its type, an event's fields come in alphabetical order.
  const event = (name: string, fields: object): string => {
    const type = `response.${name}`;
    const sorted = Object.entries({ ...fields, sequence_number: sequence++ }).sort(([a], [b]) =>
      a.localeCompare(b),
    );
    return namedEvent(type, JSON.stringify({ type, ...Object.fromEntries(sorted) }));
  };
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
  const functionCalls = calls?.map(({ id, name, input }) => ({
    id: `fc_${id}`,
    type: 'function_call',
    status: 'completed',
    arguments: JSON.stringify(input),
    call_id: `call_${id}`,
    name,
  }));
  const completed = {
    ...started,
    status: 'completed',
    completed_at: createdAt + 1,
    output: functionCalls ?? [item],
    usage,
  };

  const buffered = indented(completed);
  const opening = [event('created', { response: started }), event('in_progress', { response: started })];
  if (functionCalls) {
    const callEvents = functionCalls.flatMap((call, index) => {
      const at = { item_id: call.id, output_index: index };
      return [
        event('output_item.added', {
          output_index: index,
          item: { ...call, status: 'in_progress', arguments: '' },
        }),
        ...argumentDeltas(call.arguments).map((delta) =>
          event('function_call_arguments.delta', { ...at, delta, obfuscation: obfuscation(delta) }),
        ),
        event('function_call_arguments.done', { ...at, arguments: call.arguments }),
        event('output_item.done', { output_index: index, item: call }),
      ];
    });
    return { buffered, opening, deltas: callEvents, closing: [event('completed', { response: completed })] };
  }
  return {
    buffered,
    opening: [
      ...opening,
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
