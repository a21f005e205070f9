import { generator } from '../../content.js';
import type { ToolCall } from '../../work/tools.js';
import { argumentDeltas, inputTokens, namedEvent, type Reply } from './reply.js';

export function anthropicReply(model: string, deltas: readonly string[], calls?: readonly ToolCall[]): Reply {
  const next = generator(5);
  // Every event but a ping has 0 to 15 spaces before its last brace.
  const event = (type: string, fields: object = {}): string =>
    namedEvent(type, `${JSON.stringify({ type, ...fields }).slice(0, -1)}${' '.repeat(next() % 16)}}`);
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
    inference_geo: 'not_available',
  };
  const ending = { stop_reason: calls ? 'tool_use' : 'end_turn', stop_sequence: null, stop_details: null };
  const uses = calls?.map(({ id, name, input }) => ({ type: 'tool_use', id: `toolu_${id}`, name, input }));
  const message = {
    model,
    id: 'msg_01Hq7RtV3xKb9NcLw2ZfYp6D',
    type: 'message',
    role: 'assistant',
    content: uses ?? [{ type: 'text', text: deltas.join('') }],
    ...ending,
    usage,
  };
  const started = (): string =>
    event('message_start', {
      message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
    });
  const ended = (): string[] => [
    event('message_delta', { delta: ending, usage: counts }),
    event('message_stop'),
  ];
  const ping = namedEvent('ping', '{"type": "ping"}');

  const buffered = JSON.stringify(message);
  if (uses) {
    return {
      buffered,
      opening: [started(), ping],
      deltas: uses.flatMap((use, index) => [
        event('content_block_start', { index, content_block: { ...use, input: {} } }),
        ...['', ...argumentDeltas(JSON.stringify(use.input))].map((json) =>
          event('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: json } }),
        ),
        event('content_block_stop', { index }),
      ]),
      closing: ended(),
    };
  }
  return {
    buffered,
    opening: [
      started(),
      event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      ping,
    ],
    deltas: deltas.map((text) =>
      event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
    ),
    closing: [event('content_block_stop', { index: 0 }), ...ended()],
  };
}
