import { models } from '../../content.js';
import { inputTokens, namedEvent, type Reply } from './reply.js';

export function anthropicReply(deltas: readonly string[]): Reply {
  const counts = {
    input_tokens: inputTokens,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: 0,
    output_tokens: deltas.length,
  };
  const usage = {
    ...counts,
    cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
    service_tier: 'standard',
  };
  const ending = { stop_reason: 'end_turn', stop_sequence: null };
  const message = {
    id: 'msg_01Hq7RtV3xKb9NcLw2ZfYp6D',
    type: 'message',
    role: 'assistant',
    model: models.anthropic,
    content: [{ type: 'text', text: deltas.join('') }],
    ...ending,
    usage,
  };

  return {
    buffered: message,
    opening: [
      namedEvent('message_start', {
        message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      }),
      namedEvent('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      namedEvent('ping'),
    ],
    deltas: deltas.map((text) =>
      namedEvent('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
    ),
    closing: [
      namedEvent('content_block_stop', { index: 0 }),
      namedEvent('message_delta', { delta: ending, usage: counts }),
      namedEvent('message_stop'),
    ],
  };
}
